"""Checks on the objectives and constraints that users write, with errors that name the cause."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from bilevel import scripts
from bilevel.errors import InputError, unknown
from bilevel.variables import Blocks, Floats, UnknownVariableError

BatchFunction = Callable[[Blocks, Blocks], Floats]
"""Maps batches of leader and follower decisions to an array whose first axis is the batch.

On a follower level with several followers, the second axis is the follower.
"""


class _Withheld:
    """What a `leader_only` constraint gets in place of the follower's variables."""

    def __getattr__(self, name: str) -> NoReturn:
        raise InputError("it is marked leader_only, but reads the follower's variables")

    __getitem__ = __getattr__


def checked_call(
    function: BatchFunction,
    leader: Blocks,
    follower: Blocks,
    *,
    parties: int,
    is_objective: bool,
    leader_only: bool = False,
) -> Floats:
    """Call a user's function on copies of the rows, and check what it gives."""
    given: Any = _Withheld() if leader_only else follower.copy()
    try:
        with np.errstate(all="ignore"):
            result = function(leader.copy(), given)
    except UnknownVariableError as error:
        raise InputError(_misread(error.args[0], leader, follower)) from None
    except (InputError, MemoryError):
        raise
    except Exception as error:
        file = getattr(getattr(function, "__code__", None), "co_filename", None)
        raise InputError(scripts.cause(error, file)) from None
    if not isinstance(result, np.ndarray | np.generic | int | float):
        raise InputError(f"expected it to return a NumPy array, got {type(result).__name__}")
    values = np.asarray(result)
    if values.dtype.kind not in "iuf":
        advice = "" if is_objective else "; for a ≤ b, return a − b"
        raise InputError(f"expected it to return numbers, got {values.dtype}{advice}")
    _check_shape(values.shape, len(leader.rows), parties, is_objective)
    if not np.isfinite(values).all():
        _check_finite(values, leader, None if leader_only else follower)
    return values.astype(float, copy=False)


def _misread(name: str, leader: Blocks, follower: Blocks) -> str:
    if name in leader.space.variables:
        return f"{name!r} is the leader's variable: read it from the first argument"
    if name in follower.space.variables:
        return f"{name!r} is the follower's variable: read it from the second argument"
    return unknown("variable", name, [*leader, *follower])


def _check_shape(shape: tuple[int, ...], batch: int, parties: int, is_objective: bool) -> None:
    expected = (batch,) if parties == 1 else (batch, parties)
    if shape[: len(expected)] == expected and (
        not is_objective or shape in (expected, (batch, parties))
    ):
        return
    axes = "batch" if parties == 1 else "batch, followers"
    raise InputError(
        f"wrong shape: expected ({axes}{',' if is_objective else ', …'}) with batch = {batch}"
        f"{f' and followers = {parties}' if parties > 1 else ''}, got {shape}. Every variable has "
        "the batch as its first axis, so sum with axis=1"
    )


def _check_finite(values: Floats, leader: Blocks, follower: Blocks | None) -> None:
    """Outside the bounds a formula may be undefined, and only a solver's claim gets there."""
    levels = [leader] if follower is None else [leader, follower]
    for index in np.argwhere(~np.isfinite(values)):
        rows = [(level.space, level.rows[index[0]]) for level in levels]
        if all(((space.lower <= row) & (row <= space.upper)).all() for space, row in rows):
            value = values[tuple(index)]
            point = ", ".join(
                f"{name} = {np.array2string(row[columns], precision=6, threshold=8)}"
                for space, row in rows
                for name, columns in space.columns.items()
            )
            found = "NaN" if np.isnan(value) else f"{value}, so it is unbounded,"
            raise InputError(
                f"it gives {found} at {point}; expected a finite number everywhere within the "
                "variables' bounds"
            )
