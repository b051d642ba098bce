"""`compare` and `report`, run as a user runs them."""

import html
import json
import shutil
import xml.etree.ElementTree as ET
from types import SimpleNamespace

import pytest

from tests.benchmarks.commands import CELL, DATA, rows, run, solver_file

TEN_LINES = """\
from solvers import Solver

class Mine(Solver):
    name = "mine"

    def solve(self, problem, run):
        print("chatter")
        run.report({"slice_of_subchannel": [0] * 14 + [1] * 6, "slice_power_w": [5.5, 6.5, 0]})
"""

# It serves every user in turn, which no follower would do.
BOASTS = """
slices = [0] * 2 + [1] * 6 + [2] * 12
users = [0, 1] + [0, 1, 2] * 2 + [0, 1, 2, 3] * 3
run.report({"slice_of_subchannel": slices, "slice_power_w": [1.2, 3.6, 7.2],
            "user_of_subchannel": users, "subchannel_power_w": [0.6] * 20})
"""

HOSTILE = "=1+1<script>alert(1)</script>$\\frac{$[/bold]"


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    """A comparison in which nothing fails."""
    folder = tmp_path_factory.mktemp("fair")
    (folder / "mine.py").write_text(TEN_LINES)
    solvers = ["mine.py", solver_file(folder / "boaster.py", BOASTS), "milp", "equal"]
    arguments = ["--problems", DATA / "instances", "--solvers", *solvers, "--budget", 30]
    done = run("compare", *arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    (out,) = (folder / "reports").iterdir()
    table = {row["solver"]: row for row in rows(out / "tables" / "slicing-files-quality.csv")}
    page = (out / "report.html").read_text()
    return SimpleNamespace(done=done, out=out, page=page, table=table)


def test_every_trial_has_a_row_with_the_promised_columns(fair):
    results = rows(fair.out / "results.csv")
    promised = "suite,instance,solver,seed,status,value,claimed_value,bound,certified,seconds"
    assert ",".join(results[0]).startswith(f"{promised},cpu_seconds")
    assert len({(row["instance"], row["solver"]) for row in results}) == len(results) == 48
    assert {row["status"] for row in results} == {"ok"}


def test_a_ten_line_solver_appears_in_the_report(fair):
    assert ">mine</td>" in fair.page
    assert ">mine</text>" in fair.page
    assert "mine" in fair.done.stdout
    assert "chatter" not in fair.done.stdout
    assert fair.done.stdout.splitlines()[-1].endswith("report.html")


def test_a_solver_that_overclaims_is_ranked_by_what_it_earns(fair):
    boaster, mine = fair.table["boaster"], fair.table["mine"]
    assert float(boaster["claimed_value"]) > float(mine["value"]) > float(boaster["value"])
    assert list(fair.table).index("mine") < list(fair.table).index("boaster")
    claim, value = float(boaster["claimed_value"]), float(boaster["value"])
    assert f"boaster claims {claim:.2f} and earns {value:.2f}" in fair.page


def test_the_gap_is_to_the_bound_of_milp(fair):
    results = rows(fair.out / "results.csv")
    bounds = [float(row["bound"]) for row in results if row["solver"] == "milp"]
    values = [float(row["value"]) for row in results if row["solver"] == "mine"]
    gaps = [1 - value / bound for value, bound in zip(values, bounds, strict=True)]
    assert float(fair.table["mine"]["gap"]) == pytest.approx(sum(gaps) / 12)


def test_the_page_needs_no_other_file(fair):
    assert fair.page.count("<svg") == len(list((fair.out / "figures").iterdir())) == 3
    assert not any(word in fair.page for word in ("<script", "<link", "<img", 'href="http'))


def test_report_rebuilds_the_same_page_from_the_stored_files(fair, tmp_path):
    for name in ("manifest.json", "trials.jsonl", "instances.jsonl"):
        shutil.copy(fair.out / name, tmp_path)
    assert run("report", tmp_path).returncode == 0
    assert (tmp_path / "report.html").read_text() == fair.page


def test_a_report_of_an_unfinished_run_says_so(fair, tmp_path):
    shutil.copytree(fair.out, tmp_path, dirs_exist_ok=True)
    lines = (tmp_path / "trials.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "trials.jsonl").write_text("".join(lines[:-1]))
    assert run("report", tmp_path).returncode == 0
    assert "Only 11 of 12 instances" in (tmp_path / "report.html").read_text()


REPORT = "run.report(even(problem))\n"
# Each solver's body, its status, whether it keeps a value, and a part of its message.
MISBEHAVIOUR = {
    "hangs": (REPORT + "while True: pass", "timeout", True, "stopped"),
    "raises": (REPORT + "1 / 0", "error", True, "ZeroDivisionError"),
    "segfaults": (REPORT + "ctypes.string_at(0)", "crashed", True, "signal 11"),
    "exits": ("os._exit(0)", "crashed", False, "exited with code 0"),
    "exhausts-memory": ("bytearray(1 << 60)", "crashed", False, "MemoryError"),
    "loses-its-worker": ("os.kill(os.getppid(), 9); time.sleep(9)", "crashed", False, "supervisor"),
    "garbage": ("run.report({'slice_of_subchannel': 'x'})", "error", False, "expected 20"),
    "silent": ("sys.stdout.write('x' * 10**6)", "no_solution", False, "nothing was reported"),
    "late": ("time.sleep(run.remaining + 0.01)\n" + REPORT, "no_solution", False, "in time"),
    "ends-infeasible": (
        REPORT + "run.report(even(problem) | {'slice_power_w': [9, 9, 9]})",
        "no_solution",
        False,
        "total_power",
    ),
    "false-bound": ("run.bound(1.0)", "error", False, "a bound of 1,"),
    "false-proof": ("run.proved_infeasible = True", "error", False, "no solution"),
    "edits-the-problem": ("problem.cell.price[:] = 100\n" + REPORT, "ok", True, ""),
    HOSTILE: (REPORT + f"raise ValueError({HOSTILE!r})", "error", True, HOSTILE),
}


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unruly")
    solvers = [
        solver_file(folder / f"solver{index}.py", body, name)
        for index, (name, (body, *_)) in enumerate(MISBEHAVIOUR.items())
    ]
    solvers.append(solver_file(folder / "picky.py", members="def declines(self, p): return 'no'"))
    document = json.loads(CELL.read_text()) | {"name": HOSTILE}
    document["slices"][0]["name"] = "$\\frac{$<b>"
    (cell := folder / "cell.json").write_text(json.dumps(document))
    done = run("compare", "--problems", cell, "--solvers", *solvers, "--out", folder)
    assert done.returncode == 1, done.stderr
    results = rows(folder / "results.csv")
    assert len(results) == len(solvers)
    by_solver = {row["solver"].removeprefix("'"): row for row in results}
    return SimpleNamespace(done=done, out=folder, rows=by_solver)


@pytest.mark.parametrize("name", MISBEHAVIOUR)
def test_a_misbehaving_solver_costs_one_row(unruly, name):
    _, status, keeps_value, message = MISBEHAVIOUR[name]
    row = unruly.rows[name]
    assert row["status"] == status
    assert row["value"] == (unruly.rows["raises"]["value"] if keeps_value else "")
    assert message in row["message"]
    assert html.escape(message) in (unruly.out / "report.html").read_text()
    assert row["bound"] == ""


def test_failures_score_zero_and_declining_is_not_a_failure(unruly):
    table = {row["solver"]: row for row in rows(unruly.out / "tables/slicing-files-quality.csv")}
    assert (table["silent"]["value"], table["silent"]["failures"]) == ("0.0", "1")
    assert unruly.rows["picky"]["status"] == "unsupported"
    assert "picky" not in table


def test_the_terminal_says_why_a_trial_failed(unruly):
    assert "raises: error in 1 trial: ZeroDivisionError: division by zero\n" in unruly.done.stderr


def test_a_flood_of_output_is_cut_short(unruly):
    assert (unruly.out / "trials.jsonl").stat().st_size < 200_000


def test_names_stay_text(unruly):
    page = (unruly.out / "report.html").read_text()
    assert "<script" not in page
    assert HOSTILE in unruly.done.stdout
    assert unruly.rows[HOSTILE]["solver"] == unruly.rows[HOSTILE]["instance"] == f"'{HOSTILE}"
    drawing = ET.parse(unruly.out / "figures" / "slicing-files-allocation.svg")
    assert "$\\frac{$<b>" in "".join(drawing.getroot().itertext())


def test_things_with_one_name_are_told_apart(tmp_path):
    (cells := tmp_path / "cells").mkdir()
    shutil.copy(CELL, cells / "a.json")
    (cells / "b.json").write_text(json.dumps(json.loads(CELL.read_text()) | {"total_power_w": 6}))
    solver_file(tmp_path / "one" / "mine.py")
    solver_file(tmp_path / "two" / "mine.py")
    solver_file(tmp_path / "equal.py")
    solvers = ["one/mine.py", "two/mine.py", "equal.py", "equal", "equal:max_evaluations=1"]
    arguments = ["--problems", "cells", CELL, "--solvers", *solvers, "./equal.py", "--out", "out"]
    assert run("compare", *arguments, cwd=tmp_path).returncode == 0
    results = rows(tmp_path / "out" / "results.csv")
    assert len(results) == 10
    assert {row["instance"] for row in results} == {f"cell-00 (cells/{x}.json)" for x in "ab"}
    assert [row["solver"] for row in results[:5]] == [
        "mine (one/mine.py)",
        "mine (two/mine.py)",
        "equal (equal.py)",
        "equal",
        "equal:max_evaluations=1",
    ]


def test_the_smd_suite_reports_errors_and_evaluations(tmp_path):
    solvers = ["nblea:max_evaluations=5000", "random", "equal"]
    arguments = ["--suite", "smd", "--solvers", *solvers, "--seeds", 2, "--budget", 60]
    done = run("compare", *arguments, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    results = rows(tmp_path / "results.csv")
    assert {row["status"] for row in results if row["solver"] == "equal"} == {"unsupported"}
    (nblea,) = [r for r in rows(tmp_path / "tables/smd-smd1-effort.csv") if "nblea" in r["solver"]]
    assert float(nblea["follower_evaluations"]) > float(nblea["leader_evaluations"]) > 0
    for row in rows(tmp_path / "tables" / "smd-smd11-quality.csv"):
        assert float(row["gap"]) == pytest.approx(float(row["value"]) + 1, abs=1e-5)
