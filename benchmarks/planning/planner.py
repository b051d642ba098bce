"""From the user's problems and solvers to a plan, with all input checked."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import bilevel
from benchmarks import cli
from benchmarks.planning import entrants, fingerprints, kinds
from benchmarks.planning.entrants import Entrant
from benchmarks.planning.plans import Instance, Plan
from benchmarks.planning.suites import SAMPLED, default_solvers, problems_of
from bilevel import InputError, Problem, catalog
from bilevel.errors import blaming
from bilevel.files import read_json


class Request(NamedTuple):
    suites: Sequence[str]
    problems: Sequence[str] | None
    """These replace the suites."""
    instances: int
    solvers: Sequence[str] | None
    seeds: list[int]
    """The first also draws the instances."""
    budget_s: float
    memory_gb: float = cli.DEFAULT_MEMORY_GB


class _Entry(NamedTuple):
    """A problem, where it came from, and the solvers that run on it."""

    problem: Problem
    source: str
    group: str
    lineup: list[Entrant]


def plan(request: Request) -> tuple[Plan, dict[str, Problem]]:
    """The plan, and its problems by key."""
    return arrange(request, load(request))


def load(request: Request) -> dict[str, list[Problem]]:
    """The instances of each source."""
    given = request.problems or [source for name in request.suites for source in problems_of(name)]
    loaded = {
        source: bilevel.instances(source, request.instances, request.seeds[0])
        for source in dict.fromkeys(file for each in given for file in _expand(each))
    }
    tested = {source: own for source, own in loaded.items() if kinds.is_for_testing(own[0])}
    if not tested:
        raise InputError(f"{given[0]}: recording: expected a test snapshot, got one to train on")
    if kept_back := len(loaded) - len(tested):
        cli.say(f"Snapshots for training and validation are not tested: {kept_back:,} of them.")
    return tested


def arrange(request: Request, loaded: dict[str, list[Problem]]) -> tuple[Plan, dict[str, Problem]]:
    entries = _merged(_named(loaded, request) if request.solvers else _by_default(loaded))
    lineup = dict.fromkeys(entrant for entry in entries.values() for entrant in entry.lineup)
    made = Plan(
        budget_s=request.budget_s,
        memory_gb=request.memory_gb,
        seeds=request.seeds,
        entrants=list(lineup),
        instances=list(_instances(entries)),
    )
    return made, {key: entry.problem for key, entry in entries.items()}


def _expand(source: str) -> list[str]:
    if source in catalog.PRESETS or source in catalog.NAMED or not os.path.isdir(source):  # noqa: PTH112
        return [source]
    found = sorted(Path(source).glob("[!.]*.[jJ][sS][oO][nN]"))
    files = [str(file) for file in found if _claims_to_be_a_problem(file)]
    if not files:
        raise InputError(
            f"{source}: expected a folder with .json problem files, found none "
            "(name .py files one by one)"
        )
    return files


def _claims_to_be_a_problem(file: Path) -> bool:
    """Solutions and expected values often lie beside problems."""
    with blaming(file):
        if read_json(file).keys() & {"kind", "format"}:
            return True
    cli.say(f"{file} is left out: it has neither kind nor format, so it is no problem file.")
    return False


def _by_default(loaded: dict[str, list[Problem]]) -> Iterator[_Entry]:
    names = {source: default_solvers(problems[0].kind) for source, problems in loaded.items()}
    known = entrants.inspect_all(name for own in names.values() for name in own)
    for source, problems in loaded.items():
        for index, problem in enumerate(problems):
            due = [name for name in names[source] if index < SAMPLED.get(name, len(problems))]
            yield _Entry(problem, source, problem.group, [known[name] for name in due])


def _named(loaded: dict[str, list[Problem]], request: Request) -> Iterator[_Entry]:
    """Within suites, a solver that takes one of them keeps to what it takes.

    Any other runs on a problem derived from the one given, or else is `unsupported` there.
    """
    named = list(dict.fromkeys(entrants.inspect_all(request.solvers or ()).values()))
    in_suites = [] if request.problems else [problems[0] for problems in loaded.values()]
    roaming = {entrant for entrant in named if not any(map(entrant.form, in_suites))}
    for source, problems in loaded.items():
        for index, problem in enumerate(problems):
            for entrant in named:
                derived = entrant.derive(problem) if entrant in roaming else None
                if derived is None:
                    if entrant in roaming or entrant.form(problem):
                        yield _Entry(problem, source, problem.group, [entrant])
                elif catalog.generator(problem):  # It gives many scenarios: one trace of each.
                    drawn = kinds.drawn(derived, request.seeds[0], index)
                    yield _Entry(drawn, source, problem.group, [entrant])
                else:
                    for drawn in derived.instances(request.instances, request.seeds[0]):
                        yield _Entry(drawn, source, drawn.group, [entrant])


def _merged(entries: Iterable[_Entry]) -> dict[str, _Entry]:
    """Each distinct problem once, with all its solvers."""
    merged: dict[str, _Entry] = {}
    for entry in entries:
        inputs = fingerprints.of_files(kinds.traits(entry.problem).other_inputs)
        first = merged.setdefault(fingerprints.of_data(entry.problem.document(), inputs), entry)
        first.lineup.extend([each for each in entry.lineup if each not in first.lineup])
    return merged


def _instances(entries: dict[str, _Entry]) -> Iterator[Instance]:
    """Instances that share a name get their source after it, and unlike groups what differs."""
    uses = Counter(entry.problem.name for entry in entries.values())
    traits = {key: kinds.traits(entry.problem) for key, entry in entries.items()}
    variants = defaultdict(set)
    for key, entry in entries.items():
        variants[entry.problem.kind, entry.group].add(traits[key].size or entry.source)
    firsts: dict[tuple[str, str], str] = {}
    for key, (problem, source, group, lineup) in entries.items():
        if len(variants[problem.kind, group]) > 1:
            group = f"{group}, {traits[key].size or source}"
        is_first = firsts.setdefault((problem.kind, group), key) == key
        yield Instance(
            key=key,
            name=problem.name if uses[problem.name] == 1 else f"{problem.name} ({source})",
            suite=problem.kind,
            group=group,
            sense=problem.sense,
            optimum=problem.optimum,
            value_of_nothing=problem.value_of_nothing,
            source=source,
            noun=traits[key].noun,
            block=traits[key].block,
            size=traits[key].size,
            dimensions=traits[key].dimensions,
            keeps_solutions=is_first or not traits[key].has_bulky_solutions,
            solvers=tuple(entrant.label for entrant in lineup),
        )
