"""Simulated annealing in batches, for a landscape with integer or categorical entries."""

import numpy as np

from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats

_BATCH = 12
_HOTTEST, _COLDEST = 0.3, 0.01
"""As shares of the typical change in cost from a point to its neighbours."""
_SECOND_CHANGE = 0.4
_SWAP_CHANCE = 0.4
_MERGE_CHANCE = 0.15
_SMALLEST_STEP = 1e-3


def anneal(landscape: Landscape, rng: np.random.Generator, point: Point, rounds: int) -> Point:
    """The best point of one cooling. Less violation always wins."""
    best, typical = point, 0.0
    for done, heat in enumerate(np.geomspace(_HOTTEST, _COLDEST, rounds)):
        batch = landscape.evaluate(_neighbours(landscape, rng, point.position))
        costs = np.append(batch.cost, point.cost)
        violation = np.append(batch.violation, point.violation)
        with np.errstate(invalid="ignore"):
            changes = np.sort(np.abs(batch.cost - point.cost))
        if (changes := changes[(changes > 0) & (changes < np.inf)]).size:
            typical += (changes[len(changes) // 2] - typical) / min(done + 1, 20)
        # The least cost under Gumbel noise is a draw from the Boltzmann distribution.
        chosen = np.lexsort((costs - heat * typical * rng.gumbel(size=len(costs)), violation))[0]
        point = point if chosen == _BATCH else batch.point(chosen)
        best = min(best, batch.best(), key=lambda each: each.rank)
    return best


def _neighbours(landscape: Landscape, rng: np.random.Generator, position: Floats) -> Floats:
    """Each changes one entry or two: a number takes a step, a category is redrawn or swapped."""
    rows, movable = np.tile(position, (_BATCH, 1)), np.flatnonzero(landscape.width)
    for changed in np.arange(_BATCH), np.flatnonzero(rng.random(_BATCH) < _SECOND_CHANGE):
        draws = rng.random((5, len(changed)))
        entries, partners = movable[(draws[:2] * len(movable)).astype(int)]
        old, width, low = rows[changed, entries], landscape.width[entries], landscape.lower[entries]
        length = width * _SMALLEST_STEP ** draws[2] ** 2
        length = np.where(landscape.whole[entries], np.ceil(length / 2), length / 2)
        categorical = landscape.categorical[entries]
        redrawn = low + (old - low + 1 + np.floor(draws[3] * width)) % (width + 1)
        new = np.where(categorical, redrawn, old + np.copysign(length, draws[3] - 0.5))
        other = rows[changed, partners]
        swap = categorical & landscape.categorical[partners] & (draws[4] < _SWAP_CHANCE)
        swap &= other != old
        rows[changed, partners] = np.where(swap, old, other)
        rows[changed, entries] = np.where(swap, other, new)
    if (categories := position[landscape.categorical]).size > 2:
        # Some or all of one category join another, which single changes may reach only uphill.
        old, new = rng.choice(categories, (2, _BATCH, 1))
        merging, share = rng.random((2, _BATCH, 1))
        joins = (merging < _MERGE_CHANCE) & (rng.random(rows.shape) < 2 * share)
        rows = np.where(joins & landscape.categorical & (position == old), new, rows)
    return landscape.clip(rows)
