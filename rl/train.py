"""Train a learned solver, and print where its model is as JSON. Run it again to resume."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

_BAD_INPUT, _INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m rl.train", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "solver", metavar="SOLVER", help="ppo, ppo-paper, name:option=value,... or a .py file"
    )
    parser.add_argument(
        "--problem", help="a JSON file or a built-in name (default: paper, or scenario-1)"
    )
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="default: models/SOLVER-PROBLEM-sSEED"
    )
    args = parser.parse_args(argv)
    # Networks this small gain nothing from threads, and sums split among threads do not repeat.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from bilevel import InputError
    from rl import jobs
    from rl.training import VALIDATION
    from solvers import registry

    try:
        with redirect_stdout(sys.stderr):
            folder, record = jobs.train(args.solver, args.problem, args.seed, args.out)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return _INTERRUPTED
    source = registry.parse(args.solver).source
    print(f"To use the model: --solver {shlex.quote(f'{source}:model={folder}')}", file=sys.stderr)
    values = [value for _, value in record.curves.get(VALIDATION, [])]
    summary = {
        "model": str(folder),
        "training_seconds": record.training_seconds,
        "chosen_iteration": record.chosen_iteration,
        "validation_value": max(values, default=None),
    }
    print(json.dumps(summary))
    return 0


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(
            f"expected a whole number from 0 to 2^32 - 1, got {text!r}"
        )
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
