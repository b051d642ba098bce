"""Rebuild the report of a comparison from the results stored in its folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cli


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("report", __doc__)
    arguments.add_argument("folder", type=Path, metavar="FOLDER", help="the --out of a comparison")
    return cli.run(arguments, lambda args: _report(args.folder), argv)


def _report(folder: Path) -> int:
    from benchmarks.reporting import publish
    from benchmarks.results.store import Store

    return cli.TRIAL_FAILED if publish(Store(folder)).any_broke else cli.DONE


if __name__ == "__main__":
    sys.exit(main())
