"""Every built-in solver passes the tests that we ask of users' solvers, and faulty ones do not."""

import pytest

from solvers import registry, testing

SETTINGS = {
    "nblea": {"max_evaluations": 30_000},
    "nblea-exact": {"max_evaluations": 200},
    "exact": {"problems": ("paper-k10", "moore-bard-1990", "bard-1998", "mersha-dempe-2006-ex1")},
    "milp": {"problems": ("paper-k10", "moore-bard-1990")},
}

for name in sorted(registry.BUILT_IN.keys() - {"dctd3"}):  # It is a follower, and only trains.
    title = f"Test{name.title().replace('-', '')}"
    settings = {"solver": name, "budget_s": 0.05} | SETTINGS.get(name, {})
    globals()[title] = type(title, (testing.SolverConformance,), settings)

FAULTY = """
import time
import numpy as np
from solvers import Solver

class Faulty(Solver):
    name = "faulty"

    def solve(self, problem, run):
        run.report({{"x": 2}})
        {fault}
"""
BUSY = "start = time.process_time()\n        while time.process_time() < start + 0.1: pass"


@pytest.mark.parametrize(
    ("fault", "test", "message"),
    [
        (BUSY, "it_keeps_to_its_budget", "worked for"),
        ("run.report({'x': np.random.default_rng().integers(10**9)})", "it_repeats", "differ"),
        ("run.report({'x': [1, 2]})", "it_reports_solutions", "x: expected one number"),
        ("run.bound(-21.5)", "no_refereed_value", "-22.0 can be earned"),
        ("run.proved_infeasible = True", "no_refereed_value", "has a solution"),
    ],
)
def test_each_fault_is_caught(tmp_path, fault, test, message):
    (tmp_path / "faulty.py").write_text(FAULTY.format(fault=fault))

    class Suite(testing.SolverConformance):
        solver = tmp_path / "faulty.py"
        problems = ("moore-bard-1990",)
        budget_s = grace_s = 0.01

    (method,) = (each for each in dir(Suite) if each.startswith(f"test_{test}"))
    with pytest.raises(AssertionError, match=message):
        getattr(Suite(), method)()
