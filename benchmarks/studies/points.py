"""The plan of a study: that of a comparison for each point of each sweep."""

from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks.planning import entrants, planner
from benchmarks.planning.entrants import Entrant, with_options
from benchmarks.planning.planner import Request
from benchmarks.planning.plans import BUDGET, Instance, Plan, Point, Sweep, setting
from benchmarks.planning.suites import default_solvers
from benchmarks.studies import parameters
from benchmarks.studies.file import StudyFile, SweepFile
from benchmarks.studies.retraining import Syllabus
from bilevel import InputError, Problem
from bilevel.errors import blaming, unknown
from solvers import registry

_CHANGED = "changed"
"""In a group's name, it stands for all the fixed values."""
_EVERYDAY_NAMES = {"power": "total_power_w", "lambda": "coverage_weight", "λ": "coverage_weight"}


def plan(request: Request, file: StudyFile) -> tuple[Plan, dict[str, Problem]]:
    """Each sweep varies one thing, and holds all else. The problems include those to train on."""
    study = _Study(request, file)
    sweeps = []
    for index, sweep in enumerate(file.sweep):
        with blaming(f"sweep[{index}]"):
            sweeps.append(study.over_option(sweep) if sweep.solver else study.over_parameter(sweep))
    if not sweeps:
        study.add(request)
    whole = Plan(
        budget_s=request.budget_s,
        memory_gb=request.memory_gb,
        seeds=request.seeds,
        entrants=list(study.entrants.values()),
        retrained=study.syllabus.entrants(),
        instances=list(study.instances.values()),
        fixed=file.fixed,
        sweeps=sweeps,
    )
    return whole, study.problems | study.syllabus.problems


class _Study:
    """Gathers what the points need."""

    def __init__(self, request: Request, file: StudyFile) -> None:
        self._request, self._fixed, self._loaded = request, file.fixed, planner.load(request)
        self.entrants: dict[str, Entrant] = {}
        self.instances: dict[tuple[str, str], Instance] = {}
        self.problems: dict[str, Problem] = {}
        self.syllabus = Syllabus(file.train, request.seeds[0])
        with blaming("set"):
            for parameter in self._fixed:
                self._having(parameter)
            self._unswept = self._varied(self._loaded, {})

    def over_parameter(self, sweep: SweepFile) -> Sweep:
        points = []
        for value in sweep.values:
            label = setting(sweep.parameter, value)
            if sweep.parameter == BUDGET:
                groups = self.add(self._request._replace(budget_s=float(value)), {}, label)
            else:
                groups = self.add(self._request, {sweep.parameter: value}, label)
            for (suite, group), labels in groups.items():
                shown = {each: each for each in labels}
                base = group.removesuffix(f", {label}")
                points.append(Point(value=value, suite=suite, group=group, of=base, solvers=shown))
        return Sweep(parameter=sweep.parameter, points=points)

    def over_option(self, sweep: SweepFile) -> Sweep:
        """Its variants meet in one group, so that the paired tests compare them."""
        assert sweep.solver is not None
        variants = [with_options(sweep.solver, {sweep.parameter: each}) for each in sweep.values]
        kinds = {problems[0].kind: None for problems in self._loaded.values()}
        named = self._request.solvers or [name for kind in kinds for name in default_solvers(kind)]
        others = [each for each in named if registry.parse(each) != registry.parse(sweep.solver)]
        request = self._request._replace(solvers=[*variants, *others])
        known = entrants.inspect_all([*variants, *others])
        swept = [known[each].label for each in variants]
        name = entrants.inspect(sweep.solver).label
        points = []
        for (suite, group), labels in self.add(request).items():
            level = {each: each for each in labels if each not in swept}
            for value, label in zip(sweep.values, swept, strict=True):
                if label in labels:
                    shown = {name: label} | level
                    points.append(
                        Point(value=value, suite=suite, group=group, of=group, solvers=shown)
                    )
        return Sweep(parameter=f"{sweep.parameter} of {name}", points=points)

    def add(
        self, request: Request, swept: dict[str, Any] | None = None, label: str = ""
    ) -> dict[tuple[str, str], Sequence[str]]:
        """Take in one comparison. Gives the solvers of each of its groups."""
        loaded = self._varied(self._having(*swept), swept) if swept else self._unswept
        part, problems = planner.arrange(request, loaded)
        self.problems |= problems
        for entrant in part.entrants:
            if self.entrants.setdefault(entrant.label, entrant).key != entrant.key:
                raise InputError(f"two solvers are called {entrant.label!r}; rename one")
        instances = self.syllabus.add(part, problems, self._fixed | (swept or {}))
        groups: dict[tuple[str, str], Sequence[str]] = {}
        for each in instances:
            name, group = each.name, each.group
            if label:
                name, group = f"{name} ({label})", f"{group.replace(f', {label}', '')}, {label}"
            earlier = self.instances.get((group, each.key), each)
            update = {
                "name": name,
                "group": group,
                "budget_s": request.budget_s,
                "solvers": _union(earlier.solvers, each.solvers),
                "training_key": each.training_key or earlier.training_key,
            }
            self.instances[group, each.key] = each.model_copy(update=update)
            groups[each.suite, group] = _union(groups.get((each.suite, group), ()), each.solvers)
        return groups

    def _having(self, parameter: str) -> dict[str, list[Problem]]:
        known = {source: parameters.names(own[0]) for source, own in self._loaded.items()}
        if having := {s: own for s, own in self._loaded.items() if parameter in known[s]}:
            return having
        every = dict.fromkeys([BUDGET, *(name for own in known.values() for name in own)])
        if (meant := _EVERYDAY_NAMES.get(parameter.lower())) in every:
            raise InputError(f"unknown parameter {parameter!r}; did you mean {meant!r}?")
        raise InputError(unknown("parameter", parameter, (n for n in every if "[" not in n)))

    def _varied(
        self, loaded: dict[str, list[Problem]], swept: dict[str, Any]
    ) -> dict[str, list[Problem]]:
        """Each source's problems, with the swept value and those fixed ones that they have."""
        seed, varied = self._request.seeds[0], {}
        for source, problems in loaded.items():
            fixed = parameters.applying(self._fixed, problems[0])
            labels = [_CHANGED] * bool(fixed) + [setting(*each) for each in swept.items()]
            with blaming(f"{source} with {labels[-1]}" if swept else source):
                varied[source] = [
                    parameters.varied(each, fixed | swept, ", ".join(labels), seed, index, "test")
                    for index, each in enumerate(problems)
                ]
        return varied


def _union(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
