"""What the commands share: argument types, exit codes and strict JSON.

Nothing heavy is imported before the arguments are parsed, so that `--help` answers at once.
"""

import argparse
import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

DONE, TRIAL_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

DEFAULT_MEMORY_GB = 4.0
MOST_COUNT, MOST_SEED, MOST_LIMIT = 100_000, 2**32 - 1, 1e7

PROBLEM_HELP = "a .json or .py file, or a built-in name such as paper, scenario-1 or smd1"
SOLVER_HELP = "a name, name:option=value,... or the path of a .py file"

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_THREAD_LIMITS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def parser(command: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"python -m benchmarks.{command}", description=description, allow_abbrev=False
    )


def add_limits(arguments: argparse.ArgumentParser) -> None:
    arguments.add_argument(
        "--budget",
        type=_positive("seconds"),
        metavar="SECONDS",
        help="time for each trial; admission policies have no limit (default: 1)",
    )
    arguments.add_argument(
        "--memory",
        type=_positive("gigabytes"),
        default=DEFAULT_MEMORY_GB,
        metavar="GB",
        help=f"memory that a trial may allocate (default: {DEFAULT_MEMORY_GB:g})",
    )


def budget_s(args: argparse.Namespace) -> float:
    from solvers.result import DEFAULT_BUDGET_S

    return args.budget or DEFAULT_BUDGET_S


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most}, got {text!r}"
            )
        return int(text)

    return read


seed = whole_number(0, MOST_SEED)


def _positive(unit: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if 0 < float(text) <= MOST_LIMIT:
                return float(text)
        raise argparse.ArgumentTypeError(
            f"expected a positive number of {unit}, at most 1e7, got {text!r}"
        )

    return read


def run(
    arguments: argparse.ArgumentParser,
    command: Callable[[argparse.Namespace], int],
    argv: Sequence[str] | None,
    runs_on_windows: bool = False,
) -> int:
    """Parse the arguments, run the command and give its exit code."""
    args = arguments.parse_args(argv)
    if not (runs_on_windows or hasattr(os, "fork")):
        say(f"error: {arguments.prog} needs Linux or macOS. On Windows, run it under WSL.")
        return BAD_INPUT
    args.command_line = [*arguments.prog.split(), *(sys.argv[1:] if argv is None else argv)]
    use_one_thread()
    _ignore_working_folder()
    _collect_less_garbage()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every name.
    from bilevel import InputError

    try:
        return command(args)
    except InputError as error:
        say(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED


def use_one_thread() -> None:
    """A trial gets one core, and a process that has thread pools cannot be forked safely."""
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def _ignore_working_folder() -> None:
    """`python -m` looks there first, where a user's solvers.py would be taken for ours."""
    if sys.path[0] == str(Path.cwd()) != str(Path(__file__).parents[1]):
        del sys.path[0]


def _collect_less_garbage() -> None:
    """Collections during the imports and at exit find nothing, and take a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def chatter_aside() -> AbstractContextManager[Any]:
    """Inside this, what a user's problem or solver prints goes to standard error."""
    return redirect_stdout(sys.stderr)


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr, flush=True)


def print_json(result: dict[str, Any]) -> None:
    """Print JSON that any parser takes: NaN and the infinities become null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None)))
