"""Which models a study trains, and on which instances."""

from pathlib import Path
from typing import Any

import bilevel
from benchmarks.planning import fingerprints, kinds
from benchmarks.planning.entrants import Entrant, Retraining, with_options
from benchmarks.planning.plans import Instance, Plan
from benchmarks.studies import parameters
from benchmarks.studies.file import TrainFile
from bilevel import InputError, Problem, catalog
from bilevel.errors import blaming, unknown
from bilevel.seeds import Purpose
from rl.slicing.policy.settings import SolvingOptions
from solvers import registry

_FIRST: tuple[int, int, Purpose] = 0, 0, "train"
"""The seed, index and purpose of the instance that stands for all those of a training."""


class Syllabus:
    """Gathers the trainings that a study's points need. Points that need the same share it."""

    def __init__(self, table: TrainFile | None, first_seed: int) -> None:
        self._table, self._first_seed = table, first_seed
        self._named_source = (table and table.problem) or ""
        with blaming("train.problem"):
            self._named = bilevel.load(self._named_source) if self._named_source else None
        self._learners: dict[tuple[str, str], Entrant] = {}
        self._names: dict[str, None] = {}
        self.problems: dict[str, Problem] = {}
        """What `train` is given, by the instances' `training_key`."""

    def add(
        self, part: Plan, problems: dict[str, Problem], changes: dict[str, Any]
    ) -> list[Instance]:
        """The instances of one point, each with the key of what its models are trained on."""
        chosen = {each.label: each for each in part.entrants if self._retrains(each)}
        keys: dict[tuple[str, str, str], str] = {}
        instances = []
        for each in part.instances:
            problem, key = problems[each.key], ""
            taking = [chosen[label] for label in each.solvers if label in chosen]
            if taking := [entrant for entrant in taking if entrant.form(problem)]:
                if (family := _family(each, problem)) not in keys:
                    with blaming("train"):
                        keys[family] = self._add_problem(problem, each.source, changes)
                key = keys[family]
                self._learners |= {(key, entrant.label): entrant for entrant in taking}
            instances.append(each.model_copy(update={"training_key": key}))
        return instances

    def entrants(self) -> list[Entrant]:
        """One for each solver, training problem and training seed, as yet without its model."""
        if (table := self._table) is None:
            return []
        for name in table.solvers or ():
            if name not in self._names:
                raise InputError(f"train.solvers: {unknown('learned solver', name, self._names)}")
        if not self._learners:
            raise InputError(
                "train: expected a solver that has a train method, no model option, and a problem "
                "that it takes; found none"
            )
        if self._named and all(each.kind != self._named.kind for each in self.problems.values()):
            raise InputError(f"train.problem: no {self._named.kind} problem is learned here")
        seeds = range(self._first_seed, self._first_seed + table.seeds)
        return [
            entrant.model_copy(update={"training": _training(entrant, key, seed, table.seconds)})
            for (key, _), entrant in self._learners.items()
            for seed in seeds
        ]

    def _retrains(self, entrant: Entrant) -> bool:
        if self._table is None or not entrant.learned or entrant.model is not None:
            return False
        source = registry.parse(entrant.spec).source
        names = [entrant.label, entrant.label.partition(":")[0], Path(source).name]
        self._names |= dict.fromkeys(names)
        if self._table.solvers and not set(names) & set(self._table.solvers):
            return False
        if not entrant.takes_model:
            raise InputError(
                f"train: solver {source}: expected an option `model`, by which it gets what it "
                "learned; set options = rl.models.ModelOptions()"
            )
        return True

    def _add_problem(self, tested: Problem, source: str, changes: dict[str, Any]) -> str:
        if self._named and self._named.kind == tested.kind:
            problem = _apart(self._named) or self._named
            if problem.document() == bilevel.load(source).document():
                raise InputError(f"problem: expected one that is not tested, got {source}")
            changes, source = parameters.applying(changes, problem), self._named_source
            problem = parameters.varied(problem, changes, "changed", *_FIRST)
        elif own := _apart(tested) or _apart(bilevel.load(source)):
            problem = own
        else:
            raise InputError(
                f"{source} has no instances apart from the one that is tested; "
                'name others to train on, as in problem = "paper"'
            )
        inputs = fingerprints.of_files(kinds.training_inputs(problem, Path(source)))
        key = fingerprints.of_data(problem.document(), changes, inputs)
        self.problems.setdefault(key, problem)
        return key


def options_of(entrant: Entrant, *, solving: bool) -> str:
    """Its spec for training or for solving. A user's solver gets all its options in both."""
    source, options = registry.parse(entrant.spec)
    if entrant.built_in:
        options = {
            k: v for k, v in options.items() if (k in SolvingOptions.model_fields) == solving
        }
    return with_options(source, options)


def _training(entrant: Entrant, problem_key: str, seed: int, seconds: float) -> Retraining:
    """Solvers that differ only in how they use a model share its key."""
    spec = registry.parse(options_of(entrant, solving=False))
    solver = [fingerprints.of_our_code(), *spec] if entrant.built_in else entrant.key
    builds_on = Path(spec.options["followers"]).rglob("*") if "followers" in spec.options else ()
    key = fingerprints.of_data(solver, fingerprints.of_files(builds_on), problem_key, seconds, seed)
    return Retraining(key=key, problem_key=problem_key, seed=seed, seconds=seconds)


def _apart(problem: Problem) -> Problem | None:
    """A training instance of its preset, scenario or recording. None if there is none."""
    draw = catalog.generator(problem)
    drawn = draw(*_FIRST) if draw else problem.instances(1, _FIRST[0], _FIRST[2])[0]
    return None if drawn is problem else drawn


def _family(instance: Instance, problem: Problem) -> tuple[str, str, str]:
    """Instances that share this have the same training instances."""
    if catalog.generator(problem):  # A recording's snapshots each have a file, in one folder.
        return instance.suite, problem.group, str(Path(instance.source).parent)
    # Scenarios that derive from a preset's cells share a source and a group, yet differ.
    untraced = {k: v for k, v in problem.document().items() if k != "trace"}
    return instance.suite, instance.source, fingerprints.of_data(untraced)
