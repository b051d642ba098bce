"""Run one solver on one problem in a supervised trial, and print its refereed result as JSON."""

import argparse
import sys
from collections.abc import Sequence

from benchmarks import cli


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("solve", __doc__)
    arguments.add_argument("problem", metavar="PROBLEM", help=cli.PROBLEM_HELP)
    arguments.add_argument("--solver", required=True, metavar="NAME", help=cli.SOLVER_HELP)
    cli.add_budget(arguments)
    arguments.add_argument(
        "--seed", type=cli.seed, default=0, metavar="N", help="the solver's seed (default: 0)"
    )
    return cli.run(arguments, _solve, argv)


def _solve(args: argparse.Namespace) -> int:
    import bilevel
    from benchmarks import entrants, records
    from benchmarks.running import trial

    problem = bilevel.load(args.problem)
    entrant = entrants.inspect(args.solver)
    trial.warm_up([problem], [entrant])
    record = trial.run(problem, entrant, args.seed, cli.budget_s(args))
    (record,) = records.refute_false_proofs([record], problem.sense, problem.optimum)
    for text in filter(None, [record.log, record.message]):
        cli.say(text.rstrip())
    cli.print_json(
        {
            "status": record.status,
            **vars(record.verdict),
            "solution": record.incumbents[-1].solution if record.incumbents else None,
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


if __name__ == "__main__":
    sys.exit(main())
