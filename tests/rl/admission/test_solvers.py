import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bilevel
import solvers
from rl import models
from tests.bilevel.admission.oracle import variant

LEARNED = pytest.mark.parametrize("solver", ["ppo", "ppo-paper"])


def decisions(problem, solver):
    return problem.read_solution(solvers.solve(problem, solver).solution)


def edited(problem, edit, folder):
    problem.write_trace(folder / "t.csv")
    edit(pd.read_csv(folder / "t.csv")).to_csv(folder / "t.csv", index=False)
    return problem.with_trace(folder / "t.csv")


@pytest.mark.parametrize(
    ("solver", "name", "least_gain"),
    [
        ("ppo", "scenario-1", 0.13),
        ("ppo", "scenario-2", 0.11),
        ("ppo", "cell", 0.12),
        ("ppo-paper", "scenario-1", 0.024),
        ("ppo-paper", "scenario-2", 0.017),
        ("ppo-paper", "cell", 0.0),
    ],
)
def test_shipped_models_keep_their_gain_over_fifo(solver, name, least_gain):
    ours = fifo = 0.0
    for problem in bilevel.instances(name, 8):
        result = solvers.solve(problem, solver)
        ours += bilevel.referee(problem, result.solution).value
        fifo += bilevel.referee(problem, solvers.solve(problem, "fifo").solution).value
    assert ours / fifo - 1 >= least_gain
    assert result.details["model_differences"] == []
    assert result.details["model"]["command"].startswith(
        f"python -m rl.train {solver} --problem {name}"
    )
    assert (
        result.details["training_seconds"]
        == models.load(result.details["model"]["folder"]).record.training_seconds
    )


@LEARNED
@pytest.mark.parametrize("cut", [400, 1500, 3000])
def test_the_future_does_not_change_a_decision(solver, cut, tmp_path):
    def other_future(table):
        later = table.index >= cut
        table.loc[later, "bandwidth"] = 1.0
        return table[~later | (table["kind"] == "deploy")]

    problem = bilevel.load("scenario-2").drawn(0, deployments=25)
    before, after = (
        decisions(problem, solver),
        decisions(edited(problem, other_future, tmp_path), solver),
    )
    assert 0 < before[:cut].sum() < cut
    assert np.array_equal(before[:cut], after[:cut])


@LEARNED
@pytest.mark.parametrize("known", [True, False])
def test_hidden_durations_change_no_decision(solver, known, tmp_path):
    def stretch_to_just_before_the_next_arrival(table):
        table = table[table["kind"] == "deploy"]
        ends = np.searchsorted(table["time"], table["time"] + table["duration"])
        latest = np.append(table["time"], table["time"].max() + 50)[ends]
        return table.assign(duration=(latest - table["time"] - 1e-7).clip(lower=table["duration"]))

    problem = variant(durations_known=known).drawn(0)
    plain = decisions(edited(problem, lambda t: t[t["kind"] == "deploy"], tmp_path), solver)
    stretched = decisions(
        edited(problem, stretch_to_just_before_the_next_arrival, tmp_path), solver
    )
    assert np.array_equal(plain, stretched) != known


@LEARNED
def test_a_long_trace_and_a_second_trace_start_from_the_right_memory(solver, monkeypatch):
    problem = bilevel.load("scenario-1")
    whole = decisions(problem, solver)
    monkeypatch.setattr(solvers.policy, "_ROWS_BETWEEN_PULSES", 100)
    assert np.array_equal(decisions(problem, solver), whole)


@LEARNED
def test_other_differences_are_stated(solver):
    result = solvers.solve(variant(last_class={"price": 2}, durations_known=False), solver)
    assert result.details["knew"] == []
    assert result.details["model_differences"] == [
        "durations_known is false, and was true in training",
        "class-2: price is 2.0, and was 1.1 in training",
    ]


@LEARNED
@pytest.mark.parametrize("problem", [variant(capacity=11), variant(last_class={"levels": [2, 7]})])
def test_a_model_that_does_not_fit_is_never_run(solver, problem):
    for spec in (solver, f"{solver}:model={models.SHIPPED / solver / 'scenario-1'}"):
        result = solvers.solve(problem, spec)
        assert result.status == "unsupported"
        assert f"python -m rl.train {solver} --problem" in result.message


def test_a_training_option_is_not_silently_ignored_in_solving():
    result = solvers.solve(bilevel.load("scenario-1"), "ppo-paper:gamma=0.5")
    assert result.status == "unsupported"
    assert "gamma: for rl.train only" in result.message


def test_solving_imports_no_torch():
    script = (
        "import sys, bilevel, solvers\n"
        "assert solvers.solve(bilevel.load('scenario-1'), 'ppo').status == 'ok'\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], check=True)


def test_a_model_written_again_to_its_folder_is_played_with_its_new_weights(tmp_path):
    _, record, weights = models.load(models.SHIPPED / "ppo" / "scenario-1")
    fields = {key: value for key, value in record if key not in ("format", "weights_sha256")}
    problem = bilevel.load("scenario-1").drawn(0, deployments=10)
    for bias, accepts in (1e6, True), (-1e6, False):
        models.save(tmp_path, weights | {"actor.4.bias": np.float32([bias])}, **fields)
        assert decisions(problem, f"ppo:model={tmp_path}").any() == accepts
