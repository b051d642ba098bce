"""Small slicing problems, and their optimum by trying every assignment on a grid of budgets."""

import itertools

import numpy as np

from bilevel.catalog import from_document
from tests.bilevel.slicing.cells import REGIMES, one_slice_document


def small_cell(seed, regime, users=(2, 2), subchannels=6):
    rng = np.random.default_rng([seed, REGIMES.index(regime)])
    documents = [one_slice_document(rng, regime, count, subchannels) for count in users]
    slices = [document["slices"][0] for document in documents]
    # One slice's efficiency sets the coverage weight, so that covers and rates both matter.
    weight = slices[0]["min_rate_mbps"] * rng.uniform(0.2, 1.5)
    for index, each in enumerate(slices):
        each.update(name=f"slice {index}", price=rng.uniform(0.2, 0.5))
        each["min_rate_mbps"] /= len(users)
        for user in each["users"]:
            user["desired_rate_mbps"] /= len(users)
    total_w = subchannels * rng.choice([0.1, 0.15, 0.3, 0.6, 1.2])
    changes = {"slices": slices, "total_power_w": total_w, "coverage_weight": weight}
    return from_document(documents[0] | changes)


def slice_values(problem, owner, steps):
    """What the referee grants one slice: by set of sub-channels, as a bit mask, and by budget."""
    subchannels, cell = problem.subchannel_count, problem.cell
    held = (np.arange(2**subchannels)[:, None] >> np.arange(subchannels)) & 1
    budgets_w = np.linspace(0, cell.total_power_w, steps + 1)
    rows = np.zeros((len(held), steps + 1, subchannels + problem.slice_count))
    rows[..., :subchannels] = np.where(held, owner, -1)[:, None]
    rows[..., subchannels + owner] = budgets_w
    rows = rows.reshape(-1, rows.shape[-1])
    result = problem.evaluate(rows, problem.best_response(rows).rows)
    return np.where(result.violation > 0, -np.inf, result.value).reshape(len(held), -1)


def grid_optimum(problem, steps=60):
    """For two slices. It is a value that some decision earns, and nearly the best."""
    first, second = (slice_values(problem, owner, steps) for owner in range(2))
    second = np.maximum.accumulate(second, axis=1)[:, ::-1]
    pairs = itertools.product(range(len(first)), repeat=2)
    return max((first[a] + second[b]).max() for a, b in pairs if not a & b)
