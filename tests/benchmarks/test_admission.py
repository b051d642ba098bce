"""Admission through `solve`, `score`, `compare` and the report."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pytest

import bilevel
import solvers
from benchmarks.planning import entrants
from benchmarks.reporting.chapters.admission import paper
from benchmarks.running import preparation, trial
from solvers.admission.rules import Fifo
from tests.benchmarks.commands import (
    ADMISSION,
    CELL,
    page_of,
    policy_file,
    printed_json,
    rows,
    run,
    solver_file,
)

SCENARIO, TRACE = ADMISSION / "scenario-1.json", ADMISSION / "scenario-1.csv"
EXPECTED = json.loads((ADMISSION / "expected.json").read_text())["scenario-1"]


def revenue(problem, solver):
    return bilevel.referee(problem, solvers.solve(problem, solver).solution).value


def test_solve_replays_a_trace_whatever_the_budget():
    done = run("solve", SCENARIO, "--solver", "fifo", "--trace", TRACE, "--budget", 1e-6)
    result = printed_json(done)
    assert result["status"] == "ok"
    assert result["value"] == pytest.approx(EXPECTED["fifo"]["revenue"], rel=1e-6)
    assert result["metrics"]["seconds_per_decision"] > 0


def test_solve_derives_a_scenario_and_draws_its_trace_from_the_seed(tmp_path):
    result = printed_json(run("solve", CELL, "--solver", "mdp", "--seed", 3))
    scenario = bilevel.catalog.derived(bilevel.load(CELL), "admission")
    assert result["value"] == revenue(scenario.drawn(3), "mdp")
    assert result["metrics"]["steady_rate"] > result["metrics"]["fifo_steady_rate"]
    (path := tmp_path / "solution.json").write_text(json.dumps(result["solution"]))
    assert printed_json(run("score", CELL, path))["value"] == result["value"]


def test_a_slicing_problem_that_gives_no_scenario_is_unsupported(tmp_path):
    document = json.loads(CELL.read_text()) | {"noise_dbm_per_hz": -60}
    (path := tmp_path / "noisy.json").write_text(json.dumps(document))
    record = trial.run(bilevel.load(path), entrants.inspect("fifo"), 0, 1.0)
    assert record.status == "unsupported"
    assert "gives no admission scenario" in record.message


def test_a_policy_is_stopped_by_silence_and_not_by_its_total_time(tmp_path):
    problem = bilevel.load("scenario-1").drawn(0, deployments=5)
    preparation.warm_up([(problem, entrants.inspect("fifo"))])

    def play(body):
        entrant = entrants.inspect(str(policy_file(tmp_path / "slow.py", body)))
        return trial.run(problem, entrant, 0, 0.01)

    slow = play("time.sleep(0.3 * (self.count <= 8)); return True")
    assert (slow.status, slow.verdict.value) == ("ok", revenue(problem, "fifo"))
    assert slow.seconds > 2.4
    stuck = play("time.sleep(60 * (self.count == 9)); return True")
    assert (stuck.status, stuck.message) == (
        "timeout",
        "it was stopped after 2 s without a decision",
    )


def test_a_compiled_policy_may_take_long_over_a_batch_and_is_fitted_once(monkeypatch):
    play, fits = Fifo.play, []

    def slowly(self, state, fitted, rng):
        time.sleep(2.2 * bilevel.admission.simulator.waiting(state))
        play(self, state, fitted, rng)

    monkeypatch.setattr(Fifo, "play", slowly)
    monkeypatch.setattr(Fifo, "fit", lambda self, scenario: fits.append(scenario) or len(fits))
    monkeypatch.setattr(Fifo, "describe", lambda self, fitted: {"fit": fitted, "fits": len(fits)})
    first, second = (bilevel.load("scenario-1").drawn(0, i, deployments=5) for i in range(2))
    entrant = entrants.inspect("fifo:max_evaluations=7")  # Options that no other test has fitted.
    preparation.warm_up([(first, entrant)])
    assert len(fits) == 1
    record = trial.run(second, entrant, 0, 1.0)
    assert (record.status, record.details["fit"], record.details["fits"]) == ("ok", 1, 1)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    lineup = ["fifo", "peak", "mdp", "hindsight:max_evaluations=200"]
    arguments = ["--problems", "scenario-1", "--instances", 8, "--budget", 60, "--out", out]
    done = run("compare", *arguments, "--solvers", *lineup)
    assert done.returncode == 0, done.stderr
    results = rows(out / "results.csv")

    def values(solver, column="value"):
        return np.array([float(r[column]) for r in results if r["solver"].startswith(solver)])

    def table(name):
        return {r["solver"]: r for r in rows(out / "tables" / f"admission-scenario-1-{name}.csv")}

    page = page_of(out)
    return SimpleNamespace(out=out, results=results, values=values, table=table, page=page)


def test_a_bound_alone_is_ok_and_is_not_ranked(compared):
    assert {(row["suite"], row["status"]) for row in compared.results} == {("admission", "ok")}
    assert set(compared.table("revenue")) == {"fifo", "peak", "mdp"}
    assert "None, in 32 trials" in compared.page


def test_the_tables_follow_from_the_results(compared):
    values, earned, costs = compared.values, compared.table("revenue"), compared.table("costs")
    assert values("fifo").tolist() == [
        revenue(p, "fifo") for p in bilevel.instances("scenario-1", 8)
    ]
    margin = values("mdp").mean() / values("fifo").mean() - 1
    assert float(earned["mdp"]["margin"]) == pytest.approx(margin)
    assert 0 < float(earned["mdp"]["margin_low"]) < margin < float(earned["mdp"]["margin_high"])
    assert f"{margin:+.1%} ± " in compared.page
    shares = values("peak") / values("hindsight", "bound")
    assert float(costs["peak"]["share"]) == pytest.approx(shares.mean())
    income, penalty = (float(costs["fifo"][key]) for key in ("income", "penalty"))
    assert income - penalty == pytest.approx(values("fifo").mean())
    assert values("mdp", "steady_rate")[0] == pytest.approx(4.904728)


def test_the_page_has_the_papers_figures_and_nothing_about_followers(compared):
    for text in ("paper 1,408", "mdp knew true rates", "8 simulated traces", "Bandwidth in use"):
        assert text in compared.page
    assert "ollower" not in compared.page


def test_only_the_first_traces_decisions_are_stored(compared):
    lines = map(json.loads, (compared.out / "solutions.jsonl").read_text().splitlines())
    assert {line["instance"] for line in lines} == {"scenario-1-s0-000"}


def test_the_papers_figures_need_its_scenario_and_its_protocol():
    problem = bilevel.load(SCENARIO)
    assert paper.figures(problem.drawn(0))["ppo-paper"]["margin"] == pytest.approx(0.024, abs=1e-3)
    wider = bilevel.catalog.from_document(problem.document() | {"capacity": 11})
    for other in (problem.drawn(0, duration=300), problem.with_trace(TRACE), wider.drawn(0)):
        assert not paper.figures(other)


ADMITS = "accepts = (__import__('bilevel.admission').admission.AdmissionProblem,)"
FORGES = (
    "self.run.details.update(metrics={'income': 1e9, '=own': 2}, training_seconds='x', model=1)"
)
# Each policy's `decide`, and its status.
MISBEHAVIOUR = {
    "raises": ("return 1 / (self.count - 9) != 0", "error"),
    "segfaults": ("ctypes.string_at(0)", "crashed"),
    "vague": ("return 'maybe'", "error"),
    "forges": (f"{FORGES}\nreturn True", "ok"),
    "hoards": (
        "self.run.details.setdefault('log', []).append([view.time] * 99)\nreturn True",
        "ok",
    ),
}


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    """Users' solvers on a recorded trace, which is deleted afterwards."""
    folder = tmp_path_factory.mktemp("unruly")
    (folder / "log.csv").write_bytes(TRACE.read_bytes())
    document = json.loads(SCENARIO.read_text()) | {"name": "link", "traces": {"test": ["log.csv"]}}
    (folder / "link.json").write_text(json.dumps(document))
    files = [policy_file(folder / f"{name}.py", body) for name, (body, _) in MISBEHAVIOUR.items()]
    peeks = "run.details['knew'] = []; run.report(problem.solution([True] * len(problem.trace)))"
    files.append(solver_file(folder / "peeks.py", peeks, members=ADMITS))
    files.append(solver_file(folder / "false-bound.py", "run.bound(1)", members=ADMITS))
    arguments = ["--problems", "link.json", "--budget", 60, "--out", "out"]
    done = run("compare", *arguments, "--solvers", "fifo", *files, cwd=folder)
    assert done.returncode == 1, done.stderr
    (folder / "log.csv").unlink()
    out = folder / "out"
    results = {row["solver"]: row for row in rows(out / "results.csv")}
    return SimpleNamespace(out=out, rows=results, page=page_of(out))


