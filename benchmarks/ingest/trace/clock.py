"""A log's arrivals and durations in one unit, which is never guessed."""

import argparse
import math
import re
from typing import NamedTuple

import numpy as np

from benchmarks.ingest.options import SECONDS
from bilevel.errors import InputError
from bilevel.tables import Table, times
from bilevel.variables import Floats

_WORDS = {
    "ns": "ns|nanos(econds)?",
    "us": "[uµμ]s|micros(econds)?",
    "ms": "ms|msecs?|millis(econds)?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "days?",
}
"""How a column's name may end in a unit."""


class Clock(NamedTuple):
    start: Floats
    duration: Floats
    in_seconds: bool
    """Otherwise both are in the log's own unit."""
    is_dated: bool


def read_clock(table: Table, args: argparse.Namespace) -> Clock:
    length = args.end or args.duration
    if args.end:
        start, other = times.instants(table, [args.start, args.end])
        if start.in_seconds != other.in_seconds and not np.isnan(other.values).all():
            raise InputError(f"{args.start} and {args.end}: expected dates in both or in neither")
    else:
        (start,), other = times.instants(table, [args.start]), times.lengths(table, length)
    start_unit = "s" if start.in_seconds else args.time_unit
    other_unit = "s" if other.in_seconds else args.duration_unit or args.time_unit
    if other_unit and not start_unit:
        raise InputError(f"{args.start}: expected --time-unit, as only the durations have a unit")
    if start_unit and not other_unit and not args.end:
        raise InputError(
            f"{length}: expected --duration-unit, such as --duration-unit s, "
            "as the arrivals are dates"
        )
    if not (other.in_seconds or args.duration_unit):
        _refuse_two_units(table, args.start, length, args)
    duration = difference(other.values, start.values) if args.end else other.values
    return Clock(
        start.values * SECONDS.get(start_unit, 1),
        duration * SECONDS.get(other_unit, 1),
        bool(start_unit),
        start.in_seconds,
    )


def _refuse_two_units(table: Table, start: str, length: str, args: argparse.Namespace) -> None:
    """Durations share the unit of the arrivals, but not against what the header says."""
    start_unit, length_unit = (_unit_in_name(table, column) for column in (start, length))
    if length_unit and (shared := args.time_unit or start_unit) not in (None, length_unit):
        remedy = "both in one unit" if args.end else "--time-unit and --duration-unit"
        raise InputError(
            f"{length}: its name says {length_unit}, but {start} is in {shared}; expected {remedy}"
        )


def _unit_in_name(table: Table, column: str) -> str | None:
    name = table.header.names[table.positions[column]]
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    last = "".join(words[-1:])
    return next((unit for unit, spellings in _WORDS.items() if re.fullmatch(spellings, last)), None)


def difference(later: Floats, earlier: Floats) -> Floats:
    """Rounded to the digits that large clock readings really hold, so that ties stay ties."""
    largest = max(np.nanmax(np.abs(each), initial=1e-200) for each in (later, earlier))
    return np.round(later - earlier, math.floor(-math.log10(2 * np.spacing(largest))))
