"""What the harness adds to a trial, how soon it stops one that hangs, and a large report."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bilevel
from benchmarks.planning import entrants
from benchmarks.running import preparation, trial
from tests.benchmarks.commands import solver_file

HANGS = {
    "loops": "while True: pass",
    "holds the interpreter": "ctypes.PyDLL(None).sleep(600)",
    "prints": "while True: print('x' * 999)",
}


def printed(module, *arguments):
    line = [sys.executable, "-m", f"tests.speed.{module}", *map(str, arguments)]
    return json.loads(subprocess.check_output(line, cwd=Path(__file__).parents[2]))


def test_overhead_of_a_trial(benchmark, summary, peer):
    ours = benchmark.pedantic(printed, ("trial_cost", "ours"))
    for solver, (one_s, two_s) in ours["jobs"].items():
        rates = {"ours": 1 / two_s, "theirs": 1 / one_s, "more_is_better": True}
        summary.ratio(f"2 jobs, {solver}", "1 job", unit="trials/s", **rates)
    peer("benchopt")
    theirs = printed("trial_cost", "benchopt")
    for solver, seconds in ours["trial"].items():
        for mode, theirs_s in theirs.items():
            what, other = f"an isolated trial, {solver}", f"benchopt, not isolated, {mode}"
            summary.ratio(what, other, ours=1e3 * seconds, theirs=1e3 * theirs_s, unit="ms")


@pytest.mark.parametrize("how", HANGS)
def test_stopping_a_hung_solver(benchmark, summary, tmp_path, how):
    hangs = solver_file(tmp_path / "hangs.py", HANGS[how])
    problem, entrant, budget_s = bilevel.load("paper"), entrants.inspect(str(hangs)), 0.1
    preparation.warm_up([(problem, entrant)])
    start = time.monotonic()
    record = benchmark.pedantic(trial.run, (problem, entrant, 0, budget_s))
    assert record.status == "timeout"
    late = {"ours": time.monotonic() - start - budget_s, "least": trial.GRACE_S, "unit": "s"}
    summary.floor(f"stopping a solver that {how}, after its budget", "its grace", **late)


def test_a_report_on_10_000_trials(benchmark, tmp_path):
    printed("large_study", "anytime", 10_000, out := tmp_path / "out")
    line = [sys.executable, "-m", "benchmarks.report", str(out)]
    _, status, usage = benchmark.pedantic(
        lambda: os.wait4(os.posix_spawn(sys.executable, line, os.environ), 0)
    )
    assert status == 0
    benchmark.extra_info["megabytes"] = usage.ru_maxrss / 1e3
    assert (out / "report.html").stat().st_size < 2e6
