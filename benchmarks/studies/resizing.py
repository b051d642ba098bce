"""A cell with other numbers of users or sub-channels. A smaller one is part of a larger one."""

import functools
import math
from typing import Any

from bilevel import InputError
from bilevel.slicing import presets
from bilevel.slicing.shares import share_users
from bilevel.slicing.urban.parameters import parameters_of, slices_of

_Document = dict[str, Any]

_PAPER_PRESETS = ("paper", "paper-k10", "paper-k40", "paper-x10")
_POOL_SCALE = 16
"""A `paper` cell of another size is the start of one this many times as large."""


def resize(
    cell: _Document, group: str, which: Any, own_users: dict[int, Any], **sizes: Any
) -> None:
    """Keep the first users and sub-channels of the cell, or of a larger one from its preset.

    `sizes` may hold `users` and `subchannels`. `own_users`, by slice, wins over `users`.
    """
    counts, width = _shape(cell)
    is_paper = group in _PAPER_PRESETS
    most_counts, most_width = _paper_shape(_POOL_SCALE) if is_paper else (counts, width)
    width = _checked("subchannels", sizes.get("subchannels", width), 1, most_width)
    users = _checked("users", sizes.get("users", sum(counts)), len(counts), sum(most_counts))
    counts = share_users(users, most_counts)
    for index, count in own_users.items():
        counts[index] = _checked(f"slices[{index}].users", count, 1, most_counts[index])
    pool = _paper_pool(which, counts, width) if is_paper else cell
    for own, drawn, count in zip(cell["slices"], pool["slices"], counts, strict=True):
        own["users"] = [
            user | {"gain_db": user["gain_db"][:width]} for user in drawn["users"][:count]
        ]


def urban_slices(preset: str, changes: dict[str, Any], own_users: dict[int, Any]) -> _Document:
    """The further changes that give these slices of `uma` or `umi` so many users."""
    if not own_users:
        return {}
    slices = [each.model_dump() for each in slices_of(preset, parameters_of(preset, **changes))]
    for index, count in own_users.items():
        if index >= len(slices):
            raise InputError(f"slices[{index}].users: the changed problem has no such slice")
        slices[index]["users"] = count
    return {"slices": slices, "users": None}


def _paper_pool(which: Any, counts: list[int], width: int) -> _Document:
    scale = _POOL_SCALE
    if which[-1] != "test":  # These need no pairing, and a training draws thousands.
        usual_counts, usual_width = _paper_shape(1)
        pairs = zip([*counts, width], [*usual_counts, usual_width], strict=True)
        scale = max(math.ceil(wanted / usual) for wanted, usual in pairs)
    return presets.paper(*which, scale=scale).file.model_dump()  # type: ignore[misc]


@functools.cache
def _paper_shape(scale: int) -> tuple[list[int], int]:
    return _shape(presets.paper(scale=scale).file.model_dump())


def _shape(cell: _Document) -> tuple[list[int], int]:
    """The users of each slice, and the sub-channels."""
    users = [each["users"] for each in cell["slices"]]
    return list(map(len, users)), len(users[0][0]["gain_db"])


def _checked(parameter: str, value: Any, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise InputError(
            f"{parameter}: expected a whole number from {least} to {most}, got {value!r}"
        )
    return value
