"""Each command from start to exit with warm caches, beside Python with the libraries it needs."""

import json
import subprocess
import sys
import time

import pytest

import bilevel
import solvers

_PROBLEMS = "numba, numpy, pydantic"
_REPORTS = f"{_PROBLEMS}, matplotlib.figure, pandas, scipy.stats"


def wall_s(*arguments):
    start_s = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start_s


@pytest.fixture
def command(benchmark, summary):
    def timed(what, libraries, *arguments, warm_up=True):
        ours_s = benchmark.pedantic(wall_s, ("-m", *arguments), warmup_rounds=int(warm_up))
        least_s = wall_s("-c", f"import {libraries}")
        summary.floor(what, f"import {libraries}", ours=ours_s, least=least_s, unit="s")

    return timed


@pytest.mark.parametrize(
    "module",
    [
        *(f"benchmarks.{name}" for name in ("compare", "solve", "score", "report", "ingest")),
        *("benchmarks.paper", "rl.train"),
    ],
)
def test_help(command, module):
    command(f"{module} --help", "argparse", module, "--help")


@pytest.mark.parametrize(
    ("problem", "solver"),
    [("paper", "fixed"), ("large", "fixed"), ("scenario-2", "fifo"), ("moore-bard-1990", "exact")],
)
def test_score(command, tmp_path, problem, solver):
    solution = solvers.solve(bilevel.load(problem), solver).solution
    (path := tmp_path / "solution.json").write_text(json.dumps(solution))
    command(f"score {problem}", _PROBLEMS, "benchmarks.score", problem, path)


@pytest.mark.parametrize(
    ("problem", "solver"),
    [("paper", "fixed"), ("large", "policy:samples=0"), ("scenario-2", "ppo")],
)
def test_solve(command, problem, solver):
    what = f"solve {problem} --solver {solver}"
    command(what, _PROBLEMS, "benchmarks.solve", problem, "--solver", solver)


def test_compare(command, tmp_path):
    options = "--instances", 10, "--solvers", "fixed", "equal", "fifo", "peak", "--out", tmp_path
    command("compare, 80 trials of rules", _REPORTS, "benchmarks.compare", *options, warm_up=False)


def test_train(command, tmp_path):
    arguments = "rl.train", "ppo:iterations=5", "--out", tmp_path / "model"
    command("rl.train ppo, 5 iterations", f"{_PROBLEMS}, torch", *arguments, warm_up=False)
