"""Channel tables of any shape as one array of snapshots, users and sub-channels."""

import argparse
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.ingest.account import counted, listed
from benchmarks.ingest.gains.entries import Entries, read_entries
from bilevel.errors import InputError, blaming
from bilevel.slicing.file import refuse_too_large
from bilevel.tables.header import plain
from bilevel.variables import Floats, Integers

_MOST_FILES_DESCRIBED = 10


class Recording(NamedTuple):
    values: Floats
    """In the table's unit, shape (snapshots, users, sub-channels). Wideband has one column."""
    seconds: Floats | None
    """Of each snapshot since the first, where the times have a unit."""
    users: list[str]
    slices: list[str] | None
    """Of each user, where the table says."""
    is_wideband: bool


def read_recording(args: argparse.Namespace) -> tuple[Recording, list[str]]:
    """The snapshots that have every value, and what was understood."""
    if not args.user and args.wide != "users":
        with blaming("one user for each file"):
            refuse_too_large(len(args.files), 1)
    parts, summary = [], []
    have_own_names = len({path.name for path in args.files}) == len(args.files)
    for path in args.files:
        with blaming(path):
            part, account = read_entries(path, path.name if have_own_names else str(path), args)
        parts.append(part)
        summary += account if len(parts) <= _MOST_FILES_DESCRIBED else [f"{path}:{account[1]}"]
    with blaming(", ".join(map(str, args.files[:3])) + ", …" * (len(args.files) > 3)):
        recording, account = _assemble(parts, args)
    return _side_by_side(recording, args.stretches), summary + account


