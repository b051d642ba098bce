"""Reading channel tables of any shape into one array of snapshots, users and sub-channels."""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.ingest import SECONDS
from benchmarks.ingest.output import sift
from bilevel.errors import InputError, blaming
from bilevel.slicing.file import MOST_SUBCHANNELS, MOST_USERS
from bilevel.tables import Table, read_table, times
from bilevel.variables import Flags, Floats

MOST_SNAPSHOTS = 100_000
HIGHEST_CQI = 15

_LARGEST_DB = 300
_KEYS = ["snapshot", "user", "subchannel"]


class Recording(NamedTuple):
    values: Floats
    """In the table's unit, shape (snapshots, users, sub-channels). Wideband has one column."""
    users: list[str]
    slices: list[str] | None
    """Of each user, where the table says."""
    is_wideband: bool


def read_recording(args: argparse.Namespace) -> tuple[Recording, list[str]]:
    """The snapshots that have every value, and what was understood."""
    parts, summary = [], []
    for path in args.files:
        with blaming(path):
            part, account = _read(path, args)
        parts.append(part)
        summary += account
    with blaming(", ".join(map(str, args.files[:3])) + ", …" * (len(args.files) > 3)):
        recording, account = _assemble(pd.concat(parts, ignore_index=True), args)
    return recording, summary + account


def _read(path: Path, args: argparse.Namespace) -> tuple[pd.DataFrame, list[str]]:
    """One row for each value, also for a missing one, since that must not shift the later ones."""
    labels = {key: name for key in ("user", "subchannel", "slice") if (name := getattr(args, key))}
    others = [*labels.values(), *filter(None, [args.time])]
    table = read_table(path, [*args.value, *others], labels.values(), args.spelling)
    taken = {at for name in others for at in table.header.matches(name)}
    columns = [name for name in table.cells if not taken & {*table.header.matches(name)}]
    if not columns:
        raise InputError("--value: expected a column that no other option names")
    values = np.column_stack([_values(table, name, args) for name in columns])
    keys: dict[str, object] = {"user": str(path), "subchannel": "", "row": table.cells.index}
    faults: dict[str, Flags] = {}
    for key, name in labels.items():
        codes, texts = table.labels(name)
        keys[key] = cells = np.array(texts, object)[codes]
        faults[f"no {name}"] = cells == ""
    if args.time:
        keys["snapshot"] = snapshot = _snapshots(table, args)
        faults[f"no {args.time}"] = np.isnan(snapshot)
    _, account = sift(
        path, table, faults | {"a missing value": np.isnan(np.fmax.reduce(values, axis=1))}
    )
    if args.rows == "users" and not args.user:
        keys["user"] = [f"{path}, row {row}" for row in table.cells.index]
    placed = np.flatnonzero(~np.any([np.zeros(len(table), bool), *faults.values()], axis=0))
    long = pd.DataFrame(keys).iloc[placed.repeat(len(columns))]
    long = long.assign(value=values[placed].ravel(), file=str(path))
    if len(columns) > 1:
        key = args.wide.removesuffix("s")
        if getattr(args, key):
            raise InputError(f"expected --{key} or several value columns as {args.wide}, not both")
        if key == "subchannel" and len(table) > 1 and not (args.user or args.time or args.rows):
            raise InputError(
                "the rows are ambiguous; expected --user, --time or --rows users|snapshots"
            )
        long[key] = np.tile(np.array(columns, object), len(placed))
    shown = ", ".join(map(repr, columns[:3])) + f" … {len(columns):,} in all" * (len(columns) > 3)
    named = "".join(
        f", {key} {name!r}" for key, name in (labels | {"time": args.time}).items() if name
    )
    return long, [*account, f"  Columns: {args.quantity} ({args.unit}) {shown}{named}"]


