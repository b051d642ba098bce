"""Columns of times, which are numbers or dates, and of lengths of time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bilevel.tables import dates, numerals
from bilevel.tables.table import Table
from bilevel.variables import Floats

_LENGTH = re.compile(r"(?:(\d{1,9}) days?,? )?(\d{1,9}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_SAMPLE_ROWS = 1000


class Times(NamedTuple):
    values: Floats
    """NaN where there is no value."""
    in_seconds: bool
    """Otherwise they are plain numbers, whose unit only the user knows."""


def instants(table: Table, columns: Sequence[str]) -> list[Times]:
    """Dates become seconds since 1970."""
    dated = [name for name in columns if _holds_dates(_sample(table, name))]
    seconds = dict(zip(dated, dates.seconds_since_1970(table, dated) if dated else [], strict=True))
    return [
        Times(seconds[name], True) if name in seconds else Times(table.numbers(name), False)
        for name in columns
    ]


def lengths(table: Table, column: str) -> Times:
    """Numbers, or hours:minutes:seconds."""
    if not any(":" in cell for cell in _sample(table, column)):
        return Times(table.numbers(column), False)
    codes, texts = table.labels(column)
    seconds = np.array([_seconds(text) for text in texts])
    valid = ~np.isnan(seconds) | ~table.has_value(texts)
    table.require(valid[codes], column, "hours:minutes:seconds")
    return Times(seconds[codes], True)


def _seconds(length: str) -> float:
    if not (found := _LENGTH.fullmatch(length)):
        return np.nan
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _sample(table: Table, column: str) -> list[str]:
    """The first cells that have a value."""
    rows = np.flatnonzero(table.cells[column].notna())[:_SAMPLE_ROWS]
    cells = [str(cell).strip() for cell in table.cells[column].iloc[rows]]
    return [cell for cell, present in zip(cells, table.has_value(cells), strict=True) if present]


def _holds_dates(sample: list[str]) -> bool:
    if sample and all(map(dates.COMPACT.fullmatch, sample)):
        return True
    return 2 * sum(map(numerals.is_number, sample)) < len(sample)
