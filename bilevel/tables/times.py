"""Columns of times, which are numbers or dates, and of lengths of time."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from bilevel.errors import InputError
from bilevel.tables.table import Table
from bilevel.variables import Floats

_NUMBER = r"[-+−]?[\d.,]+([eE][-+]?\d+)?"
_DAY_AND_MONTH = r"^(\d{1,2})([/.-]) ?(\d{1,2})\2 ?\d{2,4}\b"
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?"
_ZONE = r"\d:\d\d.*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_CLOCK = r"(\d+ days?,? )?\d+:\d\d:\d\d([.,]\d+)?"
_SAMPLE_ROWS = 1000


class Times(NamedTuple):
    values: Floats
    """NaN where there is no value."""
    in_seconds: bool
    """Otherwise they are plain numbers, whose unit only the user knows."""


def instants(table: Table, columns: Sequence[str]) -> list[Times]:
    """Dates become seconds since 1970. One column can show the order of day and month for all."""
    dated = {name: table.text(name) for name in columns if _holds_dates(table, name)}
    dates = {name: _iso_dates(text) for name, text in dated.items()}
    if others := {name: dated[name] for name, parsed in dates.items() if parsed is None}:
        day_first = _is_day_first(table, others)
        dates |= {name: _spelled_dates(table, name, day_first) for name in others}
    if len({bool(_has_zone(text.dropna()[:1]).any()) for text in dated.values()}) > 1:
        raise InputError(f"{' and '.join(dated)}: expected a time zone in both or in neither")
    return [
        Times(_seconds_since_1970(dates[name]), True)
        if name in dates
        else Times(table.numbers(name), False)
        for name in columns
    ]


def lengths(table: Table, column: str) -> Times:
    """Numbers, or hours:minutes:seconds."""
    if table.is_numeric(column) or not (text := table.text(column)).str.contains(":").any():
        return Times(table.numbers(column), False)
    valid = text.str.fullmatch(_CLOCK).to_numpy(bool, na_value=True)
    table.require(valid, column, "hours:minutes:seconds")
    spans = pd.to_timedelta(text.str.replace(r",(?=\d)", ".", regex=True), errors="coerce")
    table.require((spans.notna() | text.isna()).to_numpy(), column, "a shorter time")
    return Times(spans.dt.total_seconds().to_numpy(float), True)


def _holds_dates(table: Table, column: str) -> bool:
    sample = table.cells[column].dropna()[:_SAMPLE_ROWS].astype("string").str.strip()
    if len(sample) and sample.str.fullmatch(_COMPACT).all():
        return True
    is_number = sample.str.fullmatch(_NUMBER) & ~sample.str.fullmatch(r"\d+\.\d+\.\d{4}")
    return not table.is_numeric(column) and 2 * is_number.sum() < len(sample)


def _has_zone(text: pd.Series) -> pd.Series:
    return text.str.contains(_ZONE)


def _iso_dates(text: pd.Series) -> pd.Series | None:
    """The quick way, for a column that is all ISO 8601 in one time zone."""
    with suppress(ValueError):
        if not text.isin(["now", "today"]).any():
            return pd.to_datetime(text, format="ISO8601")
    return None


def _is_day_first(table: Table, texts: dict[str, pd.Series]) -> bool:
    parts = {name: text.str.extract(_DAY_AND_MONTH) for name, text in texts.items()}
    every = pd.concat(parts.values()).dropna()
    day_first = table.spelling.day_first
    if day_first is None:
        # Dates with points start with the day everywhere.
        day_first = bool((every[0].astype(int) > 12).any() or (every[1] == ".").any())
        if not day_first and not (every[2].astype(int) > 12).any():
            for name, own in parts.items():
                table.require(
                    own[0].isna().to_numpy(),
                    name,
                    "--dates day-first or month-first, as the order of day and month is ambiguous",
                )
    for name, own in parts.items():
        month = own[2 if day_first else 0].astype("Int64")
        order = "day before the month" if day_first else "month before the day"
        table.require((month <= 12).to_numpy(bool, na_value=True), name, f"the {order}")
    return day_first


def _spelled_dates(table: Table, column: str, day_first: bool) -> pd.Series:
    text = table.text(column).str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    zoned = _has_zone(text)
    alike = (zoned == zoned.dropna().iloc[:1].any()).to_numpy(bool, na_value=True)
    table.require(alike, column, "a time zone in every row or in none")
    # The parser would fill in a missing year, and would swap 2024-01-02 if told "day first".
    numeric = text.str.match(_DAY_AND_MONTH, na=False)
    whole = numeric | text.str.contains(r"\d{4}|^\d\d?-[^\W\d]{3}-\d\d\b", na=False)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.concat(
            pd.to_datetime(text[rows], format="mixed", dayfirst=first, utc=True, errors="coerce")
            for rows, first in ((numeric, day_first), (whole & ~numeric, False))
        ).reindex(text.index)
    expected = "a number, or a date with its year such as 2024-03-31 14:05:00"
    table.require((dates.notna() | text.isna()).to_numpy(), column, expected)
    return dates


def _seconds_since_1970(dates: pd.Series) -> Floats:
    utc = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy()
    return (utc - np.datetime64(0, "s")) / np.timedelta64(1, "s")