def _values(table: Table, column: str, args: argparse.Namespace) -> Floats:
    values = table.numbers(column)
    if args.quantity == "cqi":
        low, high, expected = 0.0, HIGHEST_CQI, f"a CQI from 0 to {HIGHEST_CQI}"
    elif args.unit == "db":
        low = 0 if args.quantity == "path-loss" else -_LARGEST_DB
        high = 0 if args.quantity == "gain" else _LARGEST_DB
        expected = f"a {args.quantity} from {low} to {high} dB"
    else:
        low = 1 if args.quantity == "path-loss" else 0
        high = 1 if args.quantity == "gain" else 10 ** (_LARGEST_DB // 10)
        expected = f"a linear {args.quantity} from {low} to {high:g}"
    table.require(~((values < low) | (values > high)), column, expected)
    return values


def _snapshots(table: Table, args: argparse.Namespace) -> Floats:
    """For each row, a number that rises with time and that the rows of a snapshot share."""
    (time,) = times.instants(table, [args.time])
    if args.interval is None:
        return time.values
    if not (time.in_seconds or args.time_unit):
        raise InputError(f"{args.time}: expected --time-unit, as --interval is in seconds")
    seconds = time.values * (1 if time.in_seconds else SECONDS[args.time_unit])
    intervals = seconds / args.interval
    return np.floor(intervals + 4 * np.spacing(np.abs(intervals)))


def _assemble(long: pd.DataFrame, args: argparse.Namespace) -> tuple[Recording, list[str]]:
    if not args.time:
        long["snapshot"] = long.groupby(_KEYS[1:], sort=False).cumcount()
    users = list(long["user"].unique())
    subchannels = sorted(long["subchannel"].unique(), key=_natural)
    for what, count, most in [
        ("users", len(users) * args.stretches, MOST_USERS),
        ("sub-channels", len(subchannels), MOST_SUBCHANNELS),
    ]:
        if count > most:
            raise InputError(f"expected at most {most:,} {what}, got {count:,}")
    present = long.dropna(subset="value")
    if args.interval is None and len(again := present[present.duplicated(_KEYS)]):
        raise InputError(
            f"row {again['row'].iloc[0]} of {again['file'].iloc[0]}: a second value for one user, "
            "sub-channel and time; name their columns by --user and --subchannel, "
            "average by --interval, or leave out --time"
        )
    cells = present.groupby(_KEYS)["value"].mean()
    counts = cells.groupby("snapshot").size()
    whole = counts.index[counts == len(users) * len(subchannels)]
    if whole.empty:
        raise InputError(
            f"expected a snapshot with a value for each of {len(users):,} users on "
            f"{len(subchannels):,} sub-channels, got at most {counts.max():,} values; "
            "if the users were measured at different times, give --interval or leave out --time"
        )
    if len(whole) // args.stretches > MOST_SNAPSHOTS:
        raise InputError(
            f"expected at most {MOST_SNAPSHOTS:,} snapshots, got {len(whole):,}; give --interval"
        )
    grid = pd.MultiIndex.from_product([whole, users, subchannels])
    values = cells.reindex(grid).to_numpy().reshape(grid.levshape)
    recording = Recording(values, users, _slices(long) if args.slice else None, subchannels == [""])
    width = "wideband" if recording.is_wideband else f"{len(subchannels):,} sub-channels"
    return recording, [
        f"Recording: {len(users):,} user{'s' * (len(users) > 1)}, {width}, "
        f"{len(whole):,} snapshots; "
        f"{long['snapshot'].nunique() - len(whole):,} more skipped for a missing value"
    ]


def _natural(label: str) -> list[tuple[int, str]]:
    """Sorts prb2 before prb10."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"(\d{1,18})|(\D+)", label)]


def _slices(long: pd.DataFrame) -> list[str]:
    pairs = long[~long.assign(slice=long["slice"].str.casefold()).duplicated(["user", "slice"])]
    if len(moved := pairs[pairs.duplicated("user")]):
        row, user, name = moved[["row", "user", "slice"]].iloc[0]
        raise InputError(f"row {row}: expected one slice for the user {user!r}, got also {name!r}")
    return list(pairs["slice"])
