"""A linear problem as arrays, scaled so that multiplying a row or an objective changes nothing.

Columns are the leader's variables and then the follower's. Both levels minimise.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bilevel.linear.file import LevelFile, LinearFile
from bilevel.problem import sign
from bilevel.variables import Flags, Floats


class Ranges(NamedTuple):
    lower: Floats
    upper: Floats

    def copy(self) -> "Ranges":
        return Ranges(self.lower.copy(), self.upper.copy())

    def part(self, which: slice | Flags) -> "Ranges":
        return Ranges(self.lower[which], self.upper[which])

    def excess(self, values: Floats) -> Floats:
        """How far each value is outside its range; negative inside."""
        return np.maximum(self.lower - values, values - self.upper)


def joined(*parts: Ranges) -> Ranges:
    return Ranges(*map(np.concatenate, zip(*parts, strict=True)))


def at_most(upper: Floats | list[float]) -> Ranges:
    return Ranges(np.full(len(upper), -np.inf), np.asarray(upper, float))


class Side(NamedTuple):
    """One level: minimise `cost` · z, with `matrix` · z within `rows`."""

    cost: Floats
    value_per_cost: float
    """Turns a cost into the file's objective. Negative for a level that maximises."""
    matrix: Floats
    rows: Ranges


class Matrices(NamedTuple):
    leader: Side
    follower: Side
    bounds: Ranges
    whole: Flags
    x: slice
    """The leader's columns."""
    y: slice

    @property
    def own_cost(self) -> tuple[Floats, float]:
        """The follower's cost on what it can change, scaled afresh, and the objective per unit."""
        free = self.bounds.lower[self.y] < self.bounds.upper[self.y]
        cost = self.follower.cost[self.y] * free
        scale = typical_size(cost.tolist())
        return cost / scale, abs(self.follower.value_per_cost) * scale


def typical_size(coefficients: Iterable[float]) -> float:
    """A power of two, which divides exactly, midway between the extremes on a log scale."""
    sizes = [abs(coefficient) for coefficient in coefficients if coefficient]
    return 2.0 ** round(math.log2(min(sizes) * max(sizes)) / 2) if sizes else 1.0


def build_matrices(file: LinearFile) -> Matrices:
    variables = [*file.leader.variables, *file.follower.variables]
    columns = {variable.name: column for column, variable in enumerate(variables)}
    split = len(file.leader.variables)
    return Matrices(
        leader=_side(file.leader, columns),
        follower=_side(file.follower, columns),
        bounds=Ranges(*np.array([variable.bounds for variable in variables], float).T.copy()),
        whole=np.array([variable.integer for variable in variables]),
        x=slice(0, split),
        y=slice(split, len(variables)),
    )


def _side(level: LevelFile, columns: dict[str, int]) -> Side:
    all_terms = [level.objective, *(constraint.terms for constraint in level.constraints)]
    matrix = np.zeros((len(all_terms), len(columns)))
    for row, terms in zip(matrix, all_terms, strict=True):
        row[[columns[name] for name in terms]] = list(terms.values())
    scales = np.array([typical_size(terms.values()) for terms in all_terms])
    scales[0] *= -sign(level.sense)
    matrix /= scales[:, np.newaxis]
    lower = np.array([-np.inf if c.sense == "<=" else c.rhs for c in level.constraints])
    upper = np.array([np.inf if c.sense == ">=" else c.rhs for c in level.constraints])
    rows = Ranges(lower / scales[1:], upper / scales[1:])
    return Side(matrix[0], float(scales[0]), matrix[1:], rows)
