"""Rough descents from new starts, for a leader with many local optima.

Where the optima themselves lie in a bowl, its bottom is a good start.
"""

import numpy as np

from bilevel.numerical.descent import Descent
from bilevel.numerical.differences import Differences
from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats

_ROUGH = Differences(2e-3, 5e-3, central=False)
ROUGH_STEPS = 12
_SAME_PLACE = 0.02
"""As a share of the box, in every entry."""
_SPARE_OPTIMA = 3
"""The bowl is fitted to the best optima, this many more than it has parameters."""


def rough_descent() -> Descent:
    return Descent(_ROUGH, ROUGH_STEPS)


class Hopper:
    def __init__(self, landscape: Landscape, rng: np.random.Generator) -> None:
        self._landscape, self._rng = landscape, rng
        self._optima: list[Point] = []
        """Feasible and apart from each other, the best first."""
        self._last_bottom: list[Floats] = []

    def hop(self) -> Point:
        """Descend from the bowl's bottom if that is new, and else from a random point."""
        start = self._new_bottom()
        if start is None:
            start = self._landscape.sample(self._rng, 1)[0]
        self.note(end := rough_descent()(self._landscape, self._landscape.at(start)))
        return end

    def note(self, optimum: Point) -> None:
        if optimum.violation:
            return
        near = [self._coincide(each.position, optimum.position) for each in self._optima]
        known = list(zip(self._optima, near, strict=True))
        best_here = min([optimum, *(each for each, is_near in known if is_near)], key=_cost)
        optima = sorted([best_here, *(each for each, is_near in known if not is_near)], key=_cost)
        self._optima = optima[: len(optimum.position) + 2 + _SPARE_OPTIMA]

    def _new_bottom(self) -> Floats | None:
        if len(self._optima) < 3:
            return None
        landscape, best = self._landscape, self._optima[0].position
        real, width = landscape.real, landscape.width[landscape.real]
        offsets = np.array([each.position - best for each in self._optima])[:, real] / width
        costs = np.array([each.cost for each in self._optima])
        # Only along directions in which the optima differ can a slope be told from their errors.
        _, spreads, axes = np.linalg.svd(offsets, full_matrices=False)
        axes = axes[spreads > 2 * _SAME_PLACE]
        squares = np.vecdot(offsets, offsets)
        terms = np.column_stack([np.ones(len(costs)), squares, offsets @ axes.T])
        if len(costs) < terms.shape[1]:
            return None
        _, curvature, *slopes = np.linalg.lstsq(terms, costs)[0]
        if curvature <= 0:
            return None
        bottom = best.copy()
        bottom[real] -= width * (slopes @ axes) / (2 * curvature)
        bottom = landscape.clip(bottom)
        tried = [each.position for each in self._optima] + self._last_bottom
        if any(self._coincide(bottom, position) for position in tried):
            return None
        self._last_bottom = [bottom]
        return bottom

    def _coincide(self, one: Floats, other: Floats) -> bool:
        return bool((np.abs(one - other) <= _SAME_PLACE * self._landscape.width).all())


def _cost(point: Point) -> float:
    return point.cost
