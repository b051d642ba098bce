"""Run solvers on the same instances, referee every answer, and write a report."""

import argparse
import gc
import importlib.util
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks import cli
from benchmarks.planning.suites import DEFAULT_SUITES, SUITES

if TYPE_CHECKING:
    from benchmarks.planning.plans import Plan
    from bilevel import Problem

_DEFAULTS = {"instances": 10, "seeds": 1, "seed": 0, "memory": cli.DEFAULT_MEMORY_GB}
"""For what neither the command line nor the study sets."""
_MOST_TRIALS = 5_000_000


def main(argv: Sequence[str] | None = None) -> int:
    arguments = cli.parser("compare", __doc__)
    add = arguments.add_argument
    count = cli.whole_number(1, cli.MOST_COUNT)
    add(
        "study",
        nargs="?",
        type=Path,
        metavar="STUDY.toml",
        help="a file with these options, sweeps and training; the command line overrides it",
    )
    add(
        "--instances",
        type=count,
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
    arguments.set_defaults(memory=None)
    add("--seeds", type=count, metavar="N", help="runs on each instance (default: 1)")
    add(
        "--seed",
        type=cli.seed,
        metavar="N",
        help="draws the instances, and is the solvers' first seed (default: 0)",
    )
    add("--jobs", type=count, metavar="N", help="trials at a time (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask scheduler's workers")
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
    argv = list(sys.argv[1:] if argv is None else argv)
    if len(argv) > 1 and argv[-1].endswith(".toml") and argv[-2] != "--out":
        argv.insert(0, argv.pop())  # Or a list such as --solvers would take it in.
    return cli.run(arguments, lambda args: (_list if args.list else _compare)(args), argv)


def _list(args: argparse.Namespace) -> int:
    from benchmarks.planning import listing

    with cli.chatter_aside():
        text = listing.text(args.solvers)
    print(text)
    return cli.DONE


def _plan(args: argparse.Namespace) -> tuple["Plan", dict[str, "Problem"]]:
    from benchmarks.planning import planner
    from benchmarks.studies import file, points
    from bilevel.errors import blaming

    study = file.read(args.study) if args.study else None
    written = study.options() if study else {}
    if args.suite:
        written.pop("problems", None)
    for option, value in (_DEFAULTS | written).items():
        if getattr(args, option) is None:
            setattr(args, option, value)
    if args.problems and args.suite:
        cli.say("With --problems, only those run: --suite is not used.")
    suites = args.suite or DEFAULT_SUITES
    seeds = list(range(args.seed, args.seed + args.seeds))
    request = planner.Request(
        suites, args.problems, args.instances, args.solvers, seeds, cli.budget_s(args), args.memory
    )
    if study is None:
        return planner.plan(request)
    with blaming(args.study):
        return points.plan(request, study)


def _require_possible(plan: "Plan", out: Path | None) -> None:
    from bilevel import InputError

    if (trials := sum(plan.trial_counts().values())) > _MOST_TRIALS:
        raise InputError(f"expected at most {_MOST_TRIALS:,} trials, got {trials:,}")
    if plan.retrained and "," in str(out):  # It would end the solver's option `model`.
        raise InputError(f"--out: expected no comma where models are kept, got {out}")


def _require_scheduler(address: str) -> None:
    from bilevel import InputError

    if importlib.util.find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: pip install 'slicebench[cluster]'")
    from benchmarks.cluster import client

    client.require_scheduler(address)


def _compare(args: argparse.Namespace) -> int:
    from benchmarks.results import manifest
    from benchmarks.results.store import Store
    from benchmarks.running import comparison
    from benchmarks.running.pool import available_cores

    cores = len(available_cores())
    jobs = args.jobs or cores
    if args.scheduler is not None:
        _require_scheduler(args.scheduler)
    elif jobs > cores:
        cli.say(f"With more jobs ({jobs}) than cores ({cores}), a trial gets less than a core.")
    with cli.chatter_aside():
        plan, problems = _plan(args)
        if args.out:
            Store(args.out).check()
        _require_possible(plan, args.out)
        comparison.prepare(plan, problems)

    store = Store(args.out) if args.out else Store.under(Path("reports"))
    with store.claimed():
        with cli.chatter_aside():
            if plan.retrained:
                from benchmarks.studies import trainer

                plan = trainer.complete(plan, problems, store, jobs, shlex.join(args.command_line))
                comparison.prepare(plan, problems)
            described = manifest.describe(plan, args.command_line, cores, jobs, args.scheduler)
            comparison.finish(described, problems, store)
        problems.clear()  # Tens of thousands would take more memory than their report.
        gc.unfreeze()
        gc.collect()
        # Only now, since each trial's fork takes the longer the more this process has loaded.
        from benchmarks.reporting import publish

        return cli.TRIAL_FAILED if publish(store).any_broke else cli.DONE


if __name__ == "__main__":
    sys.exit(main())