def _assemble(parts: list[Entries], args: argparse.Namespace) -> tuple[Recording, list[str]]:
    are_named = bool(args.user) or args.wide == "users"
    user, users = _merged(parts, "user", by_name=are_named)
    subchannel, subchannels = _merged(parts, "subchannel", by_name=True)
    refuse_too_large(len(users) * args.stretches, len(subchannels))
    link, links = user * len(subchannels) + subchannel, len(users) * len(subchannels)
    snapshot, seconds = _snapshots(parts, link, args)
    values = np.concatenate([part.values.ravel() for part in parts])
    present = np.flatnonzero(~np.isnan(values))
    cell = (snapshot * links + link)[present]
    if args.interval is None and (again := pd.Index(cell).duplicated()).any():
        raise InputError(
            f"{_where(parts, present[again.argmax()])}: a second value for one user, "
            "sub-channel and time; name their columns by --user and --subchannel, "
            "average by --interval, or leave out --time"
        )
    cells, place = np.unique(cell, return_inverse=True)
    means = np.bincount(place, values[present]) / np.bincount(place)
    counts = np.bincount(cells // links, minlength=snapshot.max() + 1)
    if not (whole := counts == links).any():
        fullest = cells[cells // links == counts.argmax()] % links
        raise _none_whole(fullest, users, subchannels, args)
    recording = Recording(
        means[whole[cells // links]].reshape(-1, len(users), len(subchannels)),
        None if seconds is None else seconds[whole] - seconds[whole][0],
        users,
        _slices(parts, user, users) if args.slice else None,
        subchannels == [""],
    )
    width = f"{counted(len(subchannels), 'sub-channel')} ({listed(subchannels)})"
    span = "" if recording.seconds is None else f" over {recording.seconds[-1]:.6g} s"
    return recording, [
        f"Recording: {counted(len(users), 'user')}, "
        f"{'wideband' if recording.is_wideband else width}, "
        f"{counted(whole.sum(), 'snapshot')}{span}; "
        f"{(~whole).sum():,} more skipped for a missing value"
    ]


def _none_whole(
    links: Integers, users: list[str], subchannels: list[str], args: argparse.Namespace
) -> InputError:
    """`links` are those that have a value in the fullest snapshot."""
    user, subchannel = divmod(np.setdiff1d(np.arange(len(links) + 1), links)[0], len(subchannels))
    return InputError(
        f"expected a snapshot with a value for each of {counted(len(users), 'user')} on "
        f"{counted(len(subchannels), 'sub-channel')}; the fullest has {len(links):,}, and lacks "
        + " on ".join(map(repr, filter(None, [users[user], subchannels[subchannel]])))
        + "; if the users were measured at different times, give --interval or leave out --time"
        * bool(args.time)
    )


def _merged(parts: list[Entries], key: str, by_name: bool) -> tuple[Integers, list[str]]:
    """Each value's code over all files. Ordered by name, no order of rows or columns matters."""
    names = list(dict.fromkeys(name for part in parts for name in part.labels[key].names))
    if by_name:
        numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
        order = dict(zip(names, map(_natural, names) if numbers.hasnans else numbers, strict=True))
        names.sort(key=order.__getitem__)
    code_of = {name: code for code, name in enumerate(names)}
    codes = []
    for part in parts:
        own = np.array([code_of[name] for name in part.labels[key].names])
        codes.append(np.broadcast_to(own[part.labels[key].codes], part.values.shape).ravel())
    return np.concatenate(codes), names


def _natural(label: str) -> list[tuple[int, str]]:
    """Sorts prb2 before prb10."""
    pieces = re.findall(r"(\d{1,18})|(\D+)", label)
    return [(int(digits or -1), plain(rest)) for digits, rest in pieces]


def _snapshots(
    parts: list[Entries], link: Integers, args: argparse.Namespace
) -> tuple[Integers, Floats | None]:
    """Each value's snapshot, counted in order of time, and each snapshot's time in seconds."""
    clocks = [part.time for part in parts if part.time]
    in_seconds = {clock.in_seconds for clock in clocks}
    if in_seconds != {True} and (args.interval or args.block_seconds or len(in_seconds) > 1):
        raise InputError(
            "expected --time, and --time-unit for times that are numbers, since "
            + ("some files have dates" if len(in_seconds) > 1 else "an option is in seconds")
        )
    if not clocks:
        return pd.Series(link).groupby(link).cumcount().to_numpy(), None
    time = np.concatenate([clock.values for clock in clocks])
    if args.interval:
        intervals = time / args.interval
        time = np.floor(intervals + 4 * np.spacing(np.abs(intervals))) * args.interval
    instants, of_row = np.unique(time, return_inverse=True)
    widths = np.concatenate([np.full(len(part.rows), part.values.shape[1]) for part in parts])
    return of_row.repeat(widths), instants if in_seconds == {True} else None


def _where(parts: list[Entries], entry: int) -> str:
    for part in parts:
        if entry < part.values.size:
            break
        entry -= part.values.size
    return f"row {part.rows[entry // part.values.shape[1]]} of {part.path}"


def _slices(parts: list[Entries], user: Integers, users: list[str]) -> list[str]:
    codes, names = _merged(parts, "slice", by_name=False)
    folded = pd.factorize(np.array([name.casefold() for name in names], object))[0][codes]
    firsts = np.unique(user, return_index=True)[1]
    if (moved := folded != folded[firsts][user]).any():
        at = int(moved.argmax())
        raise InputError(
            f"{_where(parts, at)}: expected one slice for the user {users[user[at]]!r}, "
            f"got also {names[codes[at]]!r}"
        )
    return [names[code] for code in codes[firsts]]


def _side_by_side(recording: Recording, stretches: int) -> Recording:
    """Equal stretches of the recording as further users. A remainder at its end is dropped."""
    if stretches == 1:
        return recording
    if not (length := len(recording.values) // stretches):
        raise InputError(f"--stretches: expected at most the {len(recording.values)} snapshots")
    return recording._replace(
        values=np.hstack(np.split(recording.values[: length * stretches], stretches)),
        seconds=None if recording.seconds is None else recording.seconds[:length],
        users=[f"{user} #{part + 1}" for part in range(stretches) for user in recording.users],
        slices=recording.slices and recording.slices * stretches,
    )
