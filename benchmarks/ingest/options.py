"""The options of both kinds of ingest. Nothing heavy is imported, so `--help` answers at once."""

import argparse
import io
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
TRAIN_SHARE, VALIDATION_SHARE = 0.5, 0.1

_MOST_TRAIN_SHARE = 0.8


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = cli.parser("ingest", description)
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
    return arguments


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--name", help="of the problems (default: the first file's)")
    add("--time-unit", choices=SECONDS, help="of times that are numbers")
    add(
        "--train-share",
        type=_share,
        metavar="SHARE",
        help=f"of the start, to train on; the next {VALIDATION_SHARE} validates, and the rest "
        f"tests; 0 tests on all (default: {TRAIN_SHARE})",
    )
    add = parser.add_argument_group("where the file leaves it open").add_argument
    add("--dates", choices=("day-first", "month-first", "year-first"), help="as in 01/02/24")
    add("--decimal", choices=(".", ","), metavar=".|,", help="for numbers such as 1,234")
    add("--missing", nargs="+", default=(), metavar="CELL", help="placeholders for no value")
    add("--encoding", type=_encoding, default="utf-8-sig", help="such as cp1252 (default: UTF-8)")
    add("--no-header", action="store_true", help="the columns are then named 1, 2, 3 and so on")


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
    _add_count(parser, "--test-traces", 8, "the most stretches that the test part is cut into")


def _add_gains(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--value", required=True, nargs="+", metavar="COLUMN", help="one or more; * is any text")
    add("--quantity", required=True, choices=UNITS, help="what the values are")
    add("--unit", type=str.lower, help="required: db or linear; for cqi, table-1 or table-2")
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
    blocks = parser.add_mutually_exclusive_group()
    _add_count(blocks, "--blocks", None, "blocks of time (default: as the channel's memory allows)")
    blocks.add_argument("--block-seconds", type=_positive, metavar="SECONDS", help="their length")
    _add_count(parser, "--per-block", None, "keep at most N snapshots of a block (default: all)")


def _add_count(
    parser: argparse._ActionsContainer, option: str, default: int | None, meaning: str
) -> None:
    parser.add_argument(
        option,
        type=cli.whole_number(1, cli.MOST_COUNT),
        default=default,
        metavar="N",
        help=meaning + f" (default: {default})" * bool(default),
    )


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 1e-18 <= float(text) <= 1e18:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number from 1e-18 to 1e18, got {text!r}")


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= _MOST_TRAIN_SHARE:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected from 0 to {_MOST_TRAIN_SHARE}, got {text!r}")


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise argparse.ArgumentTypeError(f"expected a name such as cp1252, got {name!r}") from None
