"""A folder loses no finished trial, and reuses none that an edit has outdated."""

import json
import os
import re
import signal
import time

import pytest

from benchmarks.planning import fingerprints
from benchmarks.results.store import Store
from tests.benchmarks.commands import CELL, Command, is_running, rows, run, solver_file

pytestmark = pytest.mark.usefixtures("in_tmp_path")

# It notes each call, so that a test can count the trials that really ran.
COUNTS = "print(problem.name, file=open('calls', 'a'), flush=True)\nrun.report(even(problem))"


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_only_missing_or_outdated_trials_run(tmp_path):
    solver = solver_file(tmp_path / "mine.py", COUNTS)
    trials = tmp_path / "out" / "trials.jsonl"

    def calls_made(*options):
        (tmp_path / "calls").write_text("")
        done = run("compare", "--solvers", solver, "--out", "out", "--jobs", 1, *options)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "calls").read_text().split()

    assert calls_made("--instances", 2) == ["paper-s0-000", "paper-s0-001"]
    trials.write_bytes(torn := trials.read_bytes()[:-100])
    assert calls_made("--instances", 3) == ["paper-s0-001", "paper-s0-002"]
    first_results = rows(tmp_path / "out" / "results.csv")

    source = solver.read_text()
    solver.write_text(f"{source}# edited\n")
    assert calls_made("--instances", 1) == ["paper-s0-000"]
    solver.write_text(source)
    assert calls_made("--instances", 3) == []
    assert rows(tmp_path / "out" / "results.csv") == first_results
    assert trials.read_bytes().startswith(torn)
    assert calls_made("--instances", 3, "--solvers", "equal") == []
    assert len(rows(tmp_path / "out" / "results.csv")) == 6
    assert len(json.loads((tmp_path / "out/manifest.json").read_text())["earlier_commands"]) == 3


def test_results_are_the_same_with_two_jobs_and_after_a_full_disk(tmp_path):
    def compare(out, *options, **limits):
        lineup = ["random", "nblea-exact:max_evaluations=60", "rand1"]
        arguments = ["--problems", "paper", "--instances", 3, "--seeds", 4, "--budget", 600]
        return run("compare", *arguments, "--solvers", *lineup, "--out", out, *options, **limits)

    def values(out):
        results = rows(tmp_path / out / "results.csv")
        return [(row["instance"], row["solver"], row["seed"], row["value"]) for row in results]

    assert compare("two", "--jobs", 2).returncode == 0
    room = (tmp_path / "two" / "trials.jsonl").stat().st_size * 3 // 4
    stopped = compare("one", "--jobs", 1, largest_file_bytes=room)
    assert stopped.returncode == 2
    assert ".jsonl: cannot be written" in stopped.stderr
    whole_lines = (tmp_path / "one" / "trials.jsonl").read_text().count("\n")
    assert whole_lines > 0
    assert f"{36 - whole_lines} of 36 trials to run" in compare("one", "--jobs", 1).stderr
    assert values("one") == values("two")
    assert len({value for *_, value in values("one")}) > 12


def test_a_changed_option_or_problem_runs_again(tmp_path):
    def missing(solver, power_w):
        document = json.loads(CELL.read_text()) | {"total_power_w": power_w}
        (tmp_path / "cell.json").write_text(json.dumps(document))
        done = run("compare", "--problems", "cell.json", "--solvers", "equal", solver, "--out", "o")
        return re.search(r"(\d) of 2 trials to run", done.stderr)[1]

    assert missing("random", 12) == "2"
    assert missing("random:max_evaluations=5", 12) == "1"
    assert missing("random", 11) == "2"


def test_an_edit_during_a_run_stops_it_before_results_are_mixed(tmp_path):
    body = "if problem.name.endswith('1'): print('# edit', file=open(__file__, 'a'), flush=True)"
    solver = solver_file(tmp_path / "mine.py", body)
    done = run("compare", "--solvers", solver, "--jobs", 1, "--out", "out")
    assert done.returncode == 2
    assert "mine.py: it changed during the comparison" in done.stderr
    assert json.loads((tmp_path / "out/trials.jsonl").read_text())["instance"] == "paper-s0-000"


def test_outdated_tables_go_and_the_users_own_stay(tmp_path):
    store = Store(tmp_path)
    store.replace_all("tables", {"quality.csv": "old", "failures.csv": "old"})
    (tmp_path / "tables" / "mine.csv").write_text("mine")
    store.replace_all("tables", {"quality.csv": "new"})
    left = {path.name: path.read_text() for path in (tmp_path / "tables").iterdir()}
    assert left == {"quality.csv": "new", "mine.csv": "mine"}


def test_a_solvers_fingerprint_covers_the_modules_beside_it(tmp_path):
    solver = solver_file(tmp_path / "mine.py", "import helper")
    (tmp_path / "helper.py").write_text("from deeper.inner import STEP")
    (tmp_path / "deeper").mkdir()
    (tmp_path / "deeper" / "inner.py").write_text("STEP = 1")
    before = fingerprints.of_script(solver)
    (tmp_path / "unrelated.py").write_text("")
    assert fingerprints.of_script(solver) == before
    (tmp_path / "deeper" / "inner.py").write_text("STEP = 2")
    assert fingerprints.of_script(solver) != before


def test_killing_solve_leaves_no_helper_of_the_trial_or_of_loading_its_file(tmp_path):
    helper = 'print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, file=pids)'
    members = f'pids = open("pids", "a", 1)\n{helper}'
    solver = solver_file(tmp_path / "mine.py", "open('on', 'w')\ntime.sleep(600)", members=members)
    command = Command("solve", CELL, "--solver", solver, "--budget", 600)
    wait_until((tmp_path / "on").exists)
    loading, solving = (tmp_path / "pids").read_text().split()
    try:
        assert (is_running(loading), is_running(solving)) == (False, True)
    finally:
        command.process.kill()
    command.finish()
    wait_until(lambda: not is_running(solving))


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopping_a_run_leaves_no_process_and_keeps_its_trials(tmp_path, stop, code):
    body = """
    run.report(even(problem))
    if problem.name.endswith("1") and not os.path.exists("pids"):
        pids = [subprocess.Popen(["sleep", "600"], start_new_session=new).pid for new in (0, 1)]
        print(os.getppid(), os.getpid(), *pids, file=open("partial", "w"), flush=True)
        os.rename("partial", "pids")
        time.sleep(600)
    """
    solver = solver_file(tmp_path / "mine.py", body)
    arguments = [
        "--solvers",
        str(solver),
        "--budget",
        600,
        "--instances",
        2,
        "--jobs",
        1,
        "--out",
        "out",
    ]
    command = Command("compare", *arguments)
    try:
        wait_until((tmp_path / "pids").exists)
        second = run("compare", *arguments)
    finally:
        os.kill(command.process.pid, stop)
    done = command.finish()
    assert (second.returncode, done.returncode) == (2, code)
    assert "another comparison is writing here" in second.stderr
    assert "Traceback" not in done.stderr
    wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))
    assert json.loads((tmp_path / "out" / "trials.jsonl").read_text())["status"] == "ok"
    again = run("compare", *arguments)
    assert again.returncode == 0
    assert "1 of 2 trials to run" in again.stderr
