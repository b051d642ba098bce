"""Turn a measured table into problem files: channel gains for slicing, or a request log."""

import argparse
import importlib
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks import cli

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
UNITS = {
    "gain": ("db", "linear"),
    "path-loss": ("db", "linear"),
    "sinr": ("db", "linear"),
    "cqi": ("table-1", "table-2"),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("ingest", __doc__)
    kinds = arguments.add_subparsers(dest="kind", required=True)
    for kind, add_options, summary in [
        ("gains", _add_gains, "a table of gain, path loss, SINR or CQI becomes slicing problems"),
        ("trace", _add_trace, "a request log becomes a trace and a fitted admission scenario"),
    ]:
        own = kinds.add_parser(kind, help=summary, description=summary, allow_abbrev=False)
        own.add_argument("files", nargs="+", type=Path, metavar="FILE")
        own.add_argument("--out", required=True, type=Path, metavar="FOLDER", help="new or empty")
        add_options(own)
        _add_shared(own)
    return cli.run(arguments, _ingest, argv)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--name", help="of the problems (default: the first file's)")
    add("--time-unit", choices=SECONDS, help="of times that are numbers")
    add("--dates", choices=("day-first", "month-first"), help="for dates such as 01/02/2024")
    add("--decimal", choices=(".", ","), metavar=".|,", help="for numbers such as 1,234")
    add("--missing", nargs="+", default=(), metavar="CELL", help="placeholders for no value")


def _add_trace(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", default="size", metavar="COLUMN", help="bandwidth asked for (default: size)")
    add("--start", default="start", metavar="COLUMN", help="arrival (default: start)")
    length = parser.add_mutually_exclusive_group().add_argument
    length("--end", metavar="COLUMN", help="departure")
    length("--duration", default="duration", metavar="COLUMN", help="(default: duration)")
    add("--class", dest="label", metavar="COLUMN", help="(default: one class for all)")
    link = parser.add_mutually_exclusive_group(required=True).add_argument
    link("--capacity", type=_positive, help="of the link, in the unit of the sizes")
    link("--load", type=_positive, help="mean offered bandwidth over capacity, such as 1.2")
    add("--duration-unit", choices=SECONDS, help="(default: the --time-unit)")
    add("--durations-known", action="store_true", help="they were known on arrival")
    add("--price", nargs="+", default=(), metavar="CLASS=PRICE", help="(default: 1)")
    _add_count(parser, "--test-traces", 8, "stretches that the test part is cut into")


def _add_gains(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--value", required=True, nargs="+", metavar="COLUMN", help="one or more; * is any text")
    add("--quantity", required=True, choices=UNITS, help="what the values are")
    add("--unit", type=str.lower, help="db or linear; for cqi, table-1 or table-2")
    add("--user", metavar="COLUMN", help="(default: one user for each file)")
    add("--subchannel", metavar="COLUMN", help="(default: a value holds for all sub-channels)")
    add("--time", metavar="COLUMN", help="(default: a user's n-th value is in snapshot n)")
    add("--slice", metavar="COLUMN", help="names a slice of the template for each user")
    add(
        "--wide",
        choices=("subchannels", "users"),
        default="subchannels",
        help="what several value columns stand for (default: subchannels)",
    )
    add("--rows", choices=("users", "snapshots"), help="what rows are, without --user or --time")
    add("--template", default="uma", metavar="PROBLEM", help="gives all else (default: uma)")
    add(
        "--reference-power",
        type=_positive,
        metavar="WATTS",
        help="on a sub-channel while SINR or CQI was measured (default: the template's even share)",
    )
    add("--interval", type=_positive, metavar="SECONDS", help="average this long to a snapshot")
    _add_count(parser, "--stretches", 1, "cut the recording into N, and play them as N users")
    _add_count(parser, "--blocks", 10, "blocks of time")
    add(
        "--train-blocks",
        type=cli.whole_number(0, 10_000),
        default=0,
        metavar="N",
        help="set the first N blocks aside in train/ (default: 0)",
    )


def _add_count(parser: argparse.ArgumentParser, option: str, default: int, meaning: str) -> None:
    parser.add_argument(
        option,
        type=cli.whole_number(1, 10_000),
        default=default,
        metavar="N",
        help=f"{meaning} (default: {default})",
    )


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")


def _ingest(args: argparse.Namespace) -> int:
    from benchmarks.ingest.output import new_folder
    from bilevel.tables import Spelling

    day_first = None if args.dates is None else args.dates == "day-first"
    args.spelling = Spelling(args.decimal, day_first, args.missing)
    args.name = args.name or args.files[0].stem
    with new_folder(args.out) as folder:
        summary = importlib.import_module(f"benchmarks.ingest.{args.kind}").ingest(args, folder)
    print("\n".join(summary))
    return cli.DONE
