"""Referee one solution, and print the verdict as JSON."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cli


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("score", __doc__)
    arguments.add_argument("problem", metavar="PROBLEM", help=cli.PROBLEM_HELP)
    arguments.add_argument(
        "solution", type=Path, metavar="SOLUTION.json", help="maps variable names to values"
    )
    return cli.run(arguments, _score, argv, runs_on_windows=True)


def _score(args: argparse.Namespace) -> int:
    import bilevel
    from bilevel.errors import blaming
    from bilevel.files import read_json

    with cli.chatter_aside():
        problem = bilevel.load(args.problem)
        with blaming(args.solution):
            verdict = bilevel.referee(problem, read_json(args.solution))
    cli.print_json(vars(verdict))
    return cli.DONE


if __name__ == "__main__":
    sys.exit(main())
