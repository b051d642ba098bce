"""Named blocks of variables, and their two forms: mappings for people, flat rows for batches."""

import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bilevel.errors import InputError, unknown

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNASSIGNED = -1
"""How arrays write the `null` of an optional categorical variable."""

_BOUND_TOLERANCE = 1e-9
_NUMBER_TYPES = (int, float, np.integer, np.floating)

Kind = Literal["real", "integer", "categorical"]


class UnknownVariableError(KeyError):
    """A level was asked for a variable that it does not have."""


@dataclass(frozen=True)
class Variable:
    """A block of variables of one kind.

    A categorical variable is an index from `lower` to `upper` whose order means nothing. With
    `lower=UNASSIGNED` it may be left without a value.
    """

    name: str
    kind: Kind
    shape: tuple[int, ...]
    lower: ArrayLike
    upper: ArrayLike
    meaning: str = ""

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"{self.name}: {unknown('kind', self.kind, get_args(Kind))}")
        if not isinstance(self.shape, tuple) or not self.size > 0:
            raise InputError(
                f"{self.name}: expected a shape such as () or (3,), got {self.shape!r}"
            )
        try:
            lower, upper = (np.full(self.shape, end, float) for end in (self.lower, self.upper))
        except (TypeError, ValueError):
            raise InputError(f"{self.name}: expected bounds that fit {self.shape}") from None
        if not (lower <= upper).all():
            raise InputError(f"{self.name}: expected lower ≤ upper, got {self.domain()}")
        if self.kind != "real" and (np.rint([lower, upper]) != [lower, upper]).any():
            raise InputError(f"{self.name}: expected whole bounds, got {self.domain()}")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def optional(self) -> bool:
        return self.kind == "categorical" and bool(np.any(np.equal(self.lower, UNASSIGNED)))

    def domain(self) -> str:
        """The set that the block lies in, as text."""
        low, high = _limit(self.lower), _limit(self.upper)
        if self.kind == "real":
            return f"[{low}, {high}]"
        return f"{{null, 0..{high}}}" if self.optional else f"{{{low}..{high}}}"

    def read(self, value: Any, *, batched: bool) -> Floats:
        """Check one value of the block, or a batch of them, and give it as numbers."""
        numeric = isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
        given = value if numeric else np.array(value, dtype=object)
        if given.shape[batched:] != self.shape or given.ndim != len(self.shape) + batched:
            found = _count(given.shape) if given.ndim else reprlib.repr(value)
            raise InputError(f"{self.name}: expected {_count(self.shape)}, got {found}")
        numbers = given.astype(float) if numeric else self._numbers(given)
        self._require(np.isfinite(numbers), given, "a finite number")
        if self.kind != "real":
            self._require(numbers == np.rint(numbers), given, "a whole number")
        if self.kind == "categorical":
            known = np.greater_equal(numbers, self.lower) & np.less_equal(numbers, self.upper)
            if not numeric:  # In a list, -1 would read as Python's last index: ask for None.
                known &= (numbers != UNASSIGNED) | (given != UNASSIGNED)
            self._require(known, given, f"an index in {self.domain()}")
        return numbers

    def write(self, numbers: Floats) -> Any:
        """One value of the block as JSON data."""
        values = numbers.reshape(self.shape)
        if self.kind == "real":
            return values.tolist()
        whole = values.astype(np.int64).astype(object)
        if self.optional:
            whole[values == UNASSIGNED] = None
        return whole.tolist()

    def _numbers(self, given: NDArray[np.object_]) -> Floats:
        missing = UNASSIGNED if self.optional else math.nan
        numbers = [missing if entry is None else _number(entry) for entry in given.flat]
        return np.array(numbers, dtype=float).reshape(given.shape)

    def _require(self, holds: Flags, given: NDArray[Any], expected: str) -> None:
        if not holds.all():
            index = tuple(np.argwhere(~holds)[0])
            where = "".join(f"[{position}]" for position in index)
            found = reprlib.repr(given.item(index))
            raise InputError(f"{self.name}{where}: expected {expected}, got {found}")


