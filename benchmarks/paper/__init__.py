"""Regenerate the tables and figures of Yu et al. and Wu et al., and test their claims."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cli

_MOST_RUNS = 100


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("paper", __doc__)
    source = arguments.add_mutually_exclusive_group()
    source.add_argument(
        "--full",
        action="store_true",
        help="use the papers' schedules, which take about 90 minutes of CPU (default: shortened)",
    )
    source.add_argument(
        "--redraw",
        type=Path,
        metavar="FOLDER",
        help="run nothing, and draw the report again from the data of a finished run",
    )
    add = arguments.add_argument
    add(
        "--seed",
        type=cli.whole_number(0, cli.MOST_SEED - _MOST_RUNS),
        metavar="N",
        help="draws the test instances, and is the first training seed (default: 0)",
    )
    add(
        "--jobs",
        type=cli.whole_number(1, cli.MOST_COUNT),
        metavar="N",
        help="processes at a time (default: one for each core)",
    )
    add(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="a run finishes what is missing there (default: reports/paper-shortened or "
        "reports/paper-full, or the folder that is redrawn)",
    )
    return cli.run(arguments, lambda args: (_redraw if args.redraw else _run)(args), argv)


def _run(args: argparse.Namespace) -> int:
    from benchmarks.paper import running, schedules, storage
    from benchmarks.results import manifest
    from benchmarks.running.pool import available_cores

    schedule, seed = schedules.FULL if args.full else schedules.SHORTENED, args.seed or 0
    cores = len(available_cores())
    jobs = args.jobs or cores
    origin = manifest.origin(
        args.command_line, list(range(seed, seed + schedule.runs)), cores, jobs
    )
    described = storage.Manifest(kind="paper", format=1, schedule=schedule, **dict(origin))
    name = f"paper-{schedule.name}" + f"-s{seed}" * bool(seed)
    folder = storage.Folder(args.out or Path("reports", name))
    with folder.claimed():
        folder.open_for(described)
        cli.say(f"Running the {schedule.name} schedule in {folder.folder}. The command resumes.")
        try:
            folder.save(running.complete(schedule, seed, folder.folder, jobs))
        except running.LostWorkError as error:
            cli.say(f"error: {error}")
            return cli.TRIAL_FAILED
        from benchmarks.paper import document

        return document.publish(folder, *folder.load())


def _redraw(args: argparse.Namespace) -> int:
    from benchmarks.paper import storage
    from bilevel import InputError

    if args.seed is not None:
        raise InputError("--seed: a redrawn run keeps its own")
    described, data = storage.Folder(args.redraw).load()
    from benchmarks.paper import document

    folder = storage.Folder(args.out or args.redraw)
    with folder.claimed():
        folder.open_for(described)
        folder.save(data)
        return document.publish(folder, described, data)
