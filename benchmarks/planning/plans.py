"""The trials of a comparison, as plain data."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from benchmarks.planning import fingerprints
from benchmarks.planning.entrants import Entrant, spelt
from bilevel import Sense

Value = bool | int | float | str
"""Of a swept parameter or option."""


def setting(parameter: str, value: Value) -> str:
    return f"{parameter}={spelt(value)}"


class Instance(BaseModel, frozen=True):
    """What the runner and the statistics need to know of a problem."""

    key: str
    """Changes with the problem's content."""
    name: str
    suite: str
    group: str
    sense: Sense
    optimum: float | None
    value_of_nothing: float | None
    noun: str = "instance"
    size: str = ""
    dimensions: tuple[int, ...] = ()
    keeps_solutions: bool = True
    """Bulky solutions are stored only for the first instance of a group."""
    solvers: tuple[str, ...] = ()
    """The labels of those that run on it."""
    budget_s: float | None = None
    """In place of the plan's."""


class Point(BaseModel, frozen=True):
    """Where the results for one value of a sweep are."""

    value: Value
    suite: str
    group: str
    of: str
    """The group's name without the sweep. Points that share it are drawn together."""
    solvers: dict[str, str]
    """For each curve, the label of its entrant here."""


class Sweep(BaseModel, frozen=True):
    parameter: str
    points: list[Point]


class Trial(NamedTuple):
    instance: Instance
    entrant: Entrant
    seed: int
    budget_s: float
    memory_gb: float

    @property
    def key(self) -> str:
        instance, entrant, *settings = self
        return fingerprints.of_data(instance.key, entrant.key, settings)


class Plan(BaseModel, frozen=True):
    budget_s: float
    memory_gb: float
    seeds: list[int]
    entrants: list[Entrant]
    instances: list[Instance]
    sweeps: list[Sweep] = []

    def trials(self) -> Iterator[Trial]:
        """One instance after another, so that an unfinished run has whole instances to report."""
        by_label = {entrant.label: entrant for entrant in self.entrants}
        for instance in self.instances:
            budget_s = instance.budget_s or self.budget_s
            for seed in self.seeds:
                for label in instance.solvers:
                    yield Trial(instance, by_label[label], seed, budget_s, self.memory_gb)
