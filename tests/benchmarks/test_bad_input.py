"""Bad input exits 2 with its cause, and writes nothing."""

import json
import math

import pytest

import bilevel
from benchmarks import compare, report, score, solve
from benchmarks.planning import entrants
from tests.benchmarks.commands import CELL, run, solver_file

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def refusal(tmp_path, capsys):
    """Calls a command, checks that it exits 2 and leaves all files alone, and gives its message."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def call(command, *arguments):
        before = files()
        try:
            code = command.main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert (code, printed.out, files()) == (2, "", before)
        return printed.err

    return call


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--instances 0", "--instances: expected a whole number from 1"),
        ("--seeds 1.5", "--seeds: expected a whole number"),
        ("--seed -1", "--seed: expected a whole number from 0"),
        ("--jobs 0", "--jobs: expected a whole number from 1"),
        ("--budget nan", "--budget: expected a positive number"),
        ("--memory 0", "--memory: expected a positive number of gigabytes"),
        ("--list --solvers nbela", "did you mean 'nblea'"),
        ("--budget 0", "--budget: expected a positive number"),
        ("--suite slice", "invalid choice: 'slice'"),
        ("--solvers ppo:model=absent", "absent/model.json: cannot be read"),
        ("--solvers equal nbela", "did you mean 'nblea'"),
        ("--solvers equal:speed=3", "unknown option 'speed'"),
        ("--solvers equal:max_evaluations=many", "max_evaluations"),
        ("--solvers absent.py", "absent.py: cannot be read"),
        ("--problems paper absent.json", "absent.json: cannot be read"),
        ("--problems .", "expected a folder with .json problem files"),
    ],
)
def test_compare_refuses_bad_arguments(refusal, arguments, cause):
    assert cause in refusal(compare, *arguments.split())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"total_power_w": math.nan}, "total_power_w"),
        ({"min_power_w": 5}, "min_power_w: expected at most max_power_w"),
        ({"total_power": 1}, "did you mean 'total_power_w'"),
        ({"format": 2}, "format 2"),
    ],
)
def test_every_command_names_the_file_and_field(refusal, tmp_path, change, cause):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(CELL.read_text()) | change))
    for message in (
        refusal(compare, "--problems", CELL, "."),
        refusal(solve, "bad.json", "--solver", "equal"),
        refusal(score, "bad.json", "solution.json"),
    ):
        assert "bad.json: " in message
        assert cause in message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def solve(:", "SyntaxError"),
        ("import absent_module", "line 1: ModuleNotFoundError"),
        ("x = 1", "expected a class that extends solvers.Solver"),
        ("import ctypes; ctypes.string_at(0)", "died of signal 11"),
    ],
)
def test_a_solver_file_that_does_not_load_is_bad_input(refusal, tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    message = refusal(compare, "--solvers", "mine.py")
    assert "mine.py" in message
    assert cause in message


def test_a_solver_file_that_never_loads_is_stopped(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(entrants, "SETUP_LIMIT_S", 0.1)
    (tmp_path / "mine.py").write_text("while True: pass")
    assert "took more than 0.1 s" in refusal(solve, "paper", "--solver", "mine.py")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("out", "mine", "expected a folder, found a file"),
        ("out/results.csv", "mine", "would overwrite"),
        ("out/manifest.json", "{}", "expected the manifest of a comparison"),
        ("out/manifest.json", '{"kind": "comparison", "format": 2}', "has format 2"),
    ],
)
def test_compare_overwrites_nothing_of_others(refusal, tmp_path, name, content, cause):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    solver = solver_file(tmp_path / "mine.py")
    assert cause in refusal(compare, "--solvers", solver, "--out", "out")


def test_report_refuses_a_folder_without_results(refusal):
    assert "manifest.json: cannot be read" in refusal(report, ".")


def test_a_solution_of_the_wrong_length_exits_2_without_a_traceback(tmp_path):
    solution = {"slice_of_subchannel": [0], "slice_power_w": [1, 1, 1]}
    (tmp_path / "short.json").write_text(json.dumps(solution))
    done = run("score", CELL, "short.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: short.json: slice_of_subchannel: expected 20 entries")


def test_a_bad_trace_is_refused_with_its_row(refusal, tmp_path):
    header = "id,time,class,kind,bandwidth,duration,parent"
    (tmp_path / "log.csv").write_text(f"{header}\n0,0,class-0,deploy,2,-1,\n")
    document = bilevel.load("scenario-1").document() | {"traces": {"test": ["log.csv"]}}
    (tmp_path / "link.json").write_text(json.dumps(document))
    for message in (
        refusal(solve, "scenario-1", "--solver", "fifo", "--trace", "log.csv"),
        refusal(compare, "--problems", "link.json"),
    ):
        assert "log.csv: " in message
        assert "duration" in message


def test_a_trace_needs_an_admission_problem(refusal):
    assert "--trace: expected" in refusal(solve, "paper", "--solver", "equal", "--trace", "log.csv")
