"""Rebuild the report of a comparison from the results stored in its folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cli


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("report", __doc__)
    arguments.add_argument("folder", type=Path, metavar="FOLDER", help="the --out of a comparison")
    cli.add_pdf(arguments, "if the folder has a report.pdf")
    return cli.run(arguments, lambda args: _report(args.folder, args.pdf), argv)


def _report(folder: Path, pdf: bool | None) -> int:
    from benchmarks.reporting import publish
    from benchmarks.results.store import Store

    store = Store(folder)
    for_print = store.has_paper() if pdf is None else pdf
    return cli.TRIAL_FAILED if publish(store, for_print).any_broke else cli.DONE


if __name__ == "__main__":
    sys.exit(main())
