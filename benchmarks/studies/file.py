"""The TOML file of a study."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchmarks import cli
from benchmarks.planning.entrants import with_options
from benchmarks.planning.plans import BUDGET, Value
from benchmarks.planning.suites import SUITES
from bilevel import InputError, catalog
from bilevel.errors import blaming, unknown
from bilevel.files import Schema, check_format, validate
from rl.train import MOST_SECONDS, MOST_SEEDS
from solvers import registry

FORMAT: Final = 1
_MOST_VALUES = 100
_PATH_OPTIONS = ("model", "followers")


def _plain(value: Any) -> Any:
    if not isinstance(value, Value) or "," in str(value):
        raise ValueError(f"expected a number, true, false or text with no comma, got {value!r}")
    return value


def _suite(name: str) -> str:
    if name not in SUITES:
        raise ValueError(unknown("suite", name, SUITES))
    return name


def _listed(given: Any) -> Any:
    """One item may stand without its brackets, and so `[sweep]` for `[[sweep]]`."""
    return [given] if isinstance(given, str | dict) else given


def _flattened(table: Any) -> Any:
    """TOML reads the key slices.price as a table within a table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = (
            {f"{key}.{k}": v for k, v in _flattened(value).items()}
            if isinstance(value, dict)
            else {}
        )
        flat |= inner or {key: value}
    return flat


_Item = TypeVar("_Item")
_Some = Annotated[list[_Item], Field(min_length=1), BeforeValidator(_listed)]
_Value = Annotated[Any, AfterValidator(_plain)]
_Count = Annotated[int, Field(ge=1, le=cli.MOST_COUNT)]
_Limit = Annotated[float, Field(gt=0, le=cli.MOST_LIMIT)]


class SolverFile(Schema):
    name: str
    options: dict[str, _Value] = Field(default_factory=dict)


_Solver = Annotated[
    SolverFile, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
]


class SweepFile(Schema):
    parameter: str
    values: list[_Value] = Field(min_length=1, max_length=_MOST_VALUES)
    solver: str | None = None
    """If given, `parameter` is one of its options."""

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if len(set(self.values)) < len(self.values):
            raise ValueError(f"values: expected each value once, got {self.values}")
        if self.parameter == BUDGET and self.solver is None:
            for value in self.values:
                if type(value) not in (int, float) or not 0 < value <= cli.MOST_LIMIT:
                    raise ValueError(f"values: expected positive seconds, got {value!r}")
        return self


class TrainFile(Schema):
    seconds: float = Field(gt=0, le=MOST_SECONDS)
    """Of CPU time, for each model."""
    seeds: int = Field(default=3, ge=1, le=MOST_SEEDS)
    solvers: _Some[str] | None = None
    """By default, every learned one that is given no model."""
    problem: str | None = None
    """What to train on for the problems of its kind, in place of their own training instances."""


class StudyFile(Schema):
    """The keys before `set` are options of `compare`, but for `format`."""

    format: Literal[1] = FORMAT
    suite: _Some[Annotated[str, AfterValidator(_suite)]] | None = None
    problems: _Some[str] | None = None
    solvers: _Some[_Solver] | None = None
    instances: _Count | None = None
    seeds: _Count | None = None
    seed: Annotated[int, Field(ge=0, le=cli.MOST_SEED)] | None = None
    budget: _Limit | None = None
    memory: _Limit | None = None
    fixed: Annotated[dict[str, Any], BeforeValidator(_flattened)] = Field({}, alias="set")
    sweep: Annotated[list[SweepFile], BeforeValidator(_listed)] = Field([])
    train: TrainFile | None = None

    @model_validator(mode="after")
    def _check_fixed(self) -> Self:
        if misplaced := [key for key in self.fixed if key in type(self).model_fields]:
            raise ValueError(f"set: {misplaced[0]} is no parameter; move it above the first table")
        return self

    def options(self) -> dict[str, Any]:
        """Those of `compare` that it sets."""
        given = self.model_dump(exclude={"format", "fixed", "sweep", "train"}, exclude_none=True)
        return given | ({"solvers": [each.name for each in self.solvers]} if self.solvers else {})


def read(path: Path) -> StudyFile:
    """Its paths count from its folder. Each solver's options end up in its name."""
    with blaming(path):
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"expected TOML in UTF-8: {error}") from None
        if not document:
            raise InputError("expected a key such as problems or solvers, found none")
        check_format(document, FORMAT)
        return _rooted(validate(StudyFile, document), path.parent)


def _rooted(study: StudyFile, folder: Path) -> StudyFile:
    update: dict[str, Any] = {"sweep": [_sweep(each, folder) for each in study.sweep]}
    if study.problems:
        update["problems"] = [_problem(each, folder) for each in study.problems]
    if study.solvers:
        update["solvers"] = [SolverFile(name=_solver(each, folder)) for each in study.solvers]
    if study.train and study.train.problem is not None:
        problem = _problem(study.train.problem, folder)
        update["train"] = study.train.model_copy(update={"problem": problem})
    return study.model_copy(update=update)


def _under(folder: Path, path: str) -> str:
    return str(folder / os.path.expanduser(path))  # noqa: PTH111  Path's raises for ~nobody.


def _problem(source: str, folder: Path) -> str:
    is_built_in = source in catalog.PRESETS or source in catalog.NAMED
    is_path = Path(source).suffix or os.path.lexists(_under(folder, source))
    return _under(folder, source) if is_path and not is_built_in else source


def _solver(solver: SolverFile, folder: Path) -> str:
    text = with_options(solver.name, solver.options)
    spec = registry.parse(text)
    moved = {key: _under(folder, spec.options[key]) for key in _PATH_OPTIONS if key in spec.options}
    source = _under(folder, spec.source) if spec.is_file else spec.source
    return with_options(source, spec.options | moved)


def _sweep(sweep: SweepFile, folder: Path) -> SweepFile:
    if sweep.solver is None:
        return sweep
    values = [
        _under(folder, str(v)) if sweep.parameter in _PATH_OPTIONS else v for v in sweep.values
    ]
    solver = _solver(SolverFile(name=sweep.solver), folder)
    return sweep.model_copy(update={"solver": solver, "values": values})
