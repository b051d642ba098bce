"""`solve` and `score`, run as a user runs them."""

import json
import subprocess
import sys

import pytest

import bilevel
from benchmarks import cli
from benchmarks.planning import entrants
from benchmarks.running import trial
from solvers.result import DEFAULT_BUDGET_S
from tests.benchmarks.commands import CELL, DATA, printed_json, run, run_afresh, solver_file


def test_score_matches_the_reference_value():
    verdict = printed_json(run_afresh("score", CELL, DATA / "best" / "cell-00.json"))
    expected = json.loads((DATA / "expected.json").read_text())["cell-00"]
    assert verdict["value"] == pytest.approx(expected["value"], rel=1e-6)
    assert (verdict["feasible"], verdict["certified"]) == (True, True)


def test_a_broken_constraint_is_a_result(tmp_path):
    solution = {"slice_of_subchannel": [0] * 20, "slice_power_w": [9, 9, 9]}
    (path := tmp_path / "solution.json").write_text(json.dumps(solution))
    verdict = printed_json(run("score", CELL, path))
    assert (verdict["feasible"], verdict["value"]) == (False, None)
    assert verdict["violations"] == ["total_power"]


def test_solve_prints_only_json_whatever_the_solver_does(tmp_path):
    body = """
    print("python"); os.write(1, b"native")
    run.details["loss"] = float("nan")
    run.bound(1000)
    run.respond(even(problem))
    run.report(even(problem))
    """
    done = run("solve", CELL, "--solver", solver_file(tmp_path / "a.py", body), "--budget", 60)
    result = printed_json(done)
    assert (result["status"], result["bound"], result["details"]) == ("ok", 1000, {"loss": None})
    assert result["value"] == bilevel.referee(bilevel.load(CELL), result["solution"]).value
    assert result["evaluations"]["responses"] == 1
    assert "python\nnative" in done.stderr


def test_solve_exits_1_when_the_solvers_own_value_contradicts_its_bound(tmp_path):
    solver = solver_file(tmp_path / "a.py", "run.report(even(problem)); run.bound(1)")
    result = printed_json(run("solve", CELL, "--solver", solver, "--budget", 60), code=1)
    assert (result["status"], result["bound"], result["feasible"]) == ("error", None, True)


def test_set_up_is_off_the_clock_and_has_a_limit(tmp_path, monkeypatch):
    slow = solver_file(tmp_path / "a.py", members="def prepare(self): time.sleep(1.2)")
    problem, entrant = bilevel.load(CELL), entrants.inspect(str(slow))
    record = trial.run(problem, entrant, 0, 1.0)
    assert record.status == "ok"
    assert record.setup_seconds >= 1.2
    monkeypatch.setattr(trial, "SETUP_LIMIT_S", 0.1)
    record = trial.run(problem, entrant, 0, 1.0)
    assert (record.status, record.message) == ("timeout", "it was stopped after 0.1 s of set-up")


def test_the_seed_and_the_instance_set_the_global_generators(tmp_path):
    body = "import random, numpy; run.details['draws'] = [random.random(), numpy.random.rand()]"
    entrant = entrants.inspect(str(solver_file(tmp_path / "a.py", body)))
    first, again, other_seed, other_instance = (
        trial.run(bilevel.load(source), entrant, seed, 60).details["draws"]
        for source, seed in [(CELL, 1), (CELL, 1), (CELL, 2), ("paper", 1)]
    )
    assert first == again
    assert not set(first) & {*other_seed, *other_instance}


@pytest.mark.parametrize("command", ["compare", "solve", "score", "report"])
def test_help_imports_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "benchmarks", command, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert f"benchmarks.{command}" in done.stdout
    assert "numpy" not in done.stderr


def test_help_states_the_default_budget():
    cli.add_limits(arguments := cli.parser("solve", None))
    assert f"(default: {DEFAULT_BUDGET_S:g})" in arguments.format_help()
