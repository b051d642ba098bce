"""From a request log to a trace, its stretches, and a scenario fitted to the first of them."""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.ingest.log import Log, read_logs
from benchmarks.ingest.output import compare_command, write_problem
from bilevel.admission import trace_csv
from bilevel.admission.file import FORMAT, AdmissionFile
from bilevel.admission.trace import NO_PARENT, Trace
from bilevel.errors import InputError, blaming, unknown
from bilevel.files import validate
from bilevel.seeds import Purpose
from bilevel.variables import Floats

_TRAIN_SHARE, _VALIDATION_SHARE = 0.5, 0.1
_FEWEST_REQUESTS = 3
_FEWEST_IN_A_TEST = 25


def ingest(args: argparse.Namespace, folder: Path) -> list[str]:
    log, summary = read_logs(args)
    with blaming(args.files[0]):
        stretches = _stretches(len(log.time), args.test_traces)
        offered = _offered(log, range(len(log.time)))
        if offered == 0:
            raise InputError("expected a request whose size and duration are both above 0")
        capacity = args.capacity or offered / args.load
        prices = _prices(args.price, log.class_names)
        document = {
            "kind": "admission",
            "format": FORMAT,
            "name": args.name,
            "capacity": capacity,
            "switch_rate": 1.0,  # No class is elastic, so it has no effect.
            "durations_known": args.durations_known,
            "classes": _fit(log, stretches["train"]["train.csv"].stop, prices),
            "traces": {purpose: list(files) for purpose, files in stretches.items()},
        }
        file = validate(AdmissionFile, document)
    write_problem(folder / "problem.json", file)
    _write_traces(
        folder, log, {name: ids for own in stretches.values() for name, ids in own.items()}
    )
    counts = np.bincount(log.class_index)
    loads = [_offered(log, ids) / capacity for ids in stretches["test"].values()]
    return [
        *summary,
        f"Link: capacity {capacity:.6g}, which {(log.size > capacity).sum():,} requests exceed; "
        f"load {offered / capacity:.3g} over the log, and {min(loads):.3g} to {max(loads):.3g} "
        "in the test stretches",
        "Durations: " + ("known on arrival" if args.durations_known else "hidden from policies"),
        *(
            f"Class {each.name!r}: {count:,} requests, price {each.price:g}; fitted size "
            f"{each.levels[0]:.6g}, duration {1 / each.service_rate:.6g}, "
            f"arrival rate {each.arrival_rate:.6g}"
            for each, count in zip(file.classes, counts, strict=True)
        ),
        "Stretches, in order of time: "
        + "; ".join(
            f"{purpose} {sum(map(len, own.values())):,} requests in {len(own)}"
            for purpose, own in stretches.items()
        ),
        f"Wrote problem.json, trace.csv and the stretches into {args.out}. To replay the tests:",
        f"  {compare_command(args.out / 'problem.json')}",
    ]


def _offered(log: Log, ids: range) -> float:
    """Mean bandwidth if all these were admitted, from their first arrival to the last departure."""
    time, duration, size = (column[ids.start : ids.stop] for column in log[:3])
    work = float(size @ duration)
    return work and work / float((time - time[0] + duration).max())


def _stretches(count: int, most_tests: int) -> dict[Purpose, dict[str, range]]:
    """For each purpose, its files and their rows."""
    if count < _FEWEST_REQUESTS:
        raise InputError(
            f"expected at least {_FEWEST_REQUESTS} requests, to train, validate and test on, "
            f"got {count}"
        )
    trained = int(count * _TRAIN_SHARE)
    validated = trained + math.ceil(count * _VALIDATION_SHARE)
    tests = max(1, min(most_tests, (count - validated) // _FEWEST_IN_A_TEST))
    edges = np.linspace(validated, count, tests + 1).round().astype(int)
    return {
        "train": {"train.csv": range(trained)},
        "validation": {"validation.csv": range(trained, validated)},
        "test": {
            f"test-{number}.csv": range(*ends)
            for number, ends in enumerate(itertools.pairwise(edges), start=1)
        },
    }


def _prices(given: list[str], names: list[str]) -> list[float]:
    prices = dict.fromkeys(names, 1.0)
    for entry in given:
        name, _, number = entry.rpartition("=")
        try:
            price = float(number)
        except ValueError:
            raise InputError(f"--price: expected CLASS=PRICE, got {entry!r}") from None
        if name not in prices:
            raise InputError(f"--price: {unknown('class', name, names)}")
        prices[name] = price
    return list(prices.values())


def _fit(log: Log, trained: int, prices: list[float]) -> list[dict[str, Any]]:
    """Static classes with the means of the training stretch, so that no test request leaks in.

    A class that is not seen there gets the means of all classes, and the rate of one arrival.
    """
    class_index, size, duration = log.class_index[:trained], log.size, log.duration
    counts = np.bincount(class_index, minlength=len(prices))

    def means(values: Floats) -> list[float]:
        sums = np.bincount(class_index, values[:trained], minlength=len(prices))
        overall = sums.sum() / trained or 1.0
        return np.where(sums > 0, sums / np.maximum(counts, 1), overall).tolist()

    span = float(log.time[trained]) or float(duration[:trained].max()) or 1.0
    return [
        {
            "name": name,
            "levels": [level],
            "probabilities": [1.0],
            "arrival_rate": max(count, 1) / span,
            "service_rate": 1 / stay,
            "price": price,
        }
        for name, count, level, stay, price in zip(
            log.class_names, counts.tolist(), means(size), means(duration), prices, strict=True
        )
    ]


def _write_traces(folder: Path, log: Log, stretches: dict[str, range]) -> None:
    """Spelling out the numbers is the slow part, so each line is made once for both its files."""
    order = np.arange(len(log.time))
    no_parents = np.full(len(order), NO_PARENT)
    rows = Trace(order, log.time, log.class_index, log.size, log.duration, no_parents).rows
    with (folder / "trace.csv").open("wb") as whole:
        whole.write(trace_csv.HEADER)
        for name, ids in stretches.items():
            with (folder / name).open("wb") as part:
                part.write(trace_csv.HEADER)
                for lines in trace_csv.encode(rows, log.class_names, ids):
                    whole.write(lines)
                    part.write(lines)
