"""From the user's problems and solvers to the list of trials, with all input checked."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

import bilevel
from benchmarks import entrants, fingerprints
from benchmarks.entrants import Entrant
from benchmarks.suites import SUITES
from bilevel import InputError, Problem, Sense, catalog


class Instance(BaseModel, frozen=True):
    """What the statistics need to know of a problem."""

    key: str
    """Changes with the problem's content."""
    name: str
    suite: str
    group: str
    sense: Sense
    optimum: float | None
    value_of_nothing: float | None


class Trial(NamedTuple):
    instance: Instance
    entrant: Entrant
    seed: int
    budget_s: float

    @property
    def key(self) -> str:
        return fingerprints.of_data(self.instance.key, self.entrant.key, self.seed, self.budget_s)


class Plan(BaseModel, frozen=True):
    budget_s: float
    seeds: list[int]
    entrants: dict[str, list[Entrant]]
    """For each suite."""
    instances: list[Instance]

    def trials(self) -> Iterator[Trial]:
        """One instance after another, so that an unfinished run has whole instances to report."""
        for instance in self.instances:
            for seed in self.seeds:
                for entrant in self.entrants[instance.suite]:
                    yield Trial(instance, entrant, seed, self.budget_s)

    def all_entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(each for suite in self.entrants.values() for each in suite))


def plan(
    sources: Sequence[str],
    count: int,
    solvers: Sequence[str] | None,
    seeds: list[int],
    budget_s: float,
) -> tuple[Plan, dict[str, Problem]]:
    """The plan, and its problems by key. The first seed also draws the instances."""
    instances, problems = _load(sources, count, seeds[0])
    texts = {instance.suite: solvers or SUITES[instance.suite].solvers for instance in instances}
    known = entrants.inspect_all(text for suite in texts.values() for text in suite)
    lineup = {suite: list(dict.fromkeys(map(known.__getitem__, texts[suite]))) for suite in texts}
    return Plan(budget_s=budget_s, seeds=seeds, entrants=lineup, instances=instances), problems


def _load(
    sources: Sequence[str], count: int, seed: int
) -> tuple[list[Instance], dict[str, Problem]]:
    """Each distinct problem once. Those that share a name are told apart by their source."""
    problems: dict[str, Problem] = {}
    origins: dict[str, str] = {}
    for source in (file for given in sources for file in _expand(given)):
        for problem in bilevel.instances(source, count, seed):
            if (key := fingerprints.of_data(problem.document())) not in problems:
                problems[key], origins[key] = problem, source
    uses = Counter(problem.name for problem in problems.values())
    instances = [
        Instance(
            key=key,
            name=problem.name if uses[problem.name] == 1 else f"{problem.name} ({origins[key]})",
            suite=problem.kind,
            group=problem.group,
            sense=problem.sense,
            optimum=problem.optimum,
            value_of_nothing=problem.value_of_nothing,
        )
        for key, problem in problems.items()
    ]
    return instances, problems


def _expand(source: str) -> list[str]:
    if source in catalog.PRESETS or source in catalog.NAMED or not os.path.isdir(source):  # noqa: PTH112
        return [source]
    files = sorted(map(str, Path(source).glob("[!.]*.[jJ][sS][oO][nN]")))
    if not files:
        raise InputError(f"{source}: expected a folder with .json problem files, found none")
    return files
