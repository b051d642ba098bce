"""Branching on a whole step that the follower would rather take (Wang and Xu, 2017).

Wherever the step is feasible, the response is not optimal. So a bi-level feasible point is too near
one of the follower's limits to take it, and each such limit gives a child.
"""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import TOLERANCE
from bilevel.problem import TIE
from bilevel.variables import Flags, Floats
from solvers.programming.linear.conditions import Conditions

_MOST_STEPS = 3000
_MARGIN = 1e-6
"""What HiGHS tells from zero with room to spare."""


class Steps:
    def __init__(self, problem: LinearProblem, conditions: Conditions) -> None:
        matrices, follower = problem.matrices, problem.exact_follower
        self._conditions, self._y = conditions, matrices.y
        self._whole, self._cost = matrices.whole[self._y], follower.cost
        self._spacing = np.array([_spacing(row, matrices.whole) for row in conditions.normals])
        # A step must gain more than a tie, at the largest cost that the bounds allow.
        largest = np.abs(matrices.bounds)[:, self._y].max(axis=0)[self._cost != 0]
        self._least_gain = 2 * follower.tie_width(np.abs(self._cost[self._cost != 0]) @ largest)
        self._least_gain += TIE
        short = _short_steps(int(self._whole.sum()))
        steps = np.zeros((len(short), len(self._whole)))
        steps[:, self._whole] = short
        self._shifts = self._shifts_of(steps)

    def split(self, region: Ranges, point: Floats, response: Floats) -> list[Ranges] | None:
        """The parts of `region` that one step leaves, none with `point`. None if no step does."""
        conditions = self._conditions
        slack = conditions.limits - conditions.normals @ point
        needed = np.where(self._spacing > 0, -TOLERANCE / 100, _MARGIN)
        shifts = self._shifts
        if self._whole.all():
            shifts = np.vstack([shifts, self._shifts_of((response - point[self._y])[np.newaxis])])
        shifts = shifts[((shifts == 0) | (slack - shifts >= needed)).all(axis=1)]
        if not len(shifts):
            return None
        ends = np.array(region)[conditions.end, conditions.entry] * (2 * conditions.end - 1)
        near = np.maximum(shifts - (conditions.limits - ends), 0.0)
        chosen = np.lexsort((near.sum(axis=1), np.count_nonzero(near, axis=1)))[0]
        rest, parts = region.copy(), []
        for which in np.flatnonzero(near[chosen]).tolist():
            last, spacing = conditions.limits[which] - shifts[chosen, which], self._spacing[which]
            if spacing:
                last = math.floor((last + TOLERANCE / 10) / spacing) * spacing
            parts.append(rest.copy())
            conditions.require(parts[-1], which, last + spacing, math.inf)
            conditions.require(rest, which, -math.inf, last)
        return parts

    def _shifts_of(self, steps: Floats) -> Floats:
        """How much of each condition's slack each gainful step uses."""
        gainful = steps[steps @ self._cost < -self._least_gain]
        return np.maximum(gainful @ self._conditions.normals[:, self._y].T, 0.0)


@functools.cache
def _short_steps(size: int) -> Floats:
    """Every whole step in the largest cube that is few enough, or else along one or two axes."""
    if reach := int((_MOST_STEPS ** (1 / size) - 1) / 2):
        reach = min(reach, 3)
        return np.array(list(itertools.product(range(-reach, reach + 1), repeat=size)), float)
    axes = np.vstack([np.eye(size), -np.eye(size)])
    first, second = np.triu_indices(len(axes) * (2 * size**2 <= _MOST_STEPS), 1)
    return np.vstack([axes, axes[first] + axes[second]])


def _spacing(normal: Floats, whole: Flags) -> float:
    """What all values of `normal` · z are multiples of, or 0 if they lie densely."""
    if normal[~whole].any():
        return 0.0
    sizes = np.unique(np.abs(normal[normal != 0]))
    spacing = sizes[0]
    for size in sizes[1:]:
        ratio = Fraction(size / spacing).limit_denominator(10_000)
        spacing /= ratio.denominator
        if spacing < _MARGIN or abs(ratio.numerator * spacing - size) > 1e-14 * size:
            return 0.0
    return float(spacing)
