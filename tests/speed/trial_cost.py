"""Seconds a trial, when the solver does next to nothing. It prints them as JSON.

    python -m tests.speed.trial_cost ours|benchopt

It is a program so that the forks copy a comparison's process, and not pytest's.
"""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import cli

TRIALS = 100
SPLIT = {"slice_of_subchannel": [0] * 14 + [1] * 6, "slice_power_w": [5.5, 6.5, 0]}

MINE = f"""
from solvers import Solver

class Mine(Solver):
    name = "mine"

    def solve(self, problem, run):
        run.report({SPLIT})
"""

BENCHOPT = {
    "objective.py": """
import benchopt, bilevel

class Objective(benchopt.BaseObjective):
    name = "refereed"
    def set_data(self, problem): self.problem = problem
    def get_objective(self): return {}
    def get_one_result(self): return {}
    def evaluate_result(self, split): return bilevel.referee(self.problem, split).value
""",
    "datasets/paper.py": """
import benchopt, bilevel

class Dataset(benchopt.BaseDataset):
    name = "paper"
    def get_data(self): return {"problem": bilevel.load("paper")}
""",
    "solvers/mine.py": f"""
import benchopt

class Solver(benchopt.BaseSolver):
    name, sampling_strategy = "mine", "run_once"
    def set_objective(self): pass
    def run(self, _): pass
    def get_result(self): return {{"split": {SPLIT}}}
""",
}


def ours(folder):
    """All that `compare` does between setting up and reporting: fork, solve, referee and store."""
    from benchmarks.planning import planner, suites
    from benchmarks.results import finished, manifest
    from benchmarks.results.store import Store
    from benchmarks.running import comparison

    def planned(solvers, suites=("slicing",), seeds=1, budget_s=1.0):
        request = planner.Request(suites, None, 1, solvers, list(range(seeds)), budget_s)
        plan, problems = planner.plan(request)
        comparison.prepare(plan, problems)
        return plan, problems

    def seconds(solver, jobs=1, trials=TRIALS, budget_s=1.0):
        plan, problems = planned([str(solver)], seeds=trials, budget_s=budget_s)
        described = manifest.describe(plan, [], 2, jobs, None)
        store = Store(Path(tempfile.mkdtemp(dir=folder)))
        start = time.perf_counter()
        comparison.finish(described, problems, store)
        spent = time.perf_counter() - start
        assert [record.status for _, record in finished.load(store).finished] == ["ok"] * trials
        return spent / trials

    (mine := folder / "mine.py").write_text(MINE)
    (heavy := folder / "heavy.py").write_text(f"import torch{MINE}")
    seconds("equal", trials=50)  # The first also makes the huge pages.
    trial = {"equal": seconds("equal"), "a user's file": (mine_s := seconds(mine))}
    jobs = {
        "a user's file that does nothing": [mine_s, seconds(mine, 2, 2 * TRIALS)],
        "search for 0.1 s": [seconds("search", jobs, 16, 0.1) for jobs in (1, 2)],
    }
    planned(None, suites.DEFAULT_SUITES)
    seconds(heavy, trials=50)
    trial["a file with torch, beside all default solvers"] = seconds(heavy)
    return {"trial": trial, "jobs": jobs}


def benchopt(folder):
    """Its repetitions, which share one process, with its result cache on and off."""
    from benchopt.runner import run_benchmark

    def seconds(repetitions, no_cache):
        benchmark = Path(tempfile.mkdtemp(dir=folder))
        for name, text in BENCHOPT.items():
            (benchmark / name).parent.mkdir(exist_ok=True)
            (benchmark / name).write_text(text)
        start = time.perf_counter()
        run_benchmark(benchmark, n_repetitions=repetitions, plot_result=False, no_cache=no_cache)
        return time.perf_counter() - start

    seconds(1, False)
    return {
        name: (seconds(1 + TRIALS, no_cache) - seconds(1, no_cache)) / TRIALS
        for name, no_cache in [("resumable", False), ("with --no-cache", True)]
    }


if __name__ == "__main__":
    cli.use_one_thread()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        measured = {"ours": ours, "benchopt": benchopt}[sys.argv[1]](Path(folder))
    print(json.dumps(measured))
