"""Reading request logs into columns of numbers."""

import argparse
import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.ingest import SECONDS
from benchmarks.ingest.output import sift
from bilevel.admission.trace import MOST_REQUESTS
from bilevel.errors import InputError, blaming
from bilevel.tables import Table, read_table, times
from bilevel.variables import Floats, Integers

MOST_CLASSES = 1000

_OWN_UNIT = "the log's own unit, taken to be the same for all times and durations"


class Log(NamedTuple):
    """Requests in order of arrival, from time zero. `class_index` points into `class_names`."""

    time: Floats
    duration: Floats
    size: Floats
    class_index: Integers
    class_names: list[str]


def read_logs(args: argparse.Namespace) -> tuple[Log, list[str]]:
    """All the files as one log, and what was understood."""
    parts, summary, units = [], [], set()
    classes: dict[str, int] = {}
    for path in args.files:
        with blaming(path):
            columns, unit, account = _read(path, args, classes)
            parts.append(columns)
            units.add(unit)
            summary += account
            if len(units) > 1:
                raise InputError("expected --time-unit, as some files have dates and some numbers")
            if sum(len(part[0]) for part in parts) > MOST_REQUESTS:
                raise InputError(f"expected at most {MOST_REQUESTS:,} requests in all files")
    order = np.argsort(np.concatenate([part[0] for part in parts]), kind="stable")
    start, duration, size, class_index = (
        np.concatenate(column)[order] for column in zip(*parts, strict=True)
    )
    length = f"departure {args.end!r}" if args.end else f"duration {args.duration!r}"
    summary += [
        f"Columns: arrival {args.start!r}, {length}, size {args.size!r}, "
        + (f"class {args.label!r}" if args.label else "one class"),
        f"Units: sizes as in the log; times in {units.pop()}; the first arrival is time 0",
    ]
    return Log(_difference(start, start[:1]), duration, size, class_index, list(classes)), summary


def _read(
    path: Path, args: argparse.Namespace, classes: dict[str, int]
) -> tuple[tuple[Floats, Floats, Floats, Integers], str, list[str]]:
    length, labels = args.end or args.duration, [args.label] if args.label else []
    table = read_table(path, [args.start, length, args.size, *labels], labels, args.spelling)
    if not len(table):
        raise InputError("expected rows with values below the header, got none")
    start, duration, unit = _times(table, args)
    size = table.numbers(args.size)
    kept, account = sift(
        path,
        table,
        {
            f"no {args.start}": np.isnan(start),
            f"no {length}": np.isnan(duration),
            f"no {args.size}": np.isnan(size),
            "an end before its start": duration < 0,
            "a negative size": size < 0,
        },
    )
    codes, names = table.labels(args.label) if labels else (np.zeros(len(table), int), ["all"])
    index_of_code = np.zeros(len(names), int)
    for code in np.flatnonzero(np.bincount(codes[kept])):
        index_of_code[code] = classes.setdefault(_class_name(names[code]), len(classes))
        if len(classes) > MOST_CLASSES:
            raise InputError(f"{args.label}: expected at most {MOST_CLASSES:,} classes, got more")
    return (start[kept], duration[kept], size[kept], index_of_code[codes[kept]]), unit, account


def _class_name(text: str) -> str:
    """Names go into CSV files, where a spreadsheet must not run them."""
    text = unicodedata.normalize("NFC", text)
    return "'" * text.startswith(("=", "+", "-", "@")) + (" ".join(text.split()) or "(none)")


def _times(table: Table, args: argparse.Namespace) -> tuple[Floats, Floats, str]:
    """Arrivals, durations and their unit."""
    if args.end:
        start, other = times.instants(table, [args.start, args.end])
    else:
        (start,), other = times.instants(table, [args.start]), times.lengths(table, args.duration)
    if args.end and start.in_seconds != other.in_seconds and not np.isnan(other.values).all():
        raise InputError(f"{args.start} and {args.end}: expected dates in both or in neither")
    other_unit = args.time_unit if args.end else args.duration_unit or args.time_unit
    start_s = 1.0 if start.in_seconds else SECONDS.get(args.time_unit)
    other_s = 1.0 if other.in_seconds else SECONDS.get(other_unit)
    if start_s is None and other_s is not None:
        raise InputError(f"{args.start}: expected --time-unit, as only the durations have a unit")
    if start_s is not None and other_s is None and not args.end:
        raise InputError(
            f"{args.duration}: expected --duration-unit, such as --duration-unit s, "
            "as the arrivals are dates"
        )
    duration = _difference(other.values, start.values) if args.end else other.values
    unit = _OWN_UNIT if start_s is None else "seconds"
    if start.in_seconds:
        unit += ", from dates (those with no zone count as UTC)"
    return start.values * (start_s or 1), duration * (other_s or 1), unit


def _difference(later: Floats, earlier: Floats) -> Floats:
    """Rounded to the digits that large clock readings really hold, so that ties stay ties."""
    largest = max(np.nanmax(np.abs(each), initial=1e-200) for each in (later, earlier))
    return np.round(later - earlier, math.floor(-math.log10(2 * np.spacing(largest))))
