"""Changing some parameters of a problem, and leaving all else as it was drawn."""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bilevel import InputError, Problem, catalog
from bilevel.admission import AdmissionProblem
from bilevel.problem import Generator
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem, presets, urban
from bilevel.slicing.shares import share_users

_USERS, _SUBCHANNELS, _LOAD = "users", "subchannels", "load"
_NOT_PARAMETERS = ("kind", "format", "name", "trace", "recording")
_NONE = "none"
"""TOML has no word for the absence of a value, such as of a cap."""
_SHAPE_TRACES = ("arrival_rate", "service_rate", "switch_rate")
_PAPER_PRESETS = ("paper", "paper-k10", "paper-k40", "paper-x10")
_PAPER_SIZES = {_USERS: 9, _SUBCHANNELS: 20}
_POOL_SCALE = 16
"""A `paper` cell of another size is the start of one this many times as large."""


def names(problem: Problem) -> list[str]:
    """A user's code has none: only its own file could rebuild it."""
    if problem.script is not None:
        return []
    paths = [path for path, _, _ in _entries(_document(problem))]
    found = list(dict.fromkeys([*map(_without_indices, paths), *paths]))
    if isinstance(problem, SlicingProblem):
        return [_USERS, _SUBCHANNELS, *_of_generator(problem), *found]
    if isinstance(problem, AdmissionProblem):
        if problem.measured:
            return [name for name in found if not name.endswith(_SHAPE_TRACES)]
        return [_LOAD, *found]
    return found


def applying(changes: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    known = names(problem) if changes else []
    return {parameter: value for parameter, value in changes.items() if parameter in known}


def varied(problem: Problem, changes: Mapping[str, Any], label: str, *which: Any) -> Problem:
    """`which` is the seed, index and purpose that drew it. Its name stays, and so its seeds do.

    `label` is added to its group.
    """
    if not changes:
        return problem
    left = {parameter: None if value == _NONE else value for parameter, value in changes.items()}
    document = _document(problem)
    if redrawn := {key: left.pop(key) for key in _of_generator(problem) if key in left}:
        redraw: Any = catalog.generator(problem)
        document = _document(redraw(*which, **redrawn)) | {"name": problem.name}
    if sizes := {key: left.pop(key) for key in (_USERS, _SUBCHANNELS) if key in left}:
        sizes = _sizes(document) | sizes
        _resize(document, _pool(problem, sizes, which) or document, sizes)
    load = [left.pop(_LOAD)] if _LOAD in left else []
    _assign(document, left)
    changed = catalog.from_document(document)
    if load:  # Last, since it rests on the other numbers, which are checked by now.
        _set_load(document, *load)
        changed = catalog.from_document(document)
    changed.group = f"{problem.group}, {label}"  # Or it would pass for the preset as it was.
    if draw := catalog.generator(problem):
        changed.drawn_by = functools.partial(_draw, draw, changes, label)
    return changed


def _of_generator(problem: Problem) -> list[str]:
    return list(urban.Parameters.model_fields) if problem.group in urban.ENVIRONMENTS else []


def _draw(
    draw: Generator, changes: Mapping[str, Any], label: str, seed: int, index: int, purpose: Purpose
) -> Problem:
    return varied(draw(seed, index, purpose), changes, label, seed, index, purpose)


def _assign(document: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """A path with an index wins over one without."""
    unused = dict.fromkeys(changes)
    for path, holder, key in _entries(document) if changes else ():
        for parameter in _without_indices(path), path:
            if parameter in changes:
                holder[key] = changes[parameter]
                unused.pop(parameter, None)
    if unused:
        raise InputError(f"{', '.join(unused)}: the changed problem has no such entry")


def _document(problem: Problem) -> dict[str, Any]:
    """With the keys that a file may leave out."""
    if isinstance(problem, SlicingProblem):
        return problem.file.model_dump()
    if isinstance(problem, AdmissionProblem):
        return {"durations_known": True} | problem.document()
    return problem.document()


def _entries(holder: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each single number, flag or choice: its path, the object that holds it, and its key there."""
    for key, value in holder.items():
        if key in _NOT_PARAMETERS:
            continue
        is_choice = isinstance(value, str) and holder.get("kind") == SlicingProblem.kind
        if value is None or isinstance(value, int | float) or is_choice:
            yield prefix + key, holder, key
        elif isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for index, member in enumerate(value):
                yield from _entries(member, f"{prefix}{key}[{index}].")


def _without_indices(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path)


def _pool(problem: Problem, sizes: dict[str, Any], which: Any) -> dict[str, Any] | None:
    """A larger cell from which one of these sizes is cut, if the preset can draw one."""
    if problem.group not in _PAPER_PRESETS:
        return None
    scale = _POOL_SCALE
    if which[-1] != "test":  # These need no pairing, and a training draws thousands.
        scale = max(math.ceil(sizes[key] / _PAPER_SIZES[key]) for key in sizes)
    return _document(presets.paper(*which, scale=scale))  # type: ignore[misc]


def _resize(document: dict[str, Any], pool: dict[str, Any], sizes: dict[str, Any]) -> None:
    """Keep the first users or sub-channels, so that a smaller cell is part of a larger one."""
    members = [each["users"] for each in pool["slices"]]
    for parameter, most in _sizes(pool).items():
        least = len(members) if parameter == _USERS else 1
        if type(value := sizes[parameter]) is not int or not least <= value <= most:
            raise InputError(
                f"{parameter}: expected a whole number from {least} to {most}, got {value!r}"
            )
    counts = share_users(sizes[_USERS], [len(users) for users in members])
    for own, users, count in zip(document["slices"], members, counts, strict=True):
        own["users"] = [
            user | {"gain_db": user["gain_db"][: sizes[_SUBCHANNELS]]} for user in users[:count]
        ]


def _sizes(cell: dict[str, Any]) -> dict[str, Any]:
    users = [each["users"] for each in cell["slices"]]
    return {_USERS: sum(map(len, users)), _SUBCHANNELS: len(users[0][0]["gain_db"])}


def _set_load(document: dict[str, Any], load: Any) -> None:
    """Scale the arrival rates until the mean offered bandwidth is `load` × the capacity."""
    if type(load) not in (int, float) or not load > 0:
        raise InputError(f"load: expected a positive number, got {load!r}")
    offered = sum(
        each["arrival_rate"]
        / each["service_rate"]
        * float(np.dot(each["levels"], each.get("actual_probabilities") or each["probabilities"]))
        for each in document["classes"]
    )
    for each in document["classes"]:
        each["arrival_rate"] *= load * document["capacity"] / offered
