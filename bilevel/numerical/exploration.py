"""The search for a landscape's global optimum: samples, descents, and scans that change basins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bilevel.numerical.descent import Descent
from bilevel.numerical.differences import CENTRAL
from bilevel.numerical.landscape import Batch, Landscape, Point, tie_margin
from bilevel.numerical.linearised import linearised_steps
from bilevel.numerical.slsqp import slsqp
from bilevel.variables import Floats

_SAMPLES_PER_START = 32
_ENUMERATED_PER_START = 2
"""Up to so many combinations of the whole entries, each gets a descent."""
_GRID = 32
_NEAR = np.outer([-1, 1], 0.25 ** np.arange(3, 7)).ravel()
"""Steps that the grid is too coarse for, as shares of an entry's range."""
_MOST_NEIGHBOURS = 4096
_PAIRS_PER_START = 256
_MOST_SCANS = 60


class Effort(NamedTuple):
    starts: int
    with_scipy: bool = False
    """Whether each descent begins with SLSQP, and ends with central differences."""

    def descend(self, landscape: Landscape, start: Point) -> Point:
        if not self.with_scipy:
            return Descent()(landscape, start)
        end = Descent(CENTRAL)(landscape, slsqp(landscape, start))
        return Descent(CENTRAL)(landscape, start) if start.beats(end, 0.0) else end


class Findings(NamedTuple):
    optima: list[Point]
    """The best point found, then those that tie with it."""
    spread: float
    """A typical difference between two costs."""


def explore(
    landscape: Landscape, rng: np.random.Generator, effort: Effort, known: Sequence[Floats] = ()
) -> Findings:
    """Search from `known` positions and from samples. Nothing is proved."""
    samples = landscape.evaluate(landscape.sample(rng, _SAMPLES_PER_START * effort.starts))
    starts = [landscape.at(position) for position in known] + _starts(samples, effort.starts)
    if 1 < landscape.combinations <= _ENUMERATED_PER_START * effort.starts:
        each = landscape.evaluate(landscape.enumerate(rng))
        starts += map(each.point, each.order())
    if len(landscape.tolerance):
        descent, cheapest = Descent(), samples.positions[samples.cost.argmin()]
        free = descent.unhindered(landscape, cheapest, len(landscape.tolerance))
        starts.append(descent(landscape, free))
    optima = sorted((effort.descend(landscape, start) for start in starts), key=_rank)

    spread = samples.spread()
    leading = optima[: 1 + effort.starts // 8]
    optima += [_improve(landscape, rng, effort, point, spread) for point in leading]
    optima.sort(key=_rank)
    margin = tie_margin(optima[0].cost, spread)
    return Findings([point for point in optima if not optima[0].beats(point, margin)], spread)


def _rank(point: Point) -> tuple[float, float]:
    return point.rank


def _starts(samples: Batch, count: int) -> list[Point]:
    """The best of each of `count` groups: good points, which need not share a basin."""
    order = np.array(samples.order())
    _, firsts = np.unique(order % count, return_index=True)
    return [samples.point(row) for row in order[firsts]]


def _improve(
    landscape: Landscape, rng: np.random.Generator, effort: Effort, point: Point, spread: float
) -> Point:
    """Change one entry, or two whole ones, and descend again, for as long as that helps."""
    for _ in range(_MOST_SCANS):
        margin = tie_margin(point.cost, spread)
        neighbours = landscape.evaluate(_neighbours(landscape, rng, effort, point.position))
        best = neighbours.best()
        if best.beats(point, margin):
            together = landscape.at(_combined(neighbours, point))
            best = Descent()(landscape, min(best, together, key=_rank))
        elif landscape.whole.any():
            best = min([point, *_refitted(landscape, effort, neighbours, point)], key=_rank)
        if not best.beats(point, margin):
            break
        point = best
    return effort.descend(landscape, point) if effort.with_scipy else point


def _neighbours(
    landscape: Landscape, rng: np.random.Generator, effort: Effort, position: Floats
) -> Floats:
    size, whole, width = len(position), landscape.whole, landscape.width
    grid = (np.arange(_GRID)[:, np.newaxis] + rng.random(size)) / _GRID
    grid = landscape.lower + grid * (width + whole)
    near = _NEAR[:, np.newaxis] * width
    near = np.where(whole, np.copysign(np.ceil(np.abs(near)), near), near)
    values = np.vstack([np.where(whole, np.floor(grid), grid), position + near])
    if whole.any():
        values = np.vstack([values, position + 1, position - 1])
    values = np.sort(landscape.clip(values), axis=0)
    new = (values != position) & (np.diff(values, axis=0, prepend=np.nan) != 0)
    if (count := new.sum()) > _MOST_NEIGHBOURS:
        new &= rng.random(new.shape) < _MOST_NEIGHBOURS / count
    entries = new.nonzero()[1]
    rows = np.tile(position, (len(entries), 1))
    rows[np.arange(len(rows)), entries] = values[new]
    if whole.sum() < 2:
        return rows
    return np.vstack([rows, _pair_moves(landscape, rng, effort, position)])


def _pair_moves(
    landscape: Landscape, rng: np.random.Generator, effort: Effort, position: Floats
) -> Floats:
    """Two integers take small steps, or two categories swap, as a tight constraint may demand."""
    entries = np.flatnonzero(landscape.whole)
    count = min(_PAIRS_PER_START * effort.starts, 8 * len(entries) ** 2)
    pairs, rows = rng.choice(entries, (2, count)), np.tile(position, (count, 1))
    steps = rng.choice([-1, 1], (2, count)) * rng.geometric(0.7, (2, count))
    swapped = landscape.categorical[pairs].all(axis=0)
    rows[np.arange(count), pairs] = np.where(
        swapped, position[pairs[::-1]], position[pairs] + steps
    )
    return landscape.clip(rows)


def _combined(neighbours: Batch, point: Point) -> Floats:
    """Each entry at the value that it has in the best improving neighbour that changes it."""
    better = (neighbours.violation <= point.violation) & (neighbours.cost < point.cost)
    rows = neighbours.positions[better][np.argsort(neighbours.cost[better])]
    rows = np.vstack([rows, point.position])
    return rows[(rows != point.position).argmax(axis=0), np.arange(rows.shape[1])]


def _refitted(landscape: Landscape, effort: Effort, neighbours: Batch, point: Point) -> list[Point]:
    """Other whole values may pay only once the real entries have followed them."""
    moved = (neighbours.positions - point.position)[:, landscape.whole]
    steps = np.where(landscape.categorical[landscape.whole], moved != 0, np.abs(moved)).sum(axis=1)
    rows = np.lexsort((neighbours.cost, steps))
    rows = rows[steps[rows] > 0][: 1 + effort.starts]
    starts = [*map(neighbours.point, rows), *linearised_steps(landscape, point)]
    return [Descent()(landscape, start) for start in starts]
