"""Changing one parameter of a problem, and leaving all else as it was drawn."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.planning.plans import Value, setting
from bilevel import InputError, Problem, catalog
from bilevel.admission import AdmissionProblem
from bilevel.problem import Generator
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem, presets, urban

_USERS, _SUBCHANNELS, _LOAD = "users", "subchannels", "load"
_NOT_PARAMETERS = ("format", "trace")
_SHAPE_TRACES = ("arrival_rate", "service_rate", "switch_rate")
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


def varied(problem: Problem, parameter: str, value: Value, *which: Any) -> Problem:
    """`which` is the seed, index and purpose that drew it. Its name stays, and so its seeds do."""
    document = _document(problem)
    if parameter in _of_generator(problem):
        redraw: Any = catalog.generator(problem)
        document = _document(redraw(*which, **{parameter: value})) | {"name": problem.name}
    elif parameter in (_USERS, _SUBCHANNELS):
        assert isinstance(problem, SlicingProblem)
        _resize(document, problem, parameter, value, which)
    elif parameter == _LOAD:
        _set_load(document, value)
    for path, holder, key in _entries(document):
        if parameter in (path, _without_indices(path)):
            holder[key] = value
    changed = catalog.from_document(document)
    if isinstance(changed, SlicingProblem):  # Or solvers would tune on the preset as it was.
        changed.group = f"{problem.group}, {setting(parameter, value)}"
        if draw := catalog.generator(problem):
            changed.drawn_by = functools.partial(_draw, draw, parameter, value)
    return changed


def _of_generator(problem: Problem) -> list[str]:
    fields = urban.Parameters.model_fields if problem.group in urban.ENVIRONMENTS else {}
    return [field for field in fields if field != "slices"]


def _draw(
    draw: Generator, parameter: str, value: Value, seed: int, index: int, purpose: Purpose
) -> Problem:
    return varied(draw(seed, index, purpose), parameter, value, seed, index, purpose)


def _document(problem: Problem) -> dict[str, Any]:
    """With the keys that a file may leave out."""
    if isinstance(problem, SlicingProblem):
        return problem.file.model_dump()
    if isinstance(problem, AdmissionProblem):
        return {"durations_known": True} | problem.document()
    return problem.document()


def _entries(holder: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each single number or flag: its path, the object that holds it, and its key there."""
    for key, value in holder.items():
        if key in _NOT_PARAMETERS:
            continue
        if value is None or isinstance(value, int | float):
            yield prefix + key, holder, key
        elif isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for index, member in enumerate(value):
                yield from _entries(member, f"{prefix}{key}[{index}].")


def _without_indices(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path)


def _resize(
    document: dict[str, Any], problem: SlicingProblem, parameter: str, value: Value, which: Any
) -> None:
    """Keep the first users or sub-channels, so that a smaller cell is part of a larger one."""
    pool = problem
    if problem.group in catalog.PRESETS and problem.group.startswith("paper"):
        pool = presets.paper(*which, scale=_POOL_SCALE)  # type: ignore[misc]
    sizes = {_USERS: problem.user_count, _SUBCHANNELS: problem.subchannel_count}
    least, most = (pool.slice_count, pool.user_count)
    if parameter == _SUBCHANNELS:
        least, most = 1, pool.subchannel_count
    if type(value) is not int or not least <= value <= most:
        raise InputError(f"expected a whole number from {least} to {most}, got {value!r}")
    sizes[parameter] = value
    # Every slice gets a user, and the rest go by Sainte-Laguë's rule, which keeps the shares.
    turns = sorted(
        ((place + 0.5) / count if place else 0, index)
        for index, count in enumerate(pool.users_per_slice)
        for place in range(count)
    )
    counts = np.bincount([index for _, index in turns[: sizes[_USERS]]])
    for own, source, count in zip(document["slices"], pool.file.slices, counts, strict=True):
        own["users"] = [
            user.model_dump() | {"gain_db": user.gain_db[: sizes[_SUBCHANNELS]]}
            for user in source.users[:count]
        ]


def _set_load(document: dict[str, Any], load: Value) -> None:
    """Scale the arrival rates until the mean offered bandwidth is `load` × the capacity."""
    if isinstance(load, str | bool) or not load > 0:
        raise InputError(f"expected a positive number, got {load!r}")
    offered = sum(
        each["arrival_rate"]
        / each["service_rate"]
        * float(np.dot(each["levels"], each.get("actual_probabilities") or each["probabilities"]))
        for each in document["classes"]
    )
    for each in document["classes"]:
        each["arrival_rate"] *= load * document["capacity"] / offered
