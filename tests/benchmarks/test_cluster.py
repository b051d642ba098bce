"""`--scheduler`, on a real Dask scheduler and workers that listen on loopback only."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import bilevel
from benchmarks.cluster import parcels
from benchmarks.planning import entrants
from tests.benchmarks.commands import ADMISSION, Command, is_running, rows, run, solver_file
from tests.benchmarks.test_retraining import STUDY, compare, learner_file

pytest.importorskip("distributed")

# While the file "hold" exists, the first trial to get here says where it runs, and waits.
HELD = """
from beside import POWER_SHARE
if os.path.exists({hold!r}):
    os.rename({hold!r}, {hold!r} + ".taken")
    with open({hold!r} + ".new", "w") as file:
        print(os.environ["WORKER"], os.getpid(), os.getppid(), __file__, file=file)
    os.rename({hold!r} + ".new", {hold!r} + ".by")
    time.sleep(600)
answer = even(problem)
share = POWER_SHARE * run.rng.uniform(0.9, 1)
run.report(answer | {{"slice_power_w": [share * p for p in answer["slice_power_w"]]}})
"""


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and its two workers."""
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    found = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options, **environment):
            line = [sys.executable, "-m", f"distributed.cli.dask_{role}", *loopback, *options]
            environment |= os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            process = stack.enter_context(subprocess.Popen(line, env=environment))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", found)
        options = "--scheduler-file", found, "--nthreads", "1", "--no-nanny", "--local-directory"
        workers = [start("worker", *options, tmp_path / f"w{n}", WORKER=str(n)) for n in range(2)]
        wait_for(lambda: found.exists() and found.read_text().endswith("}"))
        yield json.loads(found.read_text())["address"], workers


def test_results_are_those_of_a_local_run_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster
    home = tmp_path / "home"
    solver_file(home / "held.py", HELD.format(hold=str(tmp_path / "hold")))
    (home / "beside.py").write_text("POWER_SHARE = 0.8")
    options = "--problems", "paper", "--instances", 4, "--solvers", "random", "held.py", "--budget"
    assert run("compare", *options, 900, "--out", "local", cwd=home).returncode == 0

    (tmp_path / "hold").touch()
    command = Command("compare", *options, 900, "--out", "far", "--scheduler", address, cwd=home)
    wait_for(lambda: (tmp_path / "hold.by").exists() or not command.process.is_alive())
    assert command.process.is_alive(), command.finish().stderr
    number, trial, supervisor, file = (tmp_path / "hold.by").read_text().split()
    assert file.startswith(str(tmp_path / f"w{number}"))  # It runs a copy that was sent.
    stored = home / "far" / "trials.jsonl"  # A trial is kept before its instance is finished.
    wait_for(lambda: stored.exists() and stored.read_text().count("\n") == 7)
    workers[int(number)].kill()
    done = command.finish()
    assert done.returncode == 0, done.stderr
    wait_for(lambda: not is_running(trial) and not is_running(supervisor))

    local, far = (
        [[row[key] for key in ("key", "status", "value", "host")] for row in rows(path)]
        for path in (home / "local" / "results.csv", home / "far" / "results.csv")
    )
    assert far == local
    assert [(status, host) for _, status, _, host in far] == [("ok", socket.gethostname())] * 8
    assert stored.read_text().count("\n") == 9  # The lost worker's instance ran again in full.
    assert not list((tmp_path / f"w{1 - int(number)}").rglob("held.py"))


def test_problems_and_solvers_work_from_a_parcel_once_the_originals_are_gone(tmp_path):
    solver = solver_file(tmp_path / "home" / "mine.py")
    trace = shutil.copy(ADMISSION / "scenario-1.csv", solver.parent)
    script = solver.with_name("cells.py")
    script.write_text("import bilevel\nproblem = bilevel.load('paper')")
    problems = [bilevel.load("scenario-1").with_trace(trace), bilevel.instances(script, 2)[1]]
    entrant, requests = entrants.inspect(str(solver)), len(problems[0].trace)
    parcel = parcels.pack(problems, [entrant])
    jobs = [parcels.Job.of(problem, []) for problem in problems]
    shutil.rmtree(solver.parent)

    parcel.unpack(root := tmp_path / "worker")
    link, cell = (job.problem(root) for job in jobs)
    assert (link.name, len(link.trace)) == (problems[0].name, requests)
    assert cell.file == problems[1].file
    assert entrants.inspect(parcels.moved(entrant, root).spec).label == "mine"
    with pytest.raises(bilevel.InputError, match="install the same one"):
        parcel._replace(code="other").unpack(root)


def test_a_study_trains_here_and_its_models_are_sent_along(cluster, tmp_path):
    learner_file(tmp_path / "mine.py")
    (tmp_path / "study.toml").write_text(STUDY.replace("[6, 9]", "[6]"))
    far = compare(tmp_path, "--scheduler", cluster[0])
    assert [row["training_seed"] for row in far.results] == ["0", "1", ""] * 2
    assert rows(tmp_path / "out" / "tables" / "learned-models.csv")[0]["models"] == "2"
    (tmp_path / "out" / "trials.jsonl").unlink()
    local = compare(tmp_path)
    assert len(local.trainings) == 2
    assert [float(r["value"]) for r in far.results] == [float(r["value"]) for r in local.results]


def test_an_address_that_is_none_is_refused_before_anything_is_trained_or_written(tmp_path):
    learner_file(tmp_path / "mine.py")
    (tmp_path / "study.toml").write_text(STUDY)
    done = run("compare", "--scheduler", "nonsense://127.0.0.1", "study.toml", cwd=tmp_path)
    assert done.returncode == 2
    assert "expected a Dask scheduler" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"mine.py", "study.toml"}
