"""The trials of a comparison, as plain data."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from benchmarks.planning import fingerprints
from benchmarks.planning.entrants import Entrant, spelt
from bilevel import Sense

Value = bool | int | float | str
"""Of a swept parameter or option."""
BUDGET = "budget"
"""The one swept parameter that is no problem's."""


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
    source: str = ""
    """The file or built-in name that it came from."""
    noun: str = "instance"
    block: str = ""
    """For a snapshot, its recording and block of time. Those that share it are not independent."""
    size: str = ""
    dimensions: tuple[int, ...] = ()
    keeps_solutions: bool = True
    """Bulky solutions are stored only for the first instance of a group."""
    solvers: tuple[str, ...] = ()
    """The labels of those that run on it."""
    budget_s: float | None = None
    """In place of the plan's."""
    training_key: str = ""
    """Of the problem on which a study trains the models that meet it."""

    def __hash__(self) -> int:
        return hash((self.key, self.group))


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
        training = [entrant.training.key] if entrant.training else []
        return fingerprints.of_data(instance.key, entrant.key, settings, *training)


class Plan(BaseModel, frozen=True):
    budget_s: float
    memory_gb: float
    seeds: list[int]
    entrants: list[Entrant]
    retrained: list[Entrant] = []
    """Where they were trained, these replace the entrant of their label: one for each seed."""
    instances: list[Instance]
    fixed: dict[str, Any] = {}
    """The parameters that a study sets."""
    sweeps: list[Sweep] = []

    def trials(self) -> Iterator[Trial]:
        """One instance after another, so that an unfinished run has whole instances to report."""
        for instance, lineup in self._lineups():
            budget_s = instance.budget_s or self.budget_s
            for seed in self.seeds:
                for entrant in lineup:
                    yield Trial(instance, entrant, seed, budget_s, self.memory_gb)

    def trial_counts(self) -> dict[Instance, int]:
        return {instance: len(self.seeds) * len(lineup) for instance, lineup in self._lineups()}

    def _lineups(self) -> Iterator[tuple[Instance, list[Entrant]]]:
        given = {entrant.label: [entrant] for entrant in self.entrants}
        trained: dict[str, dict[str, list[Entrant]]] = defaultdict(dict)
        for entrant in self.retrained:
            assert entrant.training is not None
            trained[entrant.training.problem_key].setdefault(entrant.label, []).append(entrant)
        for instance in self.instances:
            by_label = given | trained[instance.training_key]
            yield instance, [entrant for label in instance.solvers for entrant in by_label[label]]
