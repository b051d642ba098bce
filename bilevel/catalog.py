"""Finding a problem from a built-in name or a file.

The tables hold `module:function` strings, so that only the kinds in use are imported.
"""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bilevel.errors import InputError, blaming, unknown
from bilevel.files import read_json
from bilevel.problem import Generator, Problem
from bilevel.seeds import Purpose

READERS = {
    "slicing": "bilevel.slicing.problem:from_document",
    "smd": "bilevel.smd:from_document",
    "admission": "bilevel.admission.problem:from_document",
    "linear": "bilevel.linear.problem:from_document",
}
"""For each `kind`: a function of (document, folder of its file) that builds the problem."""

PRESETS = {
    "paper": "bilevel.slicing.presets:paper",
    "paper-k10": "bilevel.slicing.presets:paper_k10",
    "paper-k40": "bilevel.slicing.presets:paper_k40",
    "paper-x10": "bilevel.slicing.presets:paper_x10",
    "paper-layout": "bilevel.slicing.presets:paper_layout",
    "medium": "bilevel.slicing.presets:medium",
    "large": "bilevel.slicing.presets:large",
    "uma": "bilevel.slicing.urban:uma",
    "umi": "bilevel.slicing.urban:umi",
}
"""Generators: functions of (seed, index, purpose) that draw one instance."""

LINEAR = {
    "bard-1998": -12.0,
    "ben-ayed-blair-1990": 2.5,
    "candler-townsley-1982": -29.2,
    "clark-westerberg-1990": -13.0,
    "mersha-dempe-2006-ex1": None,
    "mersha-dempe-2006-ex2": -20.0,
    "moore-bard-1990": -22.0,
    "wen-yang-1990": 3035 / 3,
}
"""Published linear problems and their optima. None marks the one that is infeasible."""

NAMED = {
    **dict.fromkeys(LINEAR, "bilevel.linear.problem:classic"),
    **{
        f"smd{number}{size}": "bilevel.smd:SmdProblem"
        for size in ("", "-d10", "-d20")
        for number in range(1, 13)
    },
    "scenario-1": "bilevel.admission.presets:paper",
    "scenario-2": "bilevel.admission.presets:paper",
    "cell": "bilevel.admission.presets:cell",
}
"""Single problems: functions of the name."""

DERIVATIONS = {("slicing", "admission"): "bilevel.admission.presets:from_slicing"}
"""For a pair of kinds: a function that turns a problem of the first into one of the second."""

_SCRIPT = "bilevel.custom.script:ProblemScript"
_RECORDED = "bilevel.slicing.recorded"


def load(source: str | os.PathLike[str]) -> Problem:
    """The problem in a file or with a built-in name. A preset gives instance 0 of seed 0."""
    if isinstance(source, str) and source in PRESETS:
        return resolve_name(PRESETS[source])(0, 0, "test")
    if isinstance(source, str) and source in NAMED:
        return resolve_name(NAMED[source])(source)
    path = Path(source)
    if path.suffix == ".py":
        return resolve_name(_SCRIPT)(path).first()
    if not (path.suffix or len(path.parts) > 1 or os.path.lexists(path)):
        raise InputError(
            unknown("problem", str(source), [*PRESETS, *NAMED])
            + " (or the path of a .json or .py file)"
        )
    if os.path.isdir(path):  # noqa: PTH112
        path = resolve_name(f"{_RECORDED}:first_test_snapshot")(path)
    with blaming(path):
        if "script" in (document := read_json(path)):
            raise InputError("script: a JSON file may not run code; give the .py file itself")
        problem = from_document(document, path.parent)
    if "recording" in document:
        resolve_name(f"{_RECORDED}:adopt")(problem, path.parent)
    return problem


def instances(
    source: str | os.PathLike[str], count: int, seed: int = 0, purpose: Purpose = "test"
) -> list[Problem]:
    """`count` instances of a preset, or what any other source stands for.

    Instance i depends on `seed`, `purpose` and i alone, so a longer list extends a shorter one.
    """
    if isinstance(source, str) and source in PRESETS:
        draw = resolve_name(PRESETS[source])
        return [draw(seed, index, purpose) for index in range(count)]
    if Path(source).suffix == ".py":
        return resolve_name(_SCRIPT)(Path(source)).instances(count, seed, purpose)
    problem = load(source)
    with blaming(source):
        return problem.instances(count, seed, purpose)


def generator(problem: Problem) -> Generator | None:
    """What draws more instances like this one: a preset or a user's file. None for a lone one."""
    if problem.group in PRESETS and not problem.not_standard_because:
        return resolve_name(PRESETS[problem.group])
    return problem.drawn_by


def derived(problem: Problem, kind: object) -> Problem:
    """The problem of `kind` that derives from `problem`, or `problem` if there is no such thing."""
    if isinstance(kind, str) and (problem.kind, kind) in DERIVATIONS:
        if reason := problem.not_standard_because:
            raise InputError(f"no {kind} problem derives from {problem.name}: {reason}")
        return resolve_name(DERIVATIONS[problem.kind, kind])(problem)
    return problem


def from_document(document: dict[str, Any], folder: Path = Path()) -> Problem:
    """Build a problem from the content of its file. Paths in it are relative to `folder`."""
    if "script" in document:
        return resolve_name("bilevel.custom.script:rebuild")(document["script"])
    if "kind" not in document:
        raise InputError(f"kind: this key is missing; expected one of {', '.join(READERS)}")
    kind = document["kind"]
    if not isinstance(kind, str) or kind not in READERS:
        raise InputError(f"kind: {unknown('kind', kind, READERS)}")
    return resolve_name(READERS[kind])(document, folder)