def test_recorded_traces_are_replayed_and_called_measured(unruly):
    assert float(unruly.rows["fifo"]["value"]) == pytest.approx(EXPECTED["fifo"]["revenue"])
    assert "(1 measured trace)" in unruly.page
    assert "Table III" not in unruly.page


def test_a_misbehaving_policy_costs_one_row(unruly):
    statuses = {name: status for name, (_, status) in MISBEHAVIOUR.items()}
    assert {name: unruly.rows[name]["status"] for name in statuses} == statuses
    assert (unruly.out / "trials.jsonl").stat().st_size < 100_000


def test_a_solvers_metrics_join_the_referees_and_cannot_replace_them(unruly):
    assert unruly.rows["forges"]["income"] == unruly.rows["fifo"]["income"]
    assert unruly.rows["forges"]["'=own"] == "2"


def test_a_contradicted_bound_is_an_error(unruly):
    assert unruly.rows["false-bound"]["status"] == "error"
    assert "reported a bound of 1," in unruly.rows["false-bound"]["message"]


def test_a_solver_that_holds_the_trace_is_labelled(unruly):
    assert "peeks knew the whole trace" in unruly.page
    assert "peeks ¶" in unruly.page


def test_the_report_is_rebuilt_without_the_recorded_trace(unruly):
    assert run("report", unruly.out).returncode == 1
    assert "its trace is gone" in page_of(unruly.out)