class Space:
    """The variables of one level, laid end to end in a flat row of float64."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = {variable.name: variable for variable in variables}
        if not variables or len(self.variables) < len(variables):
            names = [variable.name for variable in variables]
            raise InputError(f"variables: expected one or more with distinct names, got {names}")
        self.columns: dict[str, slice] = {}
        """Where each block lies in a row."""
        self.size = 0
        for variable in variables:
            self.columns[variable.name] = slice(self.size, self.size + variable.size)
            self.size += variable.size
        self.lower: Floats = self._spread([v.lower for v in variables]).astype(float)
        self.upper: Floats = self._spread([v.upper for v in variables]).astype(float)
        self.whole: Flags = self._spread([v.kind != "real" for v in variables])
        """Which entries are integer or categorical."""
        self.categorical: Flags = self._spread([v.kind == "categorical" for v in variables])
        self.anchor: Floats = np.clip(0.0, self.lower, self.upper)
        """The row within the bounds that is nearest to zero."""
        self._sampled = (
            np.where(np.isfinite(self.lower), self.lower, self.anchor),
            np.where(np.isfinite(self.upper), self.upper, self.anchor) + self.whole,
        )

    def _spread(self, per_block: Sequence[ArrayLike]) -> NDArray[Any]:
        blocks = zip(per_block, self.variables.values(), strict=True)
        return np.concatenate([np.broadcast_to(value, v.shape).ravel() for value, v in blocks])

    def is_batch(self, values: Mapping[str, Any]) -> bool:
        """Whether a mapping holds many decisions, along a first axis, and not just one."""
        first = next(iter(self.variables.values()))
        return np.array(values.get(first.name), dtype=object).ndim > len(first.shape)

    def read(self, values: Mapping[str, Any], *, batched: bool = False) -> Floats:
        """Check a mapping's entries for this level and give them as rows, shape (batch, size)."""
        blocks = []
        for name, variable in self.variables.items():
            if name not in values:
                raise InputError(f"{name}: this key is missing")
            blocks.append(variable.read(values[name], batched=batched).reshape(-1, variable.size))
        if len({len(block) for block in blocks}) > 1:
            raise InputError(f"{', '.join(self.variables)}: expected batches of one length")
        return np.concatenate(blocks, axis=1)

    def write(self, row: Floats) -> dict[str, Any]:
        """One row as JSON data."""
        return {name: v.write(row[self.columns[name]]) for name, v in self.variables.items()}

    def out_of_bounds(self, row: Floats) -> list[str]:
        """The names of the bounds that a row breaks."""
        broken = (row < self.lower - _BOUND_TOLERANCE * np.abs(self.lower)) | (
            row > self.upper + _BOUND_TOLERANCE * np.abs(self.upper)
        )
        return [
            f"{name}_bounds[{index}]"
            for name, columns in self.columns.items()
            for index in np.flatnonzero(broken[columns])
        ]

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Rows drawn uniformly within the bounds. `anchor` stands in for a missing bound."""
        rows = rng.uniform(*self._sampled, (count, self.size))
        return np.where(self.whole, np.floor(rows), rows)


class Blocks(Mapping[str, NDArray[Any]]):
    """A batch of rows by variable name: `blocks[name]` has shape (batch, *variable.shape)."""

    __slots__ = ("rows", "space")

    def __init__(self, space: Space, rows: Floats) -> None:
        self.space = space
        self.rows = rows
        """The same batch as flat rows."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        if (variable := self.space.variables.get(name)) is None:
            raise UnknownVariableError(name)
        block = self.rows[:, self.space.columns[name]].reshape(len(self.rows), *variable.shape)
        return block if variable.kind == "real" else block.astype(np.int64)

    def __iter__(self) -> Iterator[str]:
        return iter(self.space.variables)

    def __len__(self) -> int:
        return len(self.space.variables)

    def copy(self) -> "Blocks":
        return Blocks(self.space, self.rows.copy())


def _number(entry: Any) -> float:
    """The entry as a float, or NaN if it is not a number that a float can hold."""
    try:
        is_number = isinstance(entry, _NUMBER_TYPES) and not isinstance(entry, bool)
        return float(entry) if is_number else math.nan
    except OverflowError:
        return math.nan


def _count(shape: tuple[int, ...]) -> str:
    if not shape:
        return "one number"
    return " × ".join(map(str, shape)) + (" entry" if shape == (1,) else " entries")


def _limit(bound: ArrayLike) -> str:
    values = np.ravel(bound).astype(float)
    if (values == values[0]).all():
        return f"{values[0]:g}"
    return "(" + ", ".join(f"{value:g}" for value in values) + ")"
