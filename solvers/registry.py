"""From a solver's name, options or file to the solver."""

import copy
import functools
import importlib.metadata
import importlib.util
import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from bilevel import InputError, Problem, catalog, scripts
from bilevel.errors import blaming, unknown
from solvers.base import Options, Solver, is_built_in

ENTRY_POINT_GROUP = "slicebench.solvers"

BUILT_IN: dict[str, tuple[str, ...]] = {
    "nblea": ("solvers.evolution.nblea:Nblea",),
    "nblea-exact": ("solvers.evolution.nblea:NbleaExact",),
    "milp": ("solvers.programming.milp:Milp", "solvers.programming.linear.milp:Milp"),
    "exact": ("solvers.programming.exact.solver:Exact", "solvers.programming.linear.exact:Exact"),
    "search": ("solvers.search.slicing.solver:Search", "solvers.search.general.solver:Search"),
    "equal": ("solvers.rules.slicing:Equal",),
    "demand": ("solvers.rules.slicing:Demand",),
    "max-rate": ("solvers.rules.slicing:MaxRate",),
    "random": ("solvers.rules.random:Random",),
    "fixed": ("solvers.rules.fixed:Fixed",),
    "matd3": ("rl.slicing.solvers:Matd3",),
    "dctd3": ("rl.slicing.solvers:Dctd3",),
    "maddpg": ("rl.slicing.solvers:Maddpg",),
    "policy": ("rl.slicing.policy.solver:Policy",),
    "fifo": ("solvers.admission.rules:Fifo",),
    "rand1": ("solvers.admission.rules:Rand1",),
    "rand2": ("solvers.admission.rules:Rand2",),
    "peak": ("solvers.admission.rules:Peak",),
    "trunk": ("solvers.admission.trunk:Trunk",),
    "mdp": ("solvers.admission.mdp.solver:Mdp",),
    "hindsight": ("solvers.admission.hindsight.solver:Hindsight",),
    "ppo-paper": ("rl.admission.solvers:PpoPaper",),
    "ppo": ("rl.admission.solvers:Ppo",),
}
"""Each name's implementations, imported on first use. The first that accepts a problem runs."""


class Spec(NamedTuple):
    """A parsed `name:option=value,…`, where the name may be the path of a `.py` file."""

    source: str
    options: dict[str, str]

    @property
    def is_file(self) -> bool:
        return self.source.endswith(".py")

    @property
    def is_built_in(self) -> bool:
        """Any other solver is a user's code: a file, or an installed package's entry point."""
        return self.source in BUILT_IN


@functools.cache
def plug_ins() -> dict[str, importlib.metadata.EntryPoint]:
    """Installed packages' solvers by name, not yet imported. None can replace a built-in one."""
    found = importlib.metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {entry.name: entry for entry in sorted(found, key=str) if entry.name not in BUILT_IN}


def names() -> list[str]:
    return [*BUILT_IN, *plug_ins()]


def source_file(spec: Spec) -> Path | None:
    """The file that defines a user's solver. None for a built-in one."""
    if spec.is_file or spec.is_built_in:
        return Path(spec.source) if spec.is_file else None
    with blaming(f"solver {spec.source}"), scripts.explaining(None):
        name = plug_ins()[spec.source].module
        if (module := importlib.util.find_spec(name)) is None or module.origin is None:
            raise InputError(f"its entry point names the module {name!r}, which is not installed")
    return Path(module.origin)


def parse(text: str | os.PathLike[str]) -> Spec:
    text = os.fspath(text)
    source, _, settings = text.partition(":")
    if source not in BUILT_IN and source not in plug_ins():
        if ".py:" in text:
            stem, _, settings = text.partition(".py:")
            source = f"{stem}.py"
        elif text.endswith(".py"):
            source, settings = text, ""
        else:
            raise InputError(unknown("solver", source, names()) + " (or the path of a .py file)")
    options: dict[str, str] = {}
    for setting in filter(str.strip, settings.split(",")):
        option, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"solver {text}: expected option=value, got {setting!r}")
        if option in options:
            raise InputError(f"solver {text}: the option {option!r} is given twice")
        options[option] = value
    return Spec(source, options)


