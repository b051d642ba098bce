"""SMD, linear and users' own problems through the commands."""

import json
import shutil
import statistics
from pathlib import Path

import pytest

from tests.benchmarks.commands import page_of, printed_json, rows, run

EXAMPLES = Path(__file__).parents[2] / "examples"

# The follower answers y = x, so the leader's value is (x − TARGET)² + x², least at TARGET / 2.
MINE = """\
from bilevel import CustomProblem, Level, Objective, Variable

print("chatter")
TARGET = 2

def level(name, function):
    variables = [Variable(name, "real", (1,), 0, 4)]
    return Level(variables=variables, sense="min", objective=Objective("", function))

problem = CustomProblem(
    leader=level("x", lambda x, y: (x["x"][:, 0] - TARGET) ** 2 + y["y"][:, 0] ** 2),
    follower=level("y", lambda x, y: (y["y"][:, 0] - x["x"][:, 0]) ** 2),
)
"""

ALWAYS_ONE = """\
from solvers import Solver

class Mine(Solver):
    name = "one"

    def solve(self, problem, run):
        run.report({"x": [1]})
"""


def test_smd_reports_median_errors_and_evaluations_beside_the_published(tmp_path):
    nblea = "nblea:max_evaluations=3000"
    arguments = ["--problems", "smd1", "smd2-d10", "--instances", 3, "--budget", 60]
    done = run("compare", *arguments, "--solvers", nblea, "random", "equal", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    results = rows(tmp_path / "results.csv")
    assert {row["status"] for row in results if row["solver"] == "equal"} == {"unsupported"}
    table = {(r["problem"], r["solver"]): r for r in rows(tmp_path / "tables/smd-accuracy.csv")}
    own = [row for row in results if (row["group"], row["solver"]) == ("smd1", nblea)]
    for column in ("leader_error", "follower_error", "leader_evaluations", "follower_evaluations"):
        median = statistics.median(float(row[column]) for row in own)
        assert float(table["smd1", nblea][column]) == pytest.approx(median)
    published = table["smd2-d10", "BL-CMA-ES (published)"]
    assert (published["leader_evaluations"], published["follower_evaluations"]) == (
        "697",
        "76700.0",
    )
    assert "random reaches 1e−6 on 0 of 2 problems" in page_of(tmp_path)


def test_solve_shifts_an_smd_problem_by_its_seed_and_score_agrees(tmp_path):
    first, second = (
        printed_json(run("solve", "smd1", "--solver", "random", "--seed", seed)) for seed in (0, 1)
    )
    assert first["solution"]["shift"] != second["solution"]["shift"]
    (path := tmp_path / "solution.json").write_text(json.dumps(second["solution"]))
    assert printed_json(run("score", "smd1", path))["value"] == second["value"]


def test_the_linear_suite_says_what_is_optimal_and_what_is_infeasible(tmp_path):
    arguments = ["--suite", "linear", "--budget", 60, "--out", tmp_path]
    done = run("compare", *arguments, "--solvers", "exact", "milp", "random")
    assert done.returncode == 0, done.stderr
    results = {(row["instance"], row["solver"]): row for row in rows(tmp_path / "results.csv")}
    exact, milp = results["moore-bard-1990", "exact"], results["moore-bard-1990", "milp"]
    assert (float(exact["value"]), exact["optimal"], float(milp["bound"])) == (-22, "True", -42)
    assert results["mersha-dempe-2006-ex1", "exact"]["status"] == "infeasible"
    page = page_of(tmp_path)
    assert "proved for 7 of 8 problems. Proved to have no solution: mersha-dempe-2006-ex1." in page
    assert "exact returned a solution that is proved optimal on 7, and proved 1 infeasible" in page
    failed = (tmp_path / "tables").glob("linear-failures.csv")
    assert not any("2006-ex1" in row["first"] for path in failed for row in rows(path))


def test_a_users_problem_is_run_again_when_its_file_changes(tmp_path):
    (problem := tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "one.py").write_text(ALWAYS_ONE)

    def compare():
        arguments = ["--problems", problem, "--solvers", "one.py", "--budget", 60, "--out", "out"]
        done = run("compare", *arguments, cwd=tmp_path)
        assert "chatter" not in done.stdout
        (row,) = rows(tmp_path / "out" / "results.csv")
        return round(float(row["value"]), 4), "1 of 1 trials to run" in done.stderr

    assert compare() == (2, True)
    assert compare() == (2, False)
    problem.write_text(MINE.replace("TARGET = 2", "TARGET = 4"))
    assert compare() == (10, True)
    solved = printed_json(run("solve", problem, "--solver", tmp_path / "one.py", "--budget", 60))
    assert (solved["value"], solved["certified"]) == (pytest.approx(10, abs=1e-4), False)

    problem.write_text("raise SystemExit('a report must not run me')")
    assert run("report", tmp_path / "out").returncode == 0
    assert "one *" in page_of(tmp_path / "out")


def test_a_varied_cell_gets_no_bound_and_its_report_needs_no_file(tmp_path):
    problem = Path(shutil.copy(EXAMPLES / "energy_cost.py", tmp_path))
    arguments = ["--problems", problem, "--instances", 2, "--budget", 60, "--out", tmp_path]
    done = run("compare", *arguments, "--solvers", "milp", "equal")
    assert done.returncode == 0, done.stderr
    results = [(r["solver"], r["status"], r["gap"]) for r in rows(tmp_path / "results.csv")]
    assert results == [("milp", "unsupported", ""), ("equal", "ok", "")] * 2
    problem.unlink()
    assert run("report", tmp_path).returncode == 0
    assert "The decision of equal on energy_cost-s0-000" in page_of(tmp_path)


def test_list_shows_options_and_what_each_solver_supports(tmp_path):
    done = run("compare", "--list", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])
    for text in ("milp (mathematical programming; solves: linear", "gap=0.0004 (float", "smd12"):
        assert text in done.stdout
    (tmp_path / "one.py").write_text(ALWAYS_ONE)
    mine = run("compare", "--list", "--solvers", "one.py", cwd=tmp_path).stdout
    assert mine.startswith("one (user; solves: any bi-level; from one.py)")
    assert "milp" not in mine
