"""A single-level problem as the numerical methods see it: a finite box, a cost and constraints."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bilevel.variables import Flags, Floats, uniform_rows, whole_rows

_TIE = 1e-8


class Point(NamedTuple):
    violation: float
    cost: float
    position: Floats
    terms: Floats
    """The cost, then every constraint's value."""

    @property
    def rank(self) -> tuple[float, float]:
        """Less is better."""
        return self.violation, self.cost

    def beats(self, other: "Point", margin: float) -> bool:
        if self.violation or other.violation:
            return self.violation < other.violation * (1 - 1e-6)
        return self.cost < other.cost - margin


class Batch(NamedTuple):
    violation: Floats
    positions: Floats
    terms: Floats

    @property
    def cost(self) -> Floats:
        return self.terms[:, 0]

    def order(self) -> list[int]:
        """The rows from best to worst."""
        return np.lexsort((self.cost, self.violation)).tolist()

    def point(self, row: int) -> Point:
        terms = self.terms[row]
        return Point(self.violation.item(row), terms.item(0), self.positions[row], terms)

    def best(self) -> Point:
        return self.point(self.order()[0])

    def spread(self) -> float:
        """A typical difference between two costs, or 1 if there is none."""
        costs = np.unique(self.cost[np.isfinite(self.cost)])
        return float(costs[len(costs) // 2] - costs[0]) if len(costs) > 1 else 1.0


def tie_margin(cost: float, spread: float) -> float:
    """Costs this close to `cost` count as equal. Local searches do not resolve less."""
    return _TIE * min(spread, max(1.0, abs(cost))) + _TIE**1.5 * abs(cost)


@dataclass(frozen=True)
class Landscape:
    lower: Floats
    upper: Floats
    whole: Flags
    categorical: Flags
    terms: Callable[[Floats], Floats]
    """A row of terms for each position. It may repair the positions in place."""
    tolerance: Floats
    """A constraint holds where its value is at most this."""

    @cached_property
    def width(self) -> Floats:
        return self.upper - self.lower

    @cached_property
    def real(self) -> Flags:
        """The real entries that can move."""
        return ~self.whole & (self.width > 0)

    @cached_property
    def combinations(self) -> float:
        """How many values the whole entries can take together."""
        counts = (self.upper - self.lower + 1)[self.whole]
        return math.prod(counts.tolist())

    def evaluate(self, positions: Floats) -> Batch:
        """Points where anything is undefined rank last."""
        terms = self.terms(positions)
        if len(self.tolerance):
            violation = np.maximum(terms[:, 1:] - self.tolerance, 0.0).sum(axis=1)
        else:
            violation = np.zeros(len(terms))
        if math.isnan(terms.sum()):
            undefined = np.isnan(terms).any(axis=1)
            terms[undefined] = violation[undefined] = math.inf
        return Batch(violation, positions, terms)

    def at(self, position: Floats) -> Point:
        return self.evaluate(position[np.newaxis].copy()).point(0)

    def clip(self, positions: Floats) -> Floats:
        return np.minimum(np.maximum(positions, self.lower), self.upper)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return uniform_rows(rng, (count,), self.lower, self.upper, self.whole)

    def enumerate(self, rng: np.random.Generator) -> Floats:
        """Every combination of the whole entries, with random real ones."""
        rows = self.sample(rng, int(self.combinations))
        rows[:, self.whole] = whole_rows(self.lower[self.whole], self.upper[self.whole])
        return rows

    def relaxed(self, dropped: int) -> "Landscape":
        """Without its first constraints."""
        kept = np.r_[0, 1 + dropped : 1 + len(self.tolerance)]
        return replace(
            self, terms=lambda rows: self.terms(rows)[:, kept], tolerance=self.tolerance[dropped:]
        )
