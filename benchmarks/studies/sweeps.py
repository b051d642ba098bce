"""The plan of a study: that of a comparison for each point of each sweep."""

from collections.abc import Iterable, Sequence

from benchmarks.planning import entrants, planner
from benchmarks.planning.entrants import Entrant, with_options
from benchmarks.planning.planner import Request
from benchmarks.planning.plans import Instance, Plan, Point, Sweep, Value, setting
from benchmarks.planning.suites import default_solvers
from benchmarks.studies import parameters
from benchmarks.studies.file import BUDGET, SweepFile
from bilevel import InputError, Problem
from bilevel.errors import blaming, unknown
from solvers import registry

_Loaded = dict[str, list[Problem]]


def plan(request: Request, sweeps: Sequence[SweepFile]) -> tuple[Plan, dict[str, Problem]]:
    """Each sweep varies one thing, and holds all else as the request has it."""
    study = _Study(request)
    made = []
    for index, sweep in enumerate(sweeps):
        with blaming(f"sweep[{index}]"):
            made.append(study.over_option(sweep) if sweep.solver else study.over_parameter(sweep))
    whole = Plan(
        budget_s=request.budget_s,
        memory_gb=request.memory_gb,
        seeds=request.seeds,
        entrants=list(study.entrants.values()),
        instances=list(study.instances.values()),
        sweeps=made,
    )
    return whole, study.problems


class _Study:
    """Gathers what the points need."""

    def __init__(self, request: Request) -> None:
        self._request, self._loaded = request, planner.load(request)
        self.entrants: dict[str, Entrant] = {}
        self.instances: dict[tuple[str, str], Instance] = {}
        self.problems: dict[str, Problem] = {}

    def over_parameter(self, sweep: SweepFile) -> Sweep:
        points = []
        for value in sweep.values:
            if sweep.parameter == BUDGET:
                request, loaded = self._request._replace(budget_s=float(value)), self._loaded
            else:
                request, loaded = self._request, self._varied(sweep.parameter, value)
            label = setting(sweep.parameter, value)
            for (suite, group), labels in self._add(request, loaded, label).items():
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
        for (suite, group), labels in self._add(request, self._loaded).items():
            level = {each: each for each in labels if each not in swept}
            for value, label in zip(sweep.values, swept, strict=True):
                if label in labels:
                    shown = {name: label} | level
                    points.append(
                        Point(value=value, suite=suite, group=group, of=group, solvers=shown)
                    )
        return Sweep(parameter=f"{sweep.parameter} of {name}", points=points)

    def _varied(self, parameter: str, value: Value) -> _Loaded:
        """The problems that have this parameter."""
        known = {source: parameters.names(own[0]) for source, own in self._loaded.items()}
        if not (sources := [source for source in known if parameter in known[source]]):
            every = dict.fromkeys([BUDGET, *(name for own in known.values() for name in own)])
            raise InputError(unknown("parameter", parameter, (n for n in every if "[" not in n)))
        seed, varied = self._request.seeds[0], {}
        for source in sources:
            with blaming(f"{source} with {setting(parameter, value)}"):
                varied[source] = [
                    parameters.varied(problem, parameter, value, seed, index, "test")
                    for index, problem in enumerate(self._loaded[source])
                ]
        return varied

    def _add(
        self, request: Request, loaded: _Loaded, label: str = ""
    ) -> dict[tuple[str, str], Sequence[str]]:
        """Take in one comparison. Gives the solvers of each of its groups."""
        part, problems = planner.arrange(request, loaded)
        self.problems |= problems
        for entrant in part.entrants:
            if self.entrants.setdefault(entrant.label, entrant).key != entrant.key:
                raise InputError(f"two solvers are called {entrant.label!r}; rename one")
        groups: dict[tuple[str, str], Sequence[str]] = {}
        for each in part.instances:
            name, group = each.name, each.group
            if label:
                name, group = f"{name} ({label})", f"{group.replace(f', {label}', '')}, {label}"
            earlier = self.instances.get((group, each.key), each)
            update = {"name": name, "group": group, "budget_s": request.budget_s}
            self.instances[group, each.key] = each.model_copy(
                update=update | {"solvers": _union(earlier.solvers, each.solvers)}
            )
            groups[each.suite, group] = _union(groups.get((each.suite, group), ()), each.solvers)
        return groups


def _union(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
