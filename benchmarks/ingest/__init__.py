"""Turn a measured table into problem files: channel gains for slicing, or a request log."""

import argparse
import importlib
from collections.abc import Sequence

from benchmarks import cli
from benchmarks.ingest import options


def main(argv: Sequence[str] | None = None) -> int:
    return cli.run(options.parser(__doc__), _ingest, argv, runs_on_windows=True)


def _ingest(args: argparse.Namespace) -> int:
    from benchmarks.ingest.output import new_folder
    from bilevel import InputError
    from bilevel.tables import Spelling

    if len({path.absolute() for path in args.files}) < len(args.files):
        raise InputError("expected each FILE once")
    args.spelling = Spelling(
        args.decimal, args.dates, args.missing, args.encoding, not args.no_header
    )
    args.name = args.name or args.files[0].stem
    with new_folder(args.out) as folder:
        summary = importlib.import_module(f"benchmarks.ingest.{args.kind}").ingest(args, folder)
    print("\n".join(summary))
    return cli.DONE
