"""From a request log to a trace, its stretches, and a scenario fitted to the first of them."""

import argparse
import itertools
from pathlib import Path

import numpy as np

from benchmarks.ingest import stretches
from benchmarks.ingest.account import counted
from benchmarks.ingest.options import TRAIN_SHARE
from benchmarks.ingest.output import command, write_problem
from benchmarks.ingest.trace import fit
from benchmarks.ingest.trace.log import Log, read_logs
from bilevel.admission import trace_csv
from bilevel.admission.file import FORMAT, AdmissionFile
from bilevel.admission.trace import NO_PARENT, Trace
from bilevel.errors import InputError, blaming
from bilevel.files import validate
from bilevel.seeds import Purpose

_FEWEST_IN_A_TEST = 25

_Stretches = dict[Purpose, dict[str, range]]
"""For each purpose, its files and their rows."""


def ingest(args: argparse.Namespace, folder: Path) -> list[str]:
    log, summary = read_logs(args)
    with blaming(args.files[0]):
        parts = _stretches(len(log.time), args)
        offered = fit.offered(log, range(len(log.time)))
        if offered == 0:
            raise InputError("expected a request whose size and duration are both above 0")
        trained = len(parts["train"]["train.csv"] if "train" in parts else log.time)
        document = {
            "kind": "admission",
            "format": FORMAT,
            "name": args.name,
            "capacity": args.capacity or offered / args.load,
            "switch_rate": 1.0,  # No class is elastic, so it has no effect.
            "durations_known": args.durations_known,
            "classes": fit.classes(log, trained, fit.prices_of(args.price, log.class_names)),
            "traces": {purpose: list(files) for purpose, files in parts.items()},
        }
        file = validate(AdmissionFile, document)
    write_problem(folder / "problem.json", file)
    _write_traces(folder, log, {name: ids for own in parts.values() for name, ids in own.items()})
    return [
        *summary,
        *_scenario(log, file, offered),
        *_parted(log, parts, file.capacity),
        f"Wrote problem.json, trace.csv and the stretches into {args.out}. To replay the tests:",
        command("benchmarks.compare", "--problems", args.out / "problem.json"),
    ]


def _stretches(count: int, args: argparse.Namespace) -> _Stretches:
    share = TRAIN_SHARE if args.train_share is None else args.train_share
    parts = stretches.split(count, share, "requests")
    test = parts.pop("test")
    tests = max(1, min(args.test_traces, len(test) // _FEWEST_IN_A_TEST))
    edges = itertools.pairwise(np.linspace(test.start, count, tests + 1).round().astype(int))
    return {purpose: {f"{purpose}.csv": ids} for purpose, ids in parts.items()} | {
        "test": {f"test-{number}.csv": range(*ends) for number, ends in enumerate(edges, start=1)}
    }


def _scenario(log: Log, file: AdmissionFile, offered: float) -> list[str]:
    return [
        f"Link: capacity {file.capacity:.6g}, which is too small for "
        f"{counted((log.size > file.capacity).sum(), 'request')}; "
        f"load {offered / file.capacity:.3g} over the log",
        "Durations: " + ("known on arrival" if file.durations_known else "hidden from policies"),
        *(
            f"Class {each.name!r}: {counted(count, 'request')}, price {each.price:g}; fitted size "
            f"{each.levels[0]:.6g}, duration {1 / each.service_rate:.6g}, "
            f"arrival rate {each.arrival_rate:.6g}"
            for each, count in zip(file.classes, np.bincount(log.class_index), strict=True)
        ),
    ]


def _parted(log: Log, parts: _Stretches, capacity: float) -> list[str]:
    tests = parts["test"].values()
    loads = [fit.offered(log, ids) / capacity for ids in tests]
    sizes = (f"{purpose} {sum(map(len, own.values())):,}" for purpose, own in parts.items())
    lines = [
        f"Requests, in order of time: {', '.join(sizes)}. Intervals count the test's "
        f"{counted(len(tests), 'block')} of time, at loads {min(loads):.3g} to {max(loads):.3g}"
    ]
    if idle := [peak for ids in tests if (peak := fit.peak(log, ids)) <= capacity]:
        lines.append(
            f"In {len(idle)} of them every request fits, so there is nothing to decide. "
            f"A --capacity below {min(idle):.6g} contests them all."
        )
    if "train" not in parts:
        lines.append("With no training stretch, the fit that rules use has seen the tests.")
    return lines


def _write_traces(folder: Path, log: Log, files: dict[str, range]) -> None:
    """Spelling out the numbers is the slow part, so each line is made once for both its files."""
    order = np.arange(len(log.time))
    no_parents = np.full(len(order), NO_PARENT)
    rows = Trace(order, log.time, log.class_index, log.size, log.duration, no_parents).rows
    with (folder / "trace.csv").open("wb") as whole:
        whole.write(trace_csv.HEADER)
        for name, ids in files.items():
            with (folder / name).open("wb") as part:
                part.write(trace_csv.HEADER)
                for lines in trace_csv.encode(rows, log.class_names, ids):
                    whole.write(lines)
                    part.write(lines)
