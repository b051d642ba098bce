"""What each solver is, takes and supports, as plain data for `--list`."""

import ast
import inspect
import itertools
import textwrap
import typing
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from bilevel import BilevelProblem, InputError
from solvers import registry
from solvers.base import Options, Solver

_LIMITS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


class OptionInfo(NamedTuple):
    name: str
    type: str
    default: Any
    meaning: str


class Description(NamedTuple):
    name: str
    family: str
    summary: str
    """For a solver that does not load, the reason."""
    kinds: list[str]
    """Kinds of problem, where "any bi-level" is every kind but admission."""
    options: list[OptionInfo]
    learned: bool
    follower_use: str
    origin: str
    """"built-in", the package that registers it, or its file."""


def describe_all() -> list[Description]:
    """One for each implementation of every name. It imports them all, torch included."""
    descriptions = []
    for name in registry.names():
        try:
            descriptions += describe(name)
        except InputError as error:  # One broken plug-in must not hide the rest.
            descriptions.append(Description(name, "", str(error), [], [], False, "", _origin(name)))
    return descriptions


def describe(text: str) -> list[Description]:
    """One for each implementation of a name or file. The first that accepts a problem runs."""
    origin = _origin(registry.parse(text).source)
    return [
        Description(
            name=solver.name,
            family=solver.family,
            summary=_first_paragraph(type(solver).__doc__ or inspect.getmodule(solver).__doc__),
            kinds=[_kind(problem_type) for problem_type in solver.accepts],
            options=_options(solver),
            learned=hasattr(solver, "train"),
            follower_use=solver.follower_use,
            origin=origin,
        )
        for solver in registry.create(text)
    ]


def _origin(source: str) -> str:
    if source in registry.BUILT_IN:
        return "built-in"
    entry = registry.plug_ins().get(source)
    return entry.dist.name if entry and entry.dist else source


def _kind(problem_type: type) -> str:
    return (
        "any bi-level" if problem_type is BilevelProblem else getattr(problem_type, "kind", "any")
    )


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").strip().split("\n\n")[0].split())


def _options(solver: Solver) -> list[OptionInfo]:
    schema, values = type(solver.options), solver.options.model_dump(mode="json")
    meanings = _attribute_docstrings(schema)
    return [
        OptionInfo(name, _type(field), values[name], field.description or meanings.get(name, ""))
        for name, field in schema.model_fields.items()
    ]


def _type(field: FieldInfo) -> str:
    return _type_text(field.annotation, field.metadata)


def _type_text(annotation: Any, marks: list[Any]) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        nested = [each for mark in parts[1:] for each in getattr(mark, "metadata", [mark])]
        return _type_text(parts[0], [*marks, *nested])
    if origin is typing.Literal:
        return " | ".join(map(str, parts))
    if type(None) in parts:
        return " | ".join(_type_text(part, marks) for part in parts if part is not type(None))
    limits = [
        f"{sign} {limit:g}"
        for mark, (key, sign) in itertools.product(marks, _LIMITS.items())
        if isinstance(limit := getattr(mark, key, None), int | float)
    ]
    return f"{getattr(annotation, '__name__', annotation)} {', '.join(limits)}".strip()


def _attribute_docstrings(schema: type[Options]) -> dict[str, str]:
    """Read here, and not by pydantic, which would parse source at every solver's import."""
    meanings = {}
    for base in reversed(schema.__mro__):
        try:
            source = inspect.getsource(base) if issubclass(base, Options) else "class _: ..."
        except (OSError, TypeError):
            continue
        (definition,) = ast.parse(textwrap.dedent(source)).body
        for pair in itertools.pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = _first_paragraph(text)
    return meanings
