"""From a solver's name, options or file to the solver."""

import hashlib
import inspect
import os
import sys
import traceback
import types
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from bilevel import InputError, Problem, catalog
from bilevel.errors import blaming, unknown
from solvers.base import Solver

BUILT_IN: dict[str, tuple[str, ...]] = {
    "nblea": ("solvers.evolution.nblea:Nblea",),
    "nblea-exact": ("solvers.evolution.nblea:NbleaExact",),
    "milp": ("solvers.programming.milp:Milp",),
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
    "mdp": ("solvers.admission.mdp:Mdp",),
    "hindsight": ("solvers.admission.hindsight:Hindsight",),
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


def parse(text: str | os.PathLike[str]) -> Spec:
    text = os.fspath(text)
    if ".py:" in text and text.partition(":")[0] not in BUILT_IN:
        stem, _, settings = text.partition(".py:")
        source = f"{stem}.py"
    elif text.endswith(".py") and text.partition(":")[0] not in BUILT_IN:
        source, settings = text, ""
    else:
        source, _, settings = text.partition(":")
        if source not in BUILT_IN:
            raise InputError(unknown("solver", source, BUILT_IN) + " (or the path of a .py file)")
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
        if not spec.is_file:
            return [resolve_name(target)(**spec.options) for target in BUILT_IN[spec.source]]
        path = Path(spec.source)
        try:
            return [solver_class(**spec.options) for solver_class in _classes_in(path)]
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(_cause(error, path)) from None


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
    for solver in candidates:
        if (reason := solver.declines(problem)) is None:
            return solver
        reasons.append(reason)
    return "; ".join(dict.fromkeys(reasons))


def _classes_in(path: Path) -> list[type[Solver]]:
    """Run a user's file under a private name, so that it can shadow none of our packages."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    module = types.ModuleType(f"_user_solver_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # For its own helper modules; last, so they shadow nothing.
    exec(compile(source, module.__file__, "exec"), vars(module))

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
    if len(names := {solver_class.name for solver_class in classes}) > 1:
        raise InputError(f"expected one solver in a file, found {', '.join(sorted(names))}")
    return classes


def _cause(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
    where = f"line {lines[-1]}: " if lines else ""
    return f"{where}{type(error).__name__}: {error}"
