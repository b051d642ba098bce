"""Run solvers on the same instances, referee every answer, and write a report."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cli
from benchmarks.suites import DEFAULT_SUITES, SUITES

_MOST = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("compare", __doc__)
    add = arguments.add_argument
    count = cli.whole_number(1, _MOST)
    add(
        "--instances",
        type=count,
        default=10,
        metavar="N",
        help="instances of each preset, or traces of each scenario (default: 10)",
    )
    add(
        "--suite",
        nargs="+",
        action="extend",
        choices=SUITES,
        metavar="NAME",
        help=f"{', '.join(SUITES)} (default: {' '.join(DEFAULT_SUITES)})",
    )
    add(
        "--problems",
        nargs="+",
        action="extend",
        metavar="FILE_OR_FOLDER",
        help="run only these: .json or .py files, folders of .json files, or built-in names",
    )
    add(
        "--solvers",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"each is {cli.SOLVER_HELP} (default: the suite's)",
    )
    cli.add_limits(arguments)
    add("--seeds", type=count, default=1, metavar="N", help="runs on each instance (default: 1)")
    add(
        "--seed",
        type=cli.seed,
        default=0,
        metavar="N",
        help="draws the instances, and is the solvers' first seed (default: 0)",
    )
    add("--jobs", type=count, metavar="N", help="trials at a time (default: one for each core)")
    add(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="for the results; a run finishes what is missing there (default: new, under reports/)",
    )
    add(
        "--list",
        action="store_true",
        help="show the solvers (or those in --solvers), their options and what each solves",
    )
    return cli.run(arguments, lambda args: (_list if args.list else _compare)(args), argv)


def _list(args: argparse.Namespace) -> int:
    from benchmarks import listing

    with cli.chatter_aside():
        text = listing.text(args.solvers)
    print(text)
    return cli.DONE


def _compare(args: argparse.Namespace) -> int:
    from benchmarks import manifest, planning
    from benchmarks.running import comparison
    from benchmarks.running.pool import available_cores
    from benchmarks.store import Store

    cores = len(available_cores())
    jobs = args.jobs or cores
    if jobs > cores:
        cli.say(f"With more jobs ({jobs}) than cores ({cores}), a trial gets less than a core.")
    if args.problems and args.suite:
        cli.say("With --problems, only those run: --suite is not used.")
    suites = args.suite or DEFAULT_SUITES
    seeds = list(range(args.seed, args.seed + args.seeds))
    request = planning.Request(
        suites, args.problems, args.instances, args.solvers, seeds, cli.budget_s(args), args.memory
    )
    with cli.chatter_aside():
        plan, problems = planning.plan(request)
        if args.out:
            Store(args.out).check()
        comparison.prepare(plan, problems)

    store = Store(args.out) if args.out else Store.under(Path("reports"))
    with store.claimed():
        with cli.chatter_aside():
            described = manifest.describe(plan, args.command_line, cores, jobs)
            comparison.finish(described, problems, store)
        # Only now, since each trial's fork takes the longer the more this process has loaded.
        from benchmarks.reporting import publish

        return cli.TRIAL_FAILED if publish(store).any_broke else cli.DONE


if __name__ == "__main__":
    sys.exit(main())
