"""Changing some parameters of a problem, and leaving all else as it was drawn."""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarks.studies import resizing
from bilevel import InputError, Problem, catalog
from bilevel.admission import AdmissionProblem
from bilevel.problem import Generator
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem, urban

_USERS, _SUBCHANNELS, _LOAD = "users", "subchannels", "load"
_OWN_USERS = re.compile(r"slices\[(\d+)\]\.users")
_NOT_PARAMETERS = ("kind", "format", "name", "trace", "recording")
_NONE = "none"
"""TOML has no word for the absence of a value, such as of a cap."""
_SHAPE_TRACES = ("arrival_rate", "service_rate", "switch_rate")


def names(problem: Problem) -> list[str]:
    """A user's code has none: only its own file could rebuild it."""
    if problem.script is not None:
        return []
    paths = [path for path, _, _ in _entries(_document(problem))]
    found = list(dict.fromkeys([*map(_without_indices, paths), *paths]))
    if isinstance(problem, SlicingProblem):
        own_users = [f"slices[{index}].users" for index in range(problem.slice_count)]
        return [_USERS, _SUBCHANNELS, *_of_generator(problem), *found, *own_users]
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
    own_users = {int(at[1]): left.pop(key) for key in changes if (at := _OWN_USERS.fullmatch(key))}
    redrawn = {key: left.pop(key) for key in _of_generator(problem) if key in left}
    sizes = {key: left.pop(key) for key in (_USERS, _SUBCHANNELS) if key in left}
    if _of_generator(problem) and (redrawn or own_users):
        redraw: Any = catalog.generator(problem)
        redrawn |= resizing.urban_slices(problem.group, redrawn, own_users)
        document = _document(redraw(*which, **redrawn)) | {"name": problem.name}
    elif sizes or own_users:
        resizing.resize(document, problem.group, which, own_users, **sizes)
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
