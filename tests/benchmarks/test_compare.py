"""`compare` and `report`, run as a user runs them."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.benchmarks.commands import CELL, DATA, compiled_tables, page_of, rows, run, solver_file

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


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    """A comparison in which nothing fails."""
    folder = tmp_path_factory.mktemp("fair")
    (folder / "mine.py").write_text(TEN_LINES)
    solvers = ["mine.py", solver_file(folder / "boaster.py", BOASTS), "milp", "equal"]
    arguments = ["--problems", DATA / "instances", "--solvers", *solvers, "--budget", 30]
    done = run("compare", *arguments, cwd=folder, figures=True)
    assert done.returncode == 0, done.stderr
    (out,) = (folder / "reports").iterdir()
    table = {row["solver"]: row for row in rows(out / "tables" / "slicing-files-quality.csv")}
    page = page_of(out)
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
    assert "<code>mine</code>" in (fair.out / "report.html").read_text()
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
    assert fair.page.count("<svg") == len(list((fair.out / "figures").glob("*.svg"))) == 7
    assert not any(word in fair.page for word in ("<script", "<link", "<img", 'href="http'))


def test_every_figure_is_a_vector_pdf_and_every_table_latex_and_csv(fair, tmp_path):
    assert (fair.out / "report.pdf").read_bytes().startswith(b"%PDF")
    for drawing in (fair.out / "figures").glob("*.svg"):
        content = drawing.with_suffix(".pdf").read_bytes()
        assert content.startswith(b"%PDF")
        assert b"/MediaBox [ 0 0 244.8 " in content  # One column of 3.4 inches.
        assert b"/Type3" not in content
        assert b"/Subtype /Image" not in content
    value = float(fair.table["mine"]["value"])
    assert f"mine & {value:.2f} & " in (fair.out / "tables/slicing-files-quality.tex").read_text()
    assert compiled_tables(fair.out, tmp_path) == len(list((fair.out / "tables").glob("*.csv")))


def test_report_rebuilds_the_same_page_from_the_stored_files(fair, tmp_path):
    for name in ("manifest.json", "trials.jsonl", "solutions.jsonl", "instances.jsonl"):
        shutil.copy(fair.out / name, tmp_path)
    assert run("report", tmp_path, figures=True).returncode == 0
    assert page_of(tmp_path) == fair.page


def test_a_report_of_an_unfinished_run_says_so(fair, tmp_path):
    shutil.copytree(fair.out, tmp_path, dirs_exist_ok=True)
    lines = (tmp_path / "trials.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "trials.jsonl").write_text("".join(lines[:-1]))
    assert run("report", tmp_path).returncode == 0
    assert "Only 11 of 12 instances" in page_of(tmp_path)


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
