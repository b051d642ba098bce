"""The TOML file of a study."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchmarks import cli
from benchmarks.planning.entrants import with_options
from benchmarks.planning.plans import Value
from benchmarks.planning.suites import SUITES
from bilevel import InputError, catalog
from bilevel.errors import blaming, unknown
from bilevel.files import Schema, check_format, validate
from solvers import registry

FORMAT: Final = 1
BUDGET: Final = "budget"
_MOST_VALUES = 100


def _plain(value: Any) -> Any:
    if not isinstance(value, Value) or "," in str(value):
        raise ValueError(f"expected a number, true, false or text with no comma, got {value!r}")
    return value


def _suite(name: str) -> str:
    if name not in SUITES:
        raise ValueError(unknown("suite", name, SUITES))
    return name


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


class StudyFile(Schema):
    """But for `format` and `sweep`, each key is an option of `compare`."""

    format: Literal[1] = FORMAT
    suite: Annotated[list[Annotated[str, AfterValidator(_suite)]], Field(min_length=1)] | None = (
        None
    )
    problems: Annotated[list[str], Field(min_length=1)] | None = None
    solvers: Annotated[list[_Solver], Field(min_length=1)] | None = None
    instances: _Count | None = None
    seeds: _Count | None = None
    seed: Annotated[int, Field(ge=0, le=cli.MOST_SEED)] | None = None
    budget: _Limit | None = None
    memory: _Limit | None = None
    sweep: list[SweepFile] = Field(default_factory=list)


def read(path: Path) -> tuple[dict[str, Any], list[SweepFile]]:
    """The options of `compare` that it sets, and its sweeps. Paths count from its folder."""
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
        study = validate(StudyFile, document)
        options = study.model_dump(exclude={"format", "sweep"}, exclude_none=True)
        if study.problems:
            options["problems"] = [_problem(each, path.parent) for each in study.problems]
        if study.solvers:
            options["solvers"] = [_solver(each, path.parent) for each in study.solvers]
        return options, [_sweep(each, path.parent) for each in study.sweep]


def _problem(source: str, folder: Path) -> str:
    is_built_in = source in catalog.PRESETS or source in catalog.NAMED
    is_path = Path(source).suffix or os.path.lexists(folder / source)
    return str(folder / source) if is_path and not is_built_in else source


def _solver(solver: SolverFile, folder: Path) -> str:
    text = with_options(solver.name, solver.options)
    spec = registry.parse(text)
    moved = {"model": folder / spec.options["model"]} if "model" in spec.options else {}
    source = str(folder / spec.source) if spec.is_file else spec.source
    return with_options(source, spec.options | moved)


def _sweep(sweep: SweepFile, folder: Path) -> SweepFile:
    if sweep.solver is None:
        return sweep
    values = [str(folder / str(v)) if sweep.parameter == "model" else v for v in sweep.values]
    solver = _solver(SolverFile(name=sweep.solver), folder)
    return sweep.model_copy(update={"solver": solver, "values": values})
