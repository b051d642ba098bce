"""Decoding for a user's own leader objective.

The network forecasts the followers, so it stays valid. Only the worth of each option changes.
"""

from collections.abc import Callable

import numpy as np

from bilevel import Evaluation, InputError
from bilevel.problem import sign
from bilevel.slicing import SlicingProblem, formulas
from bilevel.variables import UNASSIGNED, Floats
from rl.models import Arrays
from rl.slicing.policy import matching
from rl.slicing.policy.decoding import Decoder

Evaluate = Callable[[Floats, Floats], Evaluation]

CAVEAT = (
    "the leader's objective: it sets each slice's count and budget, "
    "but sub-channels are still matched by price × rate"
)
_POWER_STRIDE = 6
"""The objective is read at every sixth power step, and is taken as straight in between."""
_PROBES = 4


def refusal(problem: SlicingProblem) -> str | None:
    """Why the decoder would optimise something other than this problem, if it would."""
    if problem.is_standard:
        return None
    if problem.changes.described != ("the leader's objective",):
        because = problem.not_standard_because
        return f"policy can follow a change in the leader's objective only, and {because}"
    try:
        adds_up = _is_a_sum_over_slices(problem)
    except InputError as error:
        return f"policy must value each slice with the others empty, and there {error}"
    return None if adds_up else "policy needs a leader's objective that is a sum over the slices"


def decoder_for(weights: Arrays, problem: SlicingProblem, evaluate: Evaluate) -> Decoder:
    """`evaluate` is called only for a changed objective, on responses made from the forecast."""
    decoder = Decoder(weights, problem.cell)
    if problem.is_standard:
        return decoder

    def change(leader: Floats, follower: Floats) -> Floats:
        standard = formulas.leader_values(problem.cell, leader, follower)
        return sign(problem.sense) * evaluate(leader, follower).value - standard

    steps = np.arange(len(decoder.extra_w))
    for owner in range(problem.slice_count):
        read = change(*_imagined(decoder, owner)).reshape(len(decoder.counts), -1)
        gained = read - read[0, 0]
        decoder.income[owner] += [np.interp(steps, steps[::_POWER_STRIDE], row) for row in gained]
    return decoder


def _imagined(decoder: Decoder, owner: int) -> tuple[Floats, Floats]:
    """By count and power, both levels' rows if one slice is alone and spends its budget evenly."""
    cell, slices = decoder.cell, len(decoder.members)
    grid = np.mgrid[: len(decoder.counts), : len(decoder.extra_w) : _POWER_STRIDE].reshape(2, -1, 1)
    plans = decoder.plans(*(grid * (np.arange(slices) == owner)))
    counts = decoder.whole_counts(plans.count_step)
    seated = matching.seat(cell, counts, decoder.shares(plans))
    taken = seated != UNASSIGNED
    even_w = np.minimum(plans.budget_w / np.maximum(counts, 1), cell.max_power_w)[:, [owner]]
    leader = np.hstack([np.where(taken, owner, UNASSIGNED), plans.budget_w])
    users = np.where(taken, seated - cell.first_user[owner], UNASSIGNED)
    return leader, np.hstack([users, taken * even_w])


def _is_a_sum_over_slices(problem: SlicingProblem) -> bool:
    """Whether, on a few random decisions, the slices alone add up to the slices together."""
    rng, slices = np.random.default_rng(0), problem.slice_count
    subchannels = problem.subchannel_count
    present = np.vstack([np.zeros(slices, bool), np.ones(slices, bool), np.eye(slices, dtype=bool)])
    nobody = np.full(subchannels, UNASSIGNED)
    for _ in range(_PROBES):
        owners = rng.integers(0, slices, (subchannels,))
        budgets_w = rng.dirichlet(np.ones(slices)) * problem.cell.total_power_w
        leader = np.array([[*owners, *budgets_w]], float)
        problem.repair_leader(leader)
        bounds = problem.followers(leader)
        follower = rng.uniform(bounds.lower, bounds.upper)
        follower[:, :subchannels] = follower[:, :subchannels].round()
        problem.repair_follower(leader, follower)

        kept = present[:, owners]
        leaders = np.where(np.hstack([kept, present]), leader, np.append(nobody, np.zeros(slices)))
        followers = np.where(np.hstack([kept, kept]), follower, np.append(nobody, 0 * nobody))
        values = problem.evaluate(leaders, followers).value
        gained = values - values[0]
        if not (
            np.isfinite(values).all()
            and abs(gained[1] - gained[2:].sum()) <= 1e-9 * np.abs(values).sum()
        ):
            return False
    return True