def create(text: str | os.PathLike[str]) -> list[Solver]:
    """The implementations that a name or file stands for, with their options set."""
    spec = parse(text)
    with blaming(f"solver {spec.source}"):
        if spec.is_built_in:
            return _with_options([resolve_name(each) for each in BUILT_IN[spec.source]], spec)
        path = source_file(spec)
        assert path is not None
        with scripts.explaining(str(path.resolve())):
            return _with_options(_classes_in(path) if spec.is_file else _installed(spec), spec)


def _with_options(classes: Sequence[type[Solver]], spec: Spec) -> list[Solver]:
    """An implementation that lacks one of the options declines, rather than ignore it."""
    for solver_class in classes:
        if not isinstance(solver_class.options, Options):
            raise InputError("options: expected an instance of a subclass of solvers.Options")
    known = [option for each in classes for option in type(each.options).model_fields]
    for option in spec.options:
        if option not in known:
            raise InputError(unknown("option", option, dict.fromkeys(known)))
    solvers = []
    for solver_class in classes:
        own = type(solver_class.options).model_fields
        solver = solver_class(**{key: value for key, value in spec.options.items() if key in own})
        solver.foreign_options = tuple(option for option in spec.options if option not in own)
        solvers.append(solver)
    return solvers


def posed(candidates: Sequence[Solver], problem: Problem) -> Problem:
    """`problem` itself, or the problem derived from it if the candidates only take that kind.

    So admission solvers get a slicing problem's scenario. InputError says why there is none.
    """
    accepted = [problem_type for solver in candidates for problem_type in solver.accepts]
    if not isinstance(problem, tuple(accepted)):
        for problem_type in accepted:
            problem = catalog.derived(problem, getattr(problem_type, "kind", None))
    return problem


def choose(candidates: Sequence[Solver], problem: Problem) -> Solver | str:
    """The first candidate that accepts `problem`, or else their reasons for declining."""
    reasons = []
    of_its_kind = [solver for solver in candidates if isinstance(problem, solver.accepts)]
    for solver in candidates:
        asked = solver if is_built_in(type(solver)) else copy.copy(solver)
        if (reason := asked.declines(problem)) is None:
            return solver
        if solver in of_its_kind or not of_its_kind:
            reasons.append(reason)
    return "; ".join(dict.fromkeys(reasons))


def _installed(spec: Spec) -> list[type[Solver]]:
    entry = plug_ins()[spec.source]
    if not (inspect.isclass(loaded := entry.load()) and issubclass(loaded, Solver)):
        raise InputError(f"expected {entry.value} to be a class that extends solvers.Solver")
    if getattr(loaded, "name", None) != entry.name:
        raise InputError(f'{loaded.__name__} needs its entry point\'s name: name = "{entry.name}"')
    return [loaded]


def _classes_in(path: Path) -> list[type[Solver]]:
    module = scripts.run(path)
    defined = [
        value
        for value in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if issubclass(value, Solver) and value.__module__ == module.__name__
    ]
    # A class that another one in the file extends is its base, not a solver of its own.
    classes = [
        candidate
        for candidate in defined
        if not any(other is not candidate and issubclass(other, candidate) for other in defined)
    ]
    if not classes:
        raise InputError("expected a class that extends solvers.Solver, found none")
    for solver_class in classes:
        name = getattr(solver_class, "name", None)
        if not isinstance(name, str) or not name.strip():
            raise InputError(f'{solver_class.__name__} needs a name, such as name = "mine"')
    if len(found := {solver_class.name for solver_class in classes}) > 1:
        raise InputError(f"expected one solver in a file, found {', '.join(sorted(found))}")
    return classes
