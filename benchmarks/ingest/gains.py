"""From a channel recording and a template to one slicing problem for each snapshot."""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np

import bilevel
from benchmarks.ingest import UNITS
from benchmarks.ingest.output import compare_command, write_problem
from benchmarks.ingest.recording import Recording, read_recording
from bilevel.errors import InputError, blaming, unknown
from bilevel.files import validate
from bilevel.slicing import SlicingProblem
from bilevel.slicing.file import SlicingFile
from bilevel.variables import Floats

# fmt: off
CQI_EFFICIENCY = {
    "table-1": (0, 0.1523, 0.2344, 0.3770, 0.6016, 0.8770, 1.1758, 1.4766,
                1.9141, 2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547),
    "table-2": (0, 0.1523, 0.3770, 0.8770, 1.4766, 1.9141, 2.4063, 2.7305,
                3.3223, 3.9023, 4.5234, 5.1152, 5.5547, 6.2266, 6.9141, 7.4063),
}
"""In bit/s/Hz, from TS 38.214 Tables 5.2.2.1-2 and 5.2.2.1-3."""
# fmt: on

_NO_SIGNAL_DB = -400.0

_Seats = dict[int, list[tuple[int, float]]]
"""For a slice of the template: its measured users, each with a desired rate."""


def ingest(args: argparse.Namespace, folder: Path) -> list[str]:
    if args.unit not in UNITS[args.quantity]:
        raise InputError(
            f"--unit: expected {' or '.join(UNITS[args.quantity])} for {args.quantity}, "
            f"got {args.unit or 'none'}"
        )
    if args.interval and not args.time:
        raise InputError("--interval: expected --time too")
    template = _template(args.template)
    recording, summary = read_recording(args)
    recording = _side_by_side(recording, args.stretches)
    gains_db, conversion = _gains_db(recording.values, template, args)
    snapshots, users, width = gains_db.shape
    subchannels = len(template.slices[0].users[0].gain_db)
    if recording.is_wideband:
        gains_db = np.broadcast_to(gains_db, (snapshots, users, subchannels))
    else:  # Each sub-channel keeps the template's share of the power.
        total_power_w = template.total_power_w * (width / subchannels)
        template = template.model_copy(update={"total_power_w": total_power_w})
    seats = _seats(recording, template)
    blocks = np.array_split(np.arange(snapshots), min(args.blocks, snapshots))
    if args.train_blocks >= len(blocks):
        raise InputError(f"--train-blocks: expected fewer than the {len(blocks)} blocks")
    for number, block in enumerate(blocks):
        is_test = number >= args.train_blocks
        for snapshot in block:
            label = f"block{number:0{len(str(len(blocks)))}}-{snapshot:0{len(str(snapshots))}}"
            with blaming(args.files[0]):
                file = _cell(f"{args.name}-{label}", template, seats, gains_db[snapshot])
            write_problem(folder / ("" if is_test else "train") / f"{label}.json", file)
            if is_test and snapshot == block[len(block) // 2]:
                write_problem(folder / "blocks" / f"{label}.json", file)
    members = ", ".join(f"{template.slices[at].name} {len(own)}" for at, own in seats.items())
    summary += conversion
    summary.append(
        f"From the template {args.template}: all else, with {gains_db.shape[2]:,} sub-channels "
        f"and {template.total_power_w:.4g} W. Users in slices: {members}"
    )
    if users == 1:
        summary.append("One user contests nothing: give more files, --user, or --stretches N.")
    return [
        *summary,
        f"Wrote {snapshots:,} problems into {args.out}, in {len(blocks)} blocks of time, of which "
        f"{args.train_blocks} are in train/.",
        "Snapshots of one recording are not independent, and intervals over all of them are too "
        "narrow. To compare on the middle snapshot of each test block:",
        f"  {compare_command(args.out / 'blocks')}",
    ]


def _template(source: str) -> SlicingFile:
    problem = bilevel.load(source)
    if not isinstance(problem, SlicingProblem) or not problem.is_standard:
        raise InputError(f"--template: {source}: expected a slicing file or preset")
    return problem.file


def _side_by_side(recording: Recording, stretches: int) -> Recording:
    """Equal stretches of the recording as further users. A remainder at its end is dropped."""
    length = len(recording.values) // stretches
    if not length:
        raise InputError(f"--stretches: expected at most the {len(recording.values)} snapshots")
    return recording._replace(
        values=np.hstack(np.split(recording.values[: length * stretches], stretches)),
        users=recording.users * stretches,
        slices=recording.slices and recording.slices * stretches,
    )


def _gains_db(
    values: Floats, template: SlicingFile, args: argparse.Namespace
) -> tuple[Floats, list[str]]:
    """An SINR becomes the gain that gives it back at the reference power, over the noise."""
    notes = []
    if args.quantity == "cqi":
        efficiencies = CQI_EFFICIENCY[args.unit]
        notes.append(
            f"CQI: {(values % 1 > 0).sum():,} fractional values interpolated; "
            f"{(values < 1).sum():,} below 1, where 0 is no signal (name placeholders by --missing)"
        )
        values = 2 ** np.interp(values, range(len(efficiencies)), efficiencies) - 1
    with np.errstate(divide="ignore"):
        level_db = values if args.unit == "db" else 10 * np.log10(values)
    if args.quantity == "path-loss":
        level_db = -level_db
    elif args.quantity != "gain":
        share_w = template.total_power_w / len(template.slices[0].users[0].gain_db)
        power_w = args.reference_power or np.clip(
            share_w, template.min_power_w, template.max_power_w
        )
        noise_dbw = template.noise_dbm_per_hz - 30 + 10 * np.log10(template.subchannel_bandwidth_hz)
        level_db = level_db + noise_dbw - 10 * np.log10(power_w)
        notes.append(f"The values are taken to hold at {power_w:.4g} W on a sub-channel")
    return np.maximum(level_db, _NO_SIGNAL_DB), notes


def _seats(recording: Recording, template: SlicingFile) -> _Seats:
    """Users join the slice that the table names, or else fill slices in the template's shares."""
    if recording.slices is None:
        places = [at for at, each in enumerate(template.slices) for _ in each.users]
        count = len(recording.users)
        chosen = [places[user * len(places) // count] for user in range(count)]
    else:
        names = [each.name for each in template.slices]
        folded = [name.casefold() for name in names]
        for name in recording.slices:
            if name.casefold() not in folded:
                raise InputError(f"--slice: the template has an {unknown('slice', name, names)}")
        chosen = [folded.index(name.casefold()) for name in recording.slices]
    models = [itertools.cycle(each.users) for each in template.slices]
    seats = defaultdict(list)
    for user, at in enumerate(chosen):
        seats[at].append((user, next(models[at]).desired_rate_mbps))
    return dict(sorted(seats.items()))


def _cell(name: str, template: SlicingFile, seats: _Seats, gains_db: Floats) -> SlicingFile:
    slices = [
        dict(template.slices[at])
        | {
            "users": [
                {"desired_rate_mbps": rate_mbps, "gain_db": gains_db[user].tolist()}
                for user, rate_mbps in own
            ]
        }
        for at, own in seats.items()
    ]
    return validate(SlicingFile, dict(template) | {"name": name, "slices": slices})
