import math
import re
from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import InputError
from bilevel.admission.simulator import SERVING, advance, waiting
from solvers.policy import CompiledPolicy
from tests.bilevel.admission.oracle import heap_revenue, requests_of, variant
from tests.solvers.admission.cases import revenues


class Watcher(solvers.Policy):
    name = "watcher"

    def start(self, scenario, run):
        self.scenario, self.views = scenario, []

    def decide(self, view):
        self.views.append(view)
        return view.bandwidth != 5


class Counted(CompiledPolicy):
    name = "counted"
    fits = 0

    def fit(self, scenario):
        Counted.fits += 1
        return scenario.capacity

    def play(self, state, fitted, rng):
        while waiting(state):
            advance(state, True)

    def describe(self, fitted):
        return {"metrics": {"capacity": fitted}}


def test_views_show_the_link_as_a_heap_simulator_has_it():
    problem, policy = bilevel.load("scenario-2").drawn(0, deployments=8), Watcher()
    result = solvers.solve(problem, policy, budget=1e-4)
    requests = requests_of(problem.trace)
    wanted = [request[2] != 5 for request in requests]
    revenue, accepted = heap_revenue(requests, 20, problem.scenario.price, [1] * 5, wanted)
    assert result.status == "ok"
    assert bilevel.referee(problem, result.solution).value == pytest.approx(revenue)
    issued = [row for row, request in enumerate(requests) if request[4] in accepted | {-1}]
    for row, view in zip(issued, policy.views, strict=True):
        assert (view.time, view.class_index, view.bandwidth, view.duration) == requests[row][:4]
        held = [requests[r] for r in sorted(accepted) if r < row]
        held = [(b, t + d - view.time) for t, _, b, d, _ in held if t + d > view.time + 1e-9]
        seen = [(entry.bandwidth, entry.remaining) for entry in view.in_service]
        np.testing.assert_allclose(seen, held, atol=1e-9)
        assert view.free == 20 - sum(bandwidth for bandwidth, _ in held)
        assert view.fits == (view.bandwidth <= view.free)


def test_hidden_things_stay_hidden():
    problem = variant(last_class={"actual_probabilities": [0.123, 0.877]}, durations_known=False)
    policy = Watcher()
    result = solvers.solve(problem.drawn(0, deployments=20), policy)
    assert result.details["knew"] == ["declared rates"]
    assert "0.123" not in repr((policy.scenario, policy.views))
    assert {view.duration for view in policy.views} == {None}
    assert {entry.remaining for view in policy.views for entry in view.in_service} == {None}
    raw = np.frombuffer(b"".join(view.packed_in_service for view in policy.views), SERVING)
    assert all(map(math.isnan, raw["remaining"]))


def test_a_policy_cannot_take_the_trace_by_writing_solve():
    with pytest.raises(InputError, match="decide"):
        type("Peeker", (Watcher,), {"solve": lambda self, problem, run: None})


def test_an_answer_that_is_not_a_truth_value_is_an_error():
    policy = type("Silent", (Watcher,), {"decide": lambda self, view: None})()
    result = solvers.solve(bilevel.load("scenario-1"), policy)
    assert result.status == "error"
    assert "True or False, got None" in result.message


def test_a_plain_solver_is_not_given_a_trace():
    plain = type("Plain", (solvers.Solver,), {"name": "plain", "solve": lambda *_: None})()
    assert solvers.solve(bilevel.load("scenario-1"), plain).status == "unsupported"


def test_a_policy_takes_a_slicing_problem_and_so_does_the_referee():
    slicing = bilevel.load("paper")
    result = solvers.solve(slicing, Watcher(), seed=3)
    (instance,) = bilevel.instances("cell", 1, seed=3)
    assert bilevel.referee(slicing, result.solution) == bilevel.referee(instance, result.solution)


def test_work_on_a_scenario_is_done_once_and_shown():
    for problem in bilevel.load("scenario-2").instances(2, 0):
        result = solvers.solve(problem, Counted())
        everything = problem.solution(np.ones(len(problem.trace), bool))
        assert bilevel.referee(problem, result.solution) == bilevel.referee(problem, everything)
    assert Counted.fits == 1
    assert result.details["metrics"].keys() == {"capacity", "seconds_per_decision"}
    assert "training_seconds" in result.details


@pytest.mark.parametrize(("bound_only", "status"), [(True, "ok"), (False, "no_solution")])
def test_a_bound_alone_is_an_answer_only_from_a_solver_that_says_so(bound_only, status):
    members = {"name": "b", "bound_only": bound_only, "solve": lambda _, __, run: run.bound(99)}
    bounder = type("Bounder", (solvers.Solver,), members)()
    assert solvers.solve(bilevel.load("smd1"), bounder, budget=60).status == status


def test_the_manuals_policy_runs_and_beats_peak(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "admission.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    for name, language in {"patient.py": "python", "link.json": "json", "t.csv": "csv"}.items():
        (tmp_path / name).write_text(blocks[language])
    policy, instances = str(tmp_path / "patient.py"), bilevel.load("scenario-1").instances(5, 0)
    assert revenues(instances, policy).sum() > revenues(instances, "peak").sum()
    example = bilevel.load(tmp_path / "link.json").with_trace(tmp_path / "t.csv")
    assert revenues([example], policy) == pytest.approx(1.1 * (2 * 3.5 + 6 * 0.1))
