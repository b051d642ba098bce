"""A link and its classes of slices: all of it, and the part that a policy may know."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bilevel.admission.file import AdmissionFile, ClassFile, RecordedTraces, TraceSource


class DeclaredClass(NamedTuple):
    name: str
    levels: tuple[float, ...]
    probabilities: tuple[float, ...]
    arrival_rate: float
    service_rate: float
    price: float

    @property
    def elastic(self) -> bool:
        return len(self.levels) > 1


class DeclaredScenario(NamedTuple):
    """What tenants declared. It tells nothing of any trace, or of how they really behave."""

    name: str
    capacity: float
    switch_rate: float
    durations_known: bool
    classes: tuple[DeclaredClass, ...]


class Scenario:
    """What the instances of one problem file share. Equal scenarios hash alike."""

    def __init__(self, file: AdmissionFile, folder: Path = Path()) -> None:
        recorded = file.traces and RecordedTraces(
            **{
                purpose: [str((folder / path).resolve()) for path in paths]
                for purpose, paths in file.traces
            }
        )
        self.file = file.model_copy(update={"traces": recorded, "trace": TraceSource()})
        """Its paths are absolute."""
        self.name = file.name
        self.capacity = file.capacity
        self.switch_rate = file.switch_rate
        self.durations_known = file.durations_known
        self.classes = tuple(_declared(slice_class) for slice_class in file.classes)
        self.actual_probabilities = tuple(
            np.divide(shares, sum(shares))
            for shares in (c.actual_probabilities or c.probabilities for c in file.classes)
        )
        """For each class, the shares of its levels that traces are drawn from."""
        self.price = np.array([slice_class.price for slice_class in file.classes])
        self.alpha = np.array([_alpha(slice_class) for slice_class in file.classes])
        """For each class, the share of a refused scale request's worth that is its penalty."""
        self.tariff = np.column_stack([self.price, self.alpha * self.price])
        """For each class, the income from a unit of bandwidth and time, and the penalty for one."""
        self.elastic = np.array([slice_class.elastic for slice_class in self.classes])
        self._key = self.file.model_dump_json()

    @property
    def declared(self) -> DeclaredScenario:
        return DeclaredScenario(
            self.name, self.capacity, self.switch_rate, self.durations_known, self.classes
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _declared(file: ClassFile) -> DeclaredClass:
    return DeclaredClass(
        file.name,
        tuple(file.levels),
        tuple(file.probabilities),
        file.arrival_rate,
        file.service_rate,
        file.price,
    )


def _alpha(file: ClassFile) -> float:
    """exp(−KL(actual ‖ declared)), as a product, which is 0 if an undeclared level is used."""
    pairs = zip(file.actual_probabilities or file.probabilities, file.probabilities, strict=True)
    return min(
        1.0, math.prod((declared / actual) ** actual for actual, declared in pairs if actual)
    )
