"""Train a learned solver, and print where its model is as JSON. Run it again to resume."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

_FAILED, _BAD_INPUT, _INTERRUPTED = 1, 2, 130
_LEARNED = "dctd3, matd3, maddpg, policy, ppo, ppo-paper"
_MOST_SEED = 2**32 - 1
MOST_SEEDS, MOST_SECONDS = 100, 1e7


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m rl.train", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "solver", metavar="SOLVER", help=f"{_LEARNED}, name:option=value,... or a .py file"
    )
    parser.add_argument(
        "--problem", help="a file or a built-in name (default: paper, or scenario-1)"
    )
    parser.add_argument(
        "--seed", type=_whole(0, _MOST_SEED), default=0, metavar="N", help="default: 0"
    )
    parser.add_argument(
        "--seeds",
        type=_whole(1, MOST_SEEDS),
        default=1,
        metavar="N",
        help="train N models, from --seed on, into the folders s0, s1, ... of --out",
    )
    parser.add_argument(
        "--seconds",
        type=_seconds,
        help="CPU time for each model, into which its schedule is fitted (default: its own length)",
    )
    parser.add_argument("--device", default="cpu", help="as torch names it (default: cpu)")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="default: models/SOLVER-PROBLEM-sSEED"
    )
    args = parser.parse_args(argv)
    if not hasattr(os, "fork"):
        parser.error("training needs Linux or macOS. On Windows, run it under WSL.")
    if sys.path[0] == str(Path.cwd()) != str(Path(__file__).parents[1]):
        del sys.path[0]  # Or a user's solvers.py there would be taken for ours.
    # Networks this small gain nothing from threads, and sums split among threads do not repeat.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from bilevel import InputError
    from rl import jobs
    from rl.training import VALIDATION
    from solvers import registry

    seeds, solver = range(args.seed, args.seed + args.seeds), args.solver
    try:
        spec = registry.parse(solver)
        if args.device != "cpu":
            solver = jobs.on_device(solver, args.device)
        with redirect_stdout(sys.stderr):
            trained = jobs.train_seeds(solver, args.problem, seeds, args.out, args.seconds)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except FloatingPointError as error:
        print(f"error: the training diverged: {error}", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return _INTERRUPTED
    for folder, record in trained:
        usage = f"--solver {shlex.quote(f'{spec.source}:model={folder}')}"
        if spec.source == "dctd3":
            leader = f"matd3:config={record.job.options['config']},followers={folder}"
            usage = f"python -m rl.train {shlex.quote(leader)}"
        print(f"To use the model: {usage}", file=sys.stderr)
        values = [value for _, value in record.curves.get(VALIDATION, [])]
        summary = {
            "model": str(folder),
            "training_seconds": record.training_seconds,
            "chosen_iteration": record.chosen_iteration,
            "validation_value": max(values, default=None),
        }
        print(json.dumps(summary))
    return 0


def _whole(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most}, got {text!r}"
            )
        return int(text)

    return number


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= MOST_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a positive number, at most 1e7, got {text!r}")


if __name__ == "__main__":
    sys.exit(main())
