"""What the harness adds to a trial, and how soon it stops a solver that hangs."""

import time

import bilevel
from benchmarks.planning import entrants
from benchmarks.running import preparation, trial
from tests.benchmarks.commands import solver_file


def test_overhead_of_a_trial(benchmark, summary):
    problem, entrant = bilevel.load("paper"), entrants.inspect("equal")
    preparation.warm_up([(problem, entrant)])
    record = benchmark.pedantic(trial.run, (problem, entrant, 0, 1.0), rounds=100)
    seconds = benchmark.stats["median"]
    summary.value("equal", value=record.verdict.value, seconds=seconds, note="a supervised trial")
    assert record.status == "ok"


def test_stopping_a_hung_solver(benchmark, tmp_path):
    hangs = solver_file(tmp_path / "hangs.py", "while True: pass")
    problem, entrant, budget_s = bilevel.load("paper"), entrants.inspect(str(hangs)), 0.1
    preparation.warm_up([(problem, entrant)])
    start = time.monotonic()
    record = benchmark.pedantic(trial.run, (problem, entrant, 0, budget_s))
    assert record.status == "timeout"
    assert time.monotonic() - start < budget_s + 2
