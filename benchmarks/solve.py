"""Run one solver on one problem in a supervised trial, and print its refereed result as JSON."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks import cli

if TYPE_CHECKING:
    from benchmarks.results.records import Record
    from bilevel import Problem


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("solve", __doc__)
    arguments.add_argument("problem", metavar="PROBLEM", help=cli.PROBLEM_HELP)
    arguments.add_argument("--solver", required=True, metavar="NAME", help=cli.SOLVER_HELP)
    cli.add_limits(arguments)
    arguments.add_argument(
        "--seed",
        type=cli.seed,
        default=0,
        metavar="N",
        help="the solver's seed, which also draws a trace or an SMD shift (default: 0)",
    )
    arguments.add_argument(
        "--trace", type=Path, metavar="FILE", help="a CSV of admission requests to play"
    )
    return cli.run(arguments, _solve, argv)


def _solve(args: argparse.Namespace) -> int:
    with cli.chatter_aside():
        record = _run(args)
    is_explained = "InputError: " in record.cause
    for text in filter(None, [record.log, record.cause if is_explained else record.message]):
        cli.say(text.rstrip())
    cli.print_json(
        {
            "status": record.status,
            **vars(record.verdict),
            "metrics": record.metrics,
            "solution": record.solutions[-1].solution if record.solutions else None,
            "bound": record.bound,
            "seconds": record.seconds,
            "cpu_seconds": record.cpu_seconds,
            "setup_seconds": record.setup_seconds,
            "evaluations": record.counts._asdict(),
            "message": record.message,
            "details": record.details,
        }
    )
    return cli.TRIAL_FAILED if record.broke else cli.DONE


def _run(args: argparse.Namespace) -> "Record":
    import bilevel
    from benchmarks.planning import entrants, kinds
    from benchmarks.results import records
    from benchmarks.running import pool, preparation, trial

    problem = bilevel.load(args.problem)
    entrant = entrants.inspect(args.solver)
    problem = entrant.derive(problem) or problem
    problem = _with_trace(problem, args.trace) if args.trace else kinds.drawn(problem, args.seed)
    preparation.warm_up([(problem, entrant)])
    limits = cli.budget_s(args), args.memory
    record = pool.run_one(lambda: trial.run(problem, entrant, args.seed, *limits), trial.lost)
    return records.refute_false_proofs([record], problem.sense, problem.optimum)[0]


def _with_trace(problem: "Problem", path: Path) -> "Problem":
    from bilevel import InputError
    from bilevel.admission import AdmissionProblem

    if not isinstance(problem, AdmissionProblem):
        raise InputError(
            "--trace: expected an admission problem, or an admission solver on a slicing problem "
            f"that gives a scenario; got the {problem.kind} problem {problem.name}"
        )
    return problem.with_trace(path)


if __name__ == "__main__":
    sys.exit(main())
