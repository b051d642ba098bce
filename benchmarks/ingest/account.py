"""Telling the user what was understood of a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bilevel.errors import InputError
from bilevel.tables import Table
from bilevel.tables.header import SEPARATORS
from bilevel.variables import Flags

_MOST_NAMES_SHOWN = 6


def sift(path: Path, table: Table, faults: Mapping[str, Flags]) -> tuple[Flags, list[str]]:
    """The rows with none of the faults, and an account of the file. A row's first fault counts."""
    kept, skipped = np.ones(len(table), bool), []
    for why, flags in faults.items():
        if (hit := flags & kept).any():
            first = table.cells.index[hit.argmax()]
            skipped.append(f"{hit.sum():,} with {why} (first in row {first})")
            kept &= ~hit
    rows = f"{kept.sum():,} of {len(table):,} rows used; skipped {', '.join(skipped) or 'none'}"
    if not kept.any():
        raise InputError(f"expected rows with values; {rows}")
    return kept, [f"{path}: {_layout(table)}", f"  {rows}", *_ignored(table)]


def _layout(table: Table) -> str:
    row, separator, _ = table.header
    return (
        f"{f'header in row {row}' if row else 'no header'}, separated by {SEPARATORS[separator]}, "
        f"decimal {'comma' if table.decimal == ',' else 'point'}"
    )


def _ignored(table: Table) -> list[str]:
    used = {*table.positions.values()}
    names = [name for at, name in enumerate(table.header.names) if at not in used]
    parts = [listed([*filter(None, names)]), f"{names.count('')} without a name" * ("" in names)]
    return [f"  Columns ignored: {'; '.join(filter(None, parts))}"] * bool(names)


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_SHOWN
    return ", ".join(map(repr, names[:_MOST_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
