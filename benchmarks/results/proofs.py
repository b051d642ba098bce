"""What the built-in solvers proved of one instance, and how far a value is from that."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.planning.plans import Instance, Trial
from benchmarks.results.records import ROUNDING, Record
from bilevel.problem import sign
from bilevel.variables import Floats

OPTIMAL_GAP = 1e-6
"""A certified value this close to a proved bound is optimal: the referee resolves no finer."""
HIGH_POINT_SOLVER = "milp"


class Proofs(NamedTuple):
    """A bound is NaN if nobody proved one."""

    sign: float
    bound: float
    """The tightest."""
    high_point_bound: float
    """It holds under any feasible response, so also under one that the referee did not certify."""
    infeasible: bool

    @classmethod
    def of(cls, instance: Instance, trials: Sequence[tuple[Trial, Record]]) -> Self:
        direction = sign(instance.sense)
        ours = [(trial.entrant.built_in_name, r) for trial, r in trials if trial.entrant.built_in]
        return cls(
            direction,
            worst(direction, (record.bound for _, record in ours)),
            worst(direction, (record.bound for name, record in ours if name == HIGH_POINT_SOLVER)),
            any(record.status == "infeasible" for _, record in ours),
        )

    def gaps(self, values: ArrayLike, uncertified: ArrayLike) -> Floats:
        """From each value to the bound that it may be compared with, relative to the larger."""
        bounds = np.where(uncertified, self.high_point_bound, self.bound)
        distances = self.sign * (bounds - np.asarray(values, float))
        scales = np.maximum(np.maximum(np.abs(bounds), np.abs(values)), ROUNDING)
        return np.where(distances <= ROUNDING, 0.0, distances / scales)

    def gap(self, record: Record) -> float:
        """That of a trial's last recommendation, or NaN."""
        verdict = record.verdict
        value = math.nan if verdict.value is None else verdict.value
        return float(self.gaps(value, not verdict.certified))

    def is_optimal(self, record: Record) -> bool:
        return record.verdict.certified and self.gap(record) <= OPTIMAL_GAP

    def failed(self, record: Record) -> bool:
        """Finding no solution is no failure where there is proved to be none."""
        return record.failed and not (self.infeasible and record.status == "no_solution")


def worst(direction: float, values: Iterable[float | None]) -> float:
    """The least good of the values, which of bounds is the tightest. NaN if there is none."""
    numbers = (value for value in values if value is not None)
    return min(numbers, key=lambda value: direction * value, default=math.nan)
