"""The presets under other radio conditions, and leader decisions of every kind."""

import numpy as np

import bilevel
from bilevel.catalog import from_document

# The loss added in dB, what the promised and desired rates are divided by, and the cap.
CONDITIONS = {
    "preset": (0, 1, None),
    "flat gains": (0, 1, None),
    "cap": (0, 3, 7.4063),
    "low SNR": (50, 4.5, None),
    "low SNR with cap": (50, 5.5, 4.4),
    "SNR near 1": (65, 20, None),
}
DECISIONS = ["random", "uneven", "one slice", "near the floor", "just covering"]


def under(condition, problem):
    (loss_db, divisor, cap), document = CONDITIONS[condition], problem.document()
    for network_slice in document["slices"]:
        network_slice["min_rate_mbps"] /= divisor
        for user in network_slice["users"]:
            user["desired_rate_mbps"] /= divisor
            gains_db = np.array(user["gain_db"]) - loss_db
            if condition == "flat gains":
                gains_db[:] = gains_db[0]
            user["gain_db"] = gains_db.tolist()
    return from_document(document | {"max_spectral_efficiency": cap})


def decision(kind, problem, rng):
    """A feasible leader row. "just covering" is the hardest, and where good solvers end up."""
    cell, slices, subchannels = problem.cell, problem.slice_count, problem.subchannel_count
    shares = {
        "uneven": rng.dirichlet(np.full(slices, 0.5)),
        "one slice": np.eye(slices)[rng.integers(slices)],
        "just covering": problem.users_per_slice * cell.min_rate_mbps,
    }.get(kind, np.ones(slices))
    owners = rng.choice(slices, subchannels, p=shares / shares.sum())
    if kind == "just covering":  # Each slice gets its share, give or take two sub-channels.
        ends = np.cumsum(shares) / shares.sum() * subchannels + rng.uniform(-1, 1, slices)
        owners = np.searchsorted(ends[:-1], rng.permutation(subchannels))
    counts = np.bincount(owners, minlength=slices)
    budgets_w = {
        "random": rng.dirichlet(np.ones(slices)) * cell.total_power_w,
        "near the floor": counts * cell.min_power_w * rng.uniform(1, 1.1, slices),
    }.get(kind, counts * rng.uniform(cell.min_power_w, 1, slices))
    leader = np.r_[owners, budgets_w][np.newaxis]
    problem.repair_leader(leader)
    return leader


def cases(preset, condition, count, purpose="validation"):
    """(problem, leader row) pairs that go through four instances and every kind of decision."""
    rng = np.random.default_rng(0)
    problems = [under(condition, p) for p in bilevel.instances(preset, 4, purpose=purpose)]
    for index in range(count):
        problem = problems[index % len(problems)]
        yield problem, decision(DECISIONS[index % len(DECISIONS)], problem, rng)
