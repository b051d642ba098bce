"""From a channel recording and a template to one slicing problem for each snapshot."""

import argparse
from pathlib import Path

from benchmarks.ingest import stretches
from benchmarks.ingest.account import counted
from benchmarks.ingest.gains import blocks, quantities, template
from benchmarks.ingest.gains.recording import read_recording
from benchmarks.ingest.options import TRAIN_SHARE, UNITS
from benchmarks.ingest.output import command, write_problem
from bilevel.errors import InputError, blaming
from bilevel.seeds import Purpose
from bilevel.slicing import recorded
from bilevel.variables import Floats, Integers

MOST_SNAPSHOTS = 100_000

_FEWEST_BLOCKS_TO_SPLIT = 15
"""That leaves 7 to test on, about the fewest on which a difference can be significant."""
_MANY_TESTS = 100

_Parts = dict[Purpose, range]


def ingest(args: argparse.Namespace, folder: Path) -> list[str]:
    if args.unit not in UNITS[args.quantity]:
        raise InputError(
            f"--unit: expected {' or '.join(UNITS[args.quantity])} for {args.quantity}, "
            f"got {args.unit or 'none'}"
        )
    file = template.load(args.template)
    recording, summary = read_recording(args)
    with blaming(args.files[0]):
        model = template.Template(args.template, file, recording)
        gains_db, notes = quantities.gains_db(
            recording.values, model.file, model.even_power_w, args
        )
        efficiency = model.efficiency(gains_db)
        whole, cutting = blocks.cut(efficiency, recording.seconds, args)
        kept = [blocks.thinned(block, args.per_block) for block in whole]
        if (count := sum(map(len, kept))) > MOST_SNAPSHOTS:
            raise InputError(
                f"expected at most {MOST_SNAPSHOTS:,} snapshots, got {count:,}; "
                "give --interval, or --blocks and --per-block"
            )
        default_share = TRAIN_SHARE * (len(kept) >= _FEWEST_BLOCKS_TO_SPLIT)
        share = default_share if args.train_share is None else args.train_share
        parts = stretches.split(len(kept), share, "blocks of time")
        _write(folder, args.name, model, gains_db, kept, parts)
    return [*summary, *notes, *model.describe(efficiency), *cutting, *_written(args, kept, parts)]


def _write(
    folder: Path,
    name: str,
    model: template.Template,
    gains_db: Floats,
    kept: list[Integers],
    parts: _Parts,
) -> None:
    block_digits, digits = len(str(len(kept) - 1)), len(str(len(gains_db) - 1))
    for purpose, numbers in parts.items():
        for number in numbers:
            mark = {"name": name, "block": number, "purpose": purpose if "train" in parts else None}
            for snapshot in kept[number]:
                label = f"block{number:0{block_digits}}-{snapshot:0{digits}}"
                file = model.cell(gains_db[snapshot], name=f"{name}-{label}", recording=mark)
                write_problem(folder / recorded.file_name(purpose, label), file)


def _written(args: argparse.Namespace, kept: list[Integers], parts: _Parts) -> list[str]:
    counts = {purpose: sum(len(kept[at]) for at in own) for purpose, own in parts.items()}
    shares = "; ".join(
        f"{purpose} {counts[purpose]:,} in {counted(len(own), 'block')}"
        for purpose, own in parts.items()
    )
    lines = [f"Wrote {counted(sum(counts.values()), 'problem')} into {args.out}: {shares}"]
    if "train" not in parts and args.train_share is None:
        lines.append("That is too few blocks to keep some for training, unless --train-share says.")
    if counts["test"] > max(_MANY_TESTS, len(parts["test"])):
        lines.append("Each test snapshot is an instance. For a quicker study, give --per-block N.")
    lines += [
        "To compare on the test blocks:",
        command("benchmarks.compare", "--problems", args.out),
    ]
    if "train" in parts:
        lines += [
            "To learn from the training blocks:",
            command("rl.train policy", "--problem", args.out),
            command("solvers.rules.tune_fixed", "--problem", args.out),
        ]
    return lines
