"""Whatever a solver does, it costs one row, keeps what it reported in time, and leaves nothing."""

import html
import json
import re
import xml.etree.ElementTree as ET
from types import SimpleNamespace

import pytest

from tests.benchmarks.commands import (
    CELL,
    compiled_tables,
    is_running,
    page_of,
    rows,
    run,
    solver_file,
)

HOSTILE = "=1+1<script>alert(1)</script>$\\frac{$[/bold]../a_b%&#^~漢яλسلام\x1b[2J"
REPORT = "run.report(even(problem))\n"
HOARDS = "kept = [bytes(10**6) for _ in range(1000)]"
ENDLESS = "while True: {}; time.sleep(1e-3)"
OTHER = "run.report(even(problem) | {'slice_power_w': [3, 3, 3 + run.rng.random()]})"
DITHERS = ENDLESS.format(OTHER)
FLOODS = f"while run.elapsed < 0.2: {OTHER}\n"
SPAWNS = """
helpers = [subprocess.Popen(["sleep", "600"], start_new_session=new) for new in (False, True)]
note(*(helper.pid for helper in helpers))
"""
NOTES = """
def note(*pids):
    with open(os.path.dirname(__file__) + "/pids", "a") as file:
        file.write("".join(f"{pid} " for pid in pids))
note(os.getpid())
"""
KILLS_ITS_WORKER = "os.kill(os.getppid(), 9); time.sleep(9)"
MILLION = "answer = even(problem)\nfor _ in range(10**6): run.report(answer)\n"
DEAF = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
# Each solver's body, its status, whether it keeps a value, and a part of its message.
MISBEHAVIOUR = {
    "hangs": (REPORT + "ctypes.PyDLL(None).sleep(600)", "timeout", True, "stopped"),
    "raises": (REPORT + "1 / 0", "error", True, "ZeroDivisionError"),
    "segfaults": (REPORT + "ctypes.string_at(0)", "crashed", True, "signal 11"),
    "exits": ("os._exit(0)", "crashed", False, "exited with code 0"),
    "exhausts-memory": (REPORT + HOARDS, "crashed", True, "may allocate 0.1 GB"),
    "ignores-its-budget": (REPORT + "time.sleep(run.remaining)\n" + DITHERS, "timeout", True, ""),
    "prints-without-end": (REPORT + ENDLESS.format("print('x' * 999)"), "timeout", True, "stopped"),
    "reports-without-end": (FLOODS + REPORT, "ok", True, ""),
    "reports-a-million-times": (MILLION + "time.sleep(600)", "timeout", True, "stopped"),
    "ignores-signals": (REPORT + DEAF + "time.sleep(600)", "timeout", True, "stopped"),
    "stops-itself": (REPORT + "os.kill(0, 19)", "timeout", True, "stopped"),
    "spawns-and-crashes": (REPORT + SPAWNS + "os.abort()", "crashed", True, "signal 6"),
    "spawns": (REPORT + SPAWNS, "ok", True, ""),
    "loses-its-worker": (SPAWNS + KILLS_ITS_WORKER, "crashed", False, "supervisor"),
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
        solver_file(folder / f"solver{index}.py", NOTES + body, name)
        for index, (name, (body, *_)) in enumerate(MISBEHAVIOUR.items())
    ]
    solvers.append(solver_file(folder / "picky.py", members="def declines(self, p): return 'no'"))
    document = json.loads(CELL.read_text()) | {"name": HOSTILE}
    document["slices"][0]["name"] = "$\\frac{$<b>"
    (cell := folder / "cell.json").write_text(json.dumps(document))
    arguments = ["--problems", cell, "--memory", 0.1, "--jobs", 4, "--out", folder]
    done = run("compare", *arguments, "--solvers", *solvers, figures=True)
    assert done.returncode == 1, done.stderr
    results = rows(folder / "results.csv")
    assert len(results) == len(solvers)
    by_solver = {row["solver"].removeprefix("'"): row for row in results}
    lines = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    stored = {line["solver"]: line for line in lines}
    return SimpleNamespace(done=done, out=folder, rows=by_solver, stored=stored)


@pytest.mark.parametrize("name", MISBEHAVIOUR)
def test_a_misbehaving_solver_costs_one_row(unruly, name):
    _, status, keeps_value, message = MISBEHAVIOUR[name]
    row = unruly.rows[name]
    assert row["status"] == status
    assert row["value"] == (unruly.rows["raises"]["value"] if keeps_value else "")
    assert message in row["message"]
    assert html.escape(message).replace("\x1b", " ") in page_of(unruly.out)
    assert row["bound"] == ""


def test_failures_score_zero_and_declining_is_not_a_failure(unruly):
    table = {row["solver"]: row for row in rows(unruly.out / "tables/slicing-files-quality.csv")}
    assert (table["silent"]["value"], table["silent"]["failures"]) == ("0.0", "1")
    assert unruly.rows["picky"]["status"] == "unsupported"
    assert "picky" not in table


def test_the_terminal_says_why_a_trial_failed(unruly):
    assert "raises: error in 1 trial: ZeroDivisionError: division by zero\n" in unruly.done.stderr


def test_no_process_outlives_its_trial(unruly):
    pids = (unruly.out / "pids").read_text().split()
    assert len(pids) == len(MISBEHAVIOUR) + 6
    assert not any(map(is_running, pids))


def test_floods_of_output_and_of_reports_are_cut_short(unruly):
    assert unruly.stored["prints-without-end"]["log"].strip("x\n") == ""
    assert 0 < len(unruly.stored["prints-without-end"]["log"]) <= 8192
    assert len(unruly.stored["reports-without-end"]["incumbents"]) <= 21
    assert (unruly.out / "trials.jsonl").stat().st_size < 200_000


def test_names_stay_text(unruly):
    page = page_of(unruly.out)
    assert "<script" not in page
    assert HOSTILE.replace("\x1b", " ") in unruly.done.stdout
    assert "\x1b" not in unruly.done.stdout + unruly.done.stderr
    assert unruly.rows[HOSTILE]["solver"] == unruly.rows[HOSTILE]["instance"] == f"'{HOSTILE}"
    drawing = ET.parse(unruly.out / "figures" / "slicing-files-allocation.svg")
    assert "$\\frac{$<b>" in "".join(drawing.getroot().itertext())
    assert "<script" not in (unruly.out / "tables" / "slicing-files-quality.tex").read_text()


def test_no_name_reaches_a_path(unruly):
    written = [path.relative_to(unruly.out) for path in unruly.out.rglob("*")]
    assert all(re.fullmatch(r"((figures|tables)/)?[\w.-]+", str(path), re.A) for path in written)
    assert not list(unruly.out.parent.glob("a_b*"))


def test_every_table_compiles_whatever_its_names(unruly, tmp_path):
    assert compiled_tables(unruly.out, tmp_path) == 3
