"""What the built-in solvers proved of one instance, and how far a value is from that."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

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
    claims: list[tuple[str, float]]
    """Each bound that was proved, after its solver's label."""
    has_several_budgets: bool

    @classmethod
    def pooled(cls, trials: Mapping[Instance, Sequence[tuple[Trial, Record]]]) -> dict[str, Self]:
        """By instance key: what was proved of a problem holds at every point of a budget sweep."""
        ours: dict[str, list[tuple[Trial, Record]]] = defaultdict(list)
        directions = {}
        for instance, own in trials.items():
            directions[instance.key] = sign(instance.sense)
            ours[instance.key] += [each for each in own if each[0].entrant.built_in]
        return {key: cls._of(directions[key], own) for key, own in ours.items()}

    @classmethod
    def _of(cls, direction: float, trials: Sequence[tuple[Trial, Record]]) -> Self:
        bounding = [(trial.entrant, r.bounds[-1][1]) for trial, r in trials if r.bounds]
        return cls(
            direction,
            worst(direction, (bound for _, bound in bounding)),
            worst(direction, (b for by, b in bounding if by.built_in_name == HIGH_POINT_SOLVER)),
            any(record.status == "infeasible" for _, record in trials),
            [(entrant.label, bound) for entrant, bound in bounding],
            len({trial.budget_s for trial, _ in trials}) > 1,
        )

    @classmethod
    def stacked(cls, rows: Sequence[Self]) -> Self:
        """With each bound as a column, for the `gaps` of a table that has a row for each."""
        bounds: Any = np.array([[[each.bound], [each.high_point_bound]] for each in rows])
        return rows[0]._replace(bound=bounds[:, 0], high_point_bound=bounds[:, 1])

    def sources(self, high_point: bool) -> list[str]:
        """The solvers that proved the tightest or the high-point bound."""
        wanted = self.high_point_bound if high_point else self.bound
        return [label for label, bound in self.claims if bound == wanted]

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
