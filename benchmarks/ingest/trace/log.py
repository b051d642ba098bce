"""Reading request logs into columns of numbers."""

import argparse
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.ingest.account import sift
from benchmarks.ingest.trace.clock import Clock, difference, read_clock
from bilevel.admission.trace import MOST_REQUESTS
from bilevel.errors import InputError, blaming
from bilevel.tables import read_table
from bilevel.variables import Floats, Integers

MOST_CLASSES = 1000


class Log(NamedTuple):
    """Requests in order of arrival, from time zero. `class_index` points into `class_names`."""

    time: Floats
    duration: Floats
    size: Floats
    class_index: Integers
    class_names: list[str]


class _Part(NamedTuple):
    clock: Clock
    size: Floats
    class_index: Integers


def read_logs(args: argparse.Namespace) -> tuple[Log, list[str]]:
    """All the files as one log, and what was understood."""
    if args.end and args.duration_unit:
        raise InputError("--duration-unit: expected --duration; --end is in the --time-unit")
    parts, summary = [], []
    classes: dict[str, int] = {}
    for path in args.files:
        with blaming(path):
            part, account = _read(path, args, classes)
            parts.append(part)
            summary += account
            if part.clock.in_seconds != parts[0].clock.in_seconds:
                raise InputError("expected --time-unit, as some files have dates and some numbers")
            if sum(len(part.size) for part in parts) > MOST_REQUESTS:
                raise InputError(f"expected at most {MOST_REQUESTS:,} requests in all files")
    columns = [(*clock[:2], size, class_index) for clock, size, class_index in parts]
    order = np.argsort(np.concatenate([part.clock.start for part in parts]), kind="stable")
    start, duration, size, class_index = (
        np.concatenate(column)[order] for column in zip(*columns, strict=True)
    )
    usual = _usual_spellings(list(classes), np.bincount(class_index))
    summary += [
        f"The class {spelling!r} counts as {name!r}"
        for spelling, name in zip(classes, usual, strict=True)
        if spelling != name
    ]
    names, merged = np.unique(np.array(usual, object), return_inverse=True)
    log = Log(difference(start, start[:1]), duration, size, merged[class_index], names.tolist())
    return log, summary + _understood(log, start, parts[0].clock, args)


def _usual_spellings(spellings: list[str], counts: Integers) -> list[str]:
    """For each, the commonest of those that differ from it only in letter case or width."""
    folded = [unicodedata.normalize("NFKC", spelling).casefold() for spelling in spellings]
    usual = {folded[at]: spellings[at] for at in np.argsort(counts, kind="stable")}
    return [usual[key] for key in folded]


def _understood(log: Log, start: Floats, clock: Clock, args: argparse.Namespace) -> list[str]:
    length = f"departure {args.end!r}" if args.end else f"duration {args.duration!r}"
    label = f"class {args.label!r}" if args.label else "one class"
    unit = "the log's own unit, taken to be the same for all times and durations"
    first, last = (
        f"{np.datetime64(int(time), 's')} UTC" if clock.is_dated else f"{time:.15g}"
        for time in (start[0], start[-1])
    )
    return [
        f"Columns: arrival {args.start!r}, {length}, size {args.size!r}, {label}",
        f"Units: sizes as in the log; times in {'seconds' if clock.in_seconds else unit}"
        + "; dates with no zone count as UTC" * clock.is_dated,
        f"Arrivals: from {first}, which becomes time 0, to {last}, which becomes "
        f"{log.time[-1]:.9g}; median duration {np.median(log.duration):.6g}",
    ]


def _read(path: Path, args: argparse.Namespace, classes: dict[str, int]) -> tuple[_Part, list[str]]:
    length, labels = args.end or args.duration, [args.label] if args.label else []
    table = read_table(
        path, _one_each([args.start, length, args.size, *labels]), labels, args.spelling
    )
    if not len(table):
        raise InputError("expected rows with values below the header, got none")
    clock, size = read_clock(table, args), table.numbers(args.size)
    kept, account = sift(
        path,
        table,
        {
            f"no {args.start}": np.isnan(clock.start),
            f"no {length}": np.isnan(clock.duration),
            f"no {args.size}": np.isnan(size),
            "an end before its start": clock.duration < 0,
            "a negative size": size < 0,
        },
    )
    codes, names = table.labels(args.label) if labels else (np.zeros(len(table), int), ["all"])
    index_of_code = np.zeros(len(names), int)
    for code in np.flatnonzero(np.bincount(codes[kept])):
        index_of_code[code] = classes.setdefault(_class_name(names[code]), len(classes))
        if len(classes) > MOST_CLASSES:
            raise InputError(f"{args.label}: expected at most {MOST_CLASSES:,} classes, got more")
    clock = clock._replace(start=clock.start[kept], duration=clock.duration[kept])
    return _Part(clock, size[kept], index_of_code[codes[kept]]), account


def _class_name(text: str) -> str:
    """Names go into CSV files, where a spreadsheet must not run them."""
    text = unicodedata.normalize("NFC", text)
    return "'" * text.startswith(("=", "+", "-", "@")) + (" ".join(text.split()) or "(none)")


def _one_each(columns: list[str]) -> list[str]:
    for name in columns:
        if "*" in name or columns.count(name) > 1:
            raise InputError(f"expected a column of its own for each option, got {name!r}")
    return columns
