"""Dates in their many spellings. The parser gets only those that leave it nothing to guess."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bilevel.errors import InputError
from bilevel.tables.hours import split_hours
from bilevel.tables.table import TEXT, Table
from bilevel.variables import Flags, Floats, Integers

COMPACT = re.compile(
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
    r"(?:T?([0-2]\d)([0-5]\d)(?:([0-5]\d)(?:[.,]?(\d{3})|[.,](\d+))?)?)?(?![\d:])"
)
"""Such as 20240331140500."""

_ZONE = r"\s?(?:Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)"
_CLOCK = rf"(?i)\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\.?)?|\s?[ap]m)({_ZONE})?"
_YEAR_FIRST = r"\d{4}([-/.]) ?\d\d?\1 ?\d\d?"
_OPEN_ORDER = r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])"
_NAMED_MONTH = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_TIDYING = {
    r"\s+": " ",
    r"(?<=:\d\d),(?=\d)": ".",
    r"(?<=/\d{4}):": " ",  # Web servers write 31/Mar/2024:14:05:00.
    r"(GMT|UTC)(?=[-+])": "",  # The parser would take GMT+1 for an hour behind.
    r"(?<=[-+]\d{4}) (\(.*\)|[A-Z]+)$": "",  # A zone's name, after its offset.
}
_FIRST_YEAR_OF_TWO_DIGITS = 1970


class _Column(NamedTuple):
    """A column as its distinct hours. `firsts` has the first row of each, to name in errors."""

    name: str
    hours: pd.Series
    firsts: Table
    codes: Integers
    """Each row's place in `hours`, or one past them where it has no value."""
    seconds_past: Floats

    def require(self, holds: pd.Series | Flags, expected: str) -> None:
        self.firsts.require(np.asarray(holds, bool), self.name, expected)


def seconds_since_1970(table: Table, names: Sequence[str]) -> list[Floats]:
    """NaN where there is no value. One column can show the order of day and month for all."""
    columns = [_column(table, name) for name in names]
    if len({zoned for column in columns for zoned in _zoned(column)}) > 1:
        raise InputError(f"{' and '.join(names)}: expected a time zone in both or in neither")
    order = table.spelling.dates or _evident_order(columns)
    return [
        np.append(_parsed(column, order), np.nan)[column.codes] + column.seconds_past
        for column in columns
    ]


def _column(table: Table, name: str) -> _Column:
    cells = table.cells[name].astype(TEXT).to_numpy(object, na_value="").tolist()
    if COMPACT.match(next(filter(None, cells), "")):
        cells = [COMPACT.sub(_with_marks, cell) for cell in cells]
    codes, found, seconds_past = split_hours(cells)
    hours = pd.Series(found, dtype=TEXT).str.strip()
    present = table.has_value(hours)
    # Codes count up as they first appear.
    firsts = np.searchsorted(np.maximum.accumulate(codes), np.flatnonzero(present))
    hours = hours[present]
    for pattern, replacement in _TIDYING.items():
        hours = hours.str.replace(pattern, replacement, regex=True)
    places = np.where(present, present.cumsum() - 1, len(hours))
    shown = replace(table, cells=table.cells[[name]].iloc[firsts])
    return _Column(name, hours, shown, places[codes], seconds_past)


def _with_marks(compact: re.Match[str]) -> str:
    year, month, day, hour, minute, second = compact.groups("00")[:6]
    return f"{year}-{month}-{day} {hour}:{minute}:{second}.{compact[7] or compact[8] or 0}"


def _zoned(column: _Column) -> list[bool]:
    """Whether its first date has a time zone. All the others must agree."""
    zoned = column.hours.str.extract(_CLOCK)[0].notna().to_numpy()
    column.require(zoned == zoned[:1].any(), "a time zone in every row or in none")
    return zoned[:1].tolist()


def _evident_order(columns: list[_Column]) -> str:
    parts = [column.hours.str.extract(_OPEN_ORDER) for column in columns]
    every = pd.concat(parts).dropna()
    first, middle, last = (every[at].astype(int) for at in (0, 2, 3))
    # From 24/03/01 to 24/03/09 is more likely nine days than nine years.
    year_may_lead = (last <= 31).all() and last.nunique() > first.nunique()
    if not year_may_lead:
        if (first > 12).any() or (every[1] == ".").any():  # With points, days come first.
            return "day-first"
        if (middle > 12).any():
            return "month-first"
    for column, own in zip(columns, parts, strict=True):
        column.require(
            own[0].isna(),
            "--dates day-first, month-first or year-first, as the order of "
            f"{'year, ' * bool(year_may_lead)}day and month is ambiguous",
        )
    return "year-first"


def _parsed(column: _Column, order: str) -> Floats:
    places = {"year-first": (1, 3, 4), "month-first": (4, 1, 3), "day-first": (4, 3, 1)}[order]

    def year_first(found: re.Match[str]) -> str:
        year, month, day = map(int, found.group(*places))
        if year < 100:
            year = _FIRST_YEAR_OF_TWO_DIGITS + (year - _FIRST_YEAR_OF_TWO_DIGITS) % 100
        return f"{year}-{month:02}-{day:02}"

    text = column.hours.str.replace(_OPEN_ORDER, year_first, regex=True)
    date = text.str.replace(_CLOCK, "", n=1, regex=True)
    numbers = date.str.count(r"\d+")
    is_numeric = (numbers == 3) & (date.str.count(_YEAR_FIRST) == 1)
    expected = "a number, or a date with its year such as 2024-03-31 14:05:00+01:00"
    column.require(is_numeric | ((numbers == 2) & date.str.contains(_NAMED_MONTH)), expected)
    # The parser would swap a month above 12 with the day.
    month = date.str.extract(r"\d{4}[-/.] ?(\d\d?)[-/.]")[0].fillna("1").astype(int)
    column.require(month <= 12, f"a month up to 12, as the dates are read {order}")
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
    column.require(dates.notna(), expected)
    since_1970 = dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return since_1970 / np.timedelta64(1, "s")
