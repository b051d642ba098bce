"""Named blocks of variables, and their two forms: mappings for people, flat rows for batches."""

import contextlib
import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
            lower, upper = self.ends
        except (TypeError, ValueError):
            raise InputError(f"{self.name}: expected bounds that fit {self.shape}") from None
        if not _all(lower <= upper):
            raise InputError(f"{self.name}: expected lower ≤ upper, got {self.domain()}")
        if self.kind != "real" and not _all(np.rint(self.ends) == self.ends):
            raise InputError(f"{self.name}: expected whole bounds, got {self.domain()}")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def ends(self) -> Floats:
        """The lower and the upper bound of each entry, shape (2, *shape)."""
        ends = np.empty((2, *self.shape))
        ends[0], ends[1] = self.lower, self.upper
        return ends

    @cached_property
    def optional(self) -> bool:
        return self.kind == "categorical" and not _all(self.ends[0] != UNASSIGNED)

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
        entries = [] if numeric else given.ravel().tolist()
        numbers = given.astype(float) if numeric else self._numbers(entries).reshape(given.shape)
        self._require(np.isfinite(numbers), given, "a finite number")
        if self.kind != "real":
            self._require(numbers == np.rint(numbers), given, "a whole number")
        if self.kind == "categorical":
            known = (numbers >= self.ends[0]) & (numbers <= self.ends[1])
            if UNASSIGNED in entries:  # In a list it would read as the last index: ask for None.
                known &= given != UNASSIGNED
            if not _all(known):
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

    def _numbers(self, entries: list[Any]) -> Floats:
        """NaN stands for an entry that is no number which a float can hold."""
        if self.optional:
            entries = [UNASSIGNED if entry is None else entry for entry in entries]
        if all(map(_is_number_type, set(map(type, entries)))):
            with contextlib.suppress(OverflowError):
                return np.array(entries, dtype=float)
        return np.array([_number(entry) for entry in entries])

    def _require(self, holds: Flags, given: NDArray[Any], expected: str) -> None:
        if not _all(holds):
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
        ends = np.concatenate([v.ends.reshape(2, -1) for v in variables], axis=1)
        self.lower: Floats = ends[0]
        self.upper: Floats = ends[1]
        sizes = [v.size for v in variables]
        kinds = np.array([v.kind for v in variables]).repeat(sizes)
        self.whole: Flags = kinds != "real"
        """Which entries are integer or categorical."""
        self.categorical: Flags = kinds == "categorical"
        self.anchor: Floats = np.minimum(np.maximum(0.0, self.lower), self.upper)
        """The row within the bounds that is nearest to zero."""

    @cached_property
    def _finite_bounds(self) -> tuple[Floats, Floats]:
        return (
            np.where(np.isfinite(self.lower), self.lower, self.anchor),
            np.where(np.isfinite(self.upper), self.upper, self.anchor),
        )

    def is_batch(self, values: Mapping[str, Any]) -> bool:
        """Whether a mapping holds many decisions, along a first axis, and not just one."""
        first = next(iter(self.variables.values()))
        value = values.get(first.name)
        given = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
        return given.ndim > len(first.shape)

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
        return uniform_rows(rng, (count,), *self._finite_bounds, self.whole)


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


def uniform_rows(
    rng: np.random.Generator, shape: tuple[int, ...], lower: Floats, upper: Floats, whole: Flags
) -> Floats:
    rows = lower + rng.random((*shape, len(lower))) * (upper + whole - lower)
    return np.where(whole, np.floor(rows), rows)


def whole_rows(lower: Floats, upper: Floats) -> Floats:
    """Every row of whole numbers within the bounds. The first entry changes fastest."""
    counts = (upper - lower + 1).astype(np.int64)
    strides = np.cumprod([1, *counts])
    return lower + np.arange(strides[-1])[:, np.newaxis] // strides[:-1] % counts


def _all(holds: Flags) -> bool:
    """On a few entries, `holds.all()` takes five times as long."""
    return np.count_nonzero(holds) == holds.size


def _is_number_type(kind: type) -> bool:
    return issubclass(kind, _NUMBER_TYPES) and kind is not bool


def _number(entry: Any) -> float:
    try:
        return float(entry) if _is_number_type(type(entry)) else math.nan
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
