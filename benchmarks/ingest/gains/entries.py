"""One channel table, long or wide, as a list of values with their times, users and sub-channels."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.ingest.account import listed, sift
from benchmarks.ingest.gains.quantities import plausible_values
from benchmarks.ingest.options import SECONDS
from bilevel.errors import InputError
from bilevel.slicing.file import refuse_too_large
from bilevel.tables import Table, read_header, read_table, times
from bilevel.variables import Flags, Floats, Integers


class Labels(NamedTuple):
    codes: Integers
    """They point into `names`, and broadcast to the shape of the values."""
    names: list[str]


class Entries(NamedTuple):
    path: Path
    rows: Integers
    values: Floats
    """By row and value column. A missing one is NaN, and stays so as not to shift later ones."""
    time: times.Times | None
    labels: dict[str, Labels]
    """For "user", "subchannel" and "slice"."""


def read_entries(path: Path, title: str, args: argparse.Namespace) -> tuple[Entries, list[str]]:
    """The rows that can be placed, and what was understood. `title` names a user with no label."""
    named = {key: name for key in ("user", "subchannel", "slice") if (name := getattr(args, key))}
    others = named | ({"time": args.time} if args.time else {})
    wanted = [*args.value, *others.values()]
    columns = _value_columns(path, wanted, args)
    table = read_table(path, wanted, named.values(), args.spelling)
    values = np.column_stack([plausible_values(table, name, args) for name in columns])
    time = _time(table, args) if args.time else None
    faults: dict[str, Flags] = {f"no {args.time}": np.isnan(time.values)} if time else {}
    labels = {key: Labels(*table.labels(name)) for key, name in named.items()}
    for key, (codes, names) in labels.items():
        faults[f"no {named[key]}"] = (np.array(names, object) == "")[codes]
    is_empty = np.asarray(np.isnan(values).all(axis=1))
    _, account = sift(path, table, faults | {"a missing value": is_empty})
    placed = ~np.any([np.zeros(len(table), bool), *faults.values()], axis=0)
    rows = table.cells.index[placed].to_numpy()
    labels = {key: _of_rows(own, placed) for key, own in labels.items()}
    entries = Entries(
        path,
        rows,
        values[placed],
        time and time._replace(values=time.values[placed]),
        _implied(title, rows, columns, args) | labels,
    )
    roles = "".join(f"; {key} {name!r}" for key, name in others.items())
    return entries, [*account, f"  Columns: {args.quantity} ({args.unit}) {listed(columns)}{roles}"]


def _value_columns(path: Path, wanted: list[str], args: argparse.Namespace) -> list[str]:
    """From the header alone, so that too many are refused before any row is read."""
    header = read_header(path, wanted, args.spelling)
    taken = {at for name in wanted[len(args.value) :] for at in header.positions(name).values()}
    found = {at: name for each in args.value for name, at in header.positions(each).items()}
    columns = [name for at, name in found.items() if at not in taken]
    if not columns:
        raise InputError("--value: expected a column that no other option names")
    key = args.wide.removesuffix("s")
    if len(columns) > 1 and getattr(args, key):
        raise InputError(f"expected --{key} or several value columns as {args.wide}, not both")
    refuse_too_large(**{"users": 1, "subchannels": 1, args.wide: len(columns)})
    return columns


def _time(table: Table, args: argparse.Namespace) -> times.Times:
    # A placeholder for a value, such as 0, may well be a time.
    table = replace(table, spelling=table.spelling._replace(missing=()))
    (time,) = times.instants(table, [args.time])
    if args.time_unit and not time.in_seconds:
        return times.Times(time.values * SECONDS[args.time_unit], True)
    return time


def _of_rows(labels: Labels, placed: Flags) -> Labels:
    present, codes = np.unique(labels.codes[placed], return_inverse=True)
    return Labels(codes[:, np.newaxis], [labels.names[code] for code in present])


def _implied(
    title: str, rows: Integers, columns: list[str], args: argparse.Namespace
) -> dict[str, Labels]:
    """What the file, the row and the column stand for, where no column of labels says."""
    alike = np.zeros((1, 1), int)
    labels = {key: Labels(alike, [""]) for key in ("subchannel", "slice")}
    labels["user"] = Labels(alike, [title])
    if args.rows == "users" and not args.user:
        names = [f"{title}, row {row}" for row in rows]
        labels["user"] = Labels(np.arange(len(rows))[:, np.newaxis], names)
    if len(columns) > 1:
        if (
            args.wide == "subchannels"
            and len(rows) > 1
            and not (args.user or args.time or args.rows)
        ):
            raise InputError(
                "the rows are ambiguous; expected --user, --time or --rows users|snapshots"
            )
        labels[args.wide.removesuffix("s")] = Labels(np.arange(len(columns))[np.newaxis], columns)
    return labels
