"""`policy` with the shipped model."""

import json
from pathlib import Path
from statistics import mean

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import Constraint, Objective
from bilevel.slicing import SlicingProblem, follower
from bilevel.slicing.problem import from_document
from tests.solvers.cells import EDGE_CASES, variant

DATA = Path(__file__).parents[3] / "data" / "slicing"
ONE_PASS = "policy:samples=0"


def solve(problem, solver, seed=0):
    return solvers.solve(problem, solver, budget=600, seed=seed)


def value(problem, solver):
    result = solve(problem, solver)
    assert result.status == "ok", result.message
    verdict = bilevel.referee(problem, result.solution)
    assert verdict.feasible
    return verdict.value


@pytest.mark.parametrize(("solver", "share"), [(ONE_PASS, 0.965), ("policy:samples=150", 0.985)])
def test_it_comes_near_the_best_known_values(solver, share):
    known = json.loads((DATA / "expected.json").read_text())
    shares = [
        value(bilevel.load(DATA / "instances" / f"{name}.json"), solver) / entry["value"]
        for name, entry in known.items()
    ]
    assert mean(shares) >= share


@pytest.mark.parametrize("preset", ["paper-k10", "paper-k40", "medium"])
def test_one_pass_beats_the_rules_at_other_sizes(preset):
    problems = bilevel.instances(preset, 8)
    ours, *rules = (
        mean(value(problem, solver) for problem in problems)
        for solver in (ONE_PASS, "fixed", "demand")
    )
    assert ours > max(rules)


def test_one_pass_beats_the_rules_on_a_large_cell_and_says_how_it_differs():
    problem = bilevel.load("large")

    def quick_value(result):
        leader, _ = problem.read_solution(result.solution)
        evaluation = problem.evaluate(leader, problem.respond(leader).rows)
        assert evaluation.violation[0] == 0
        return evaluation.value[0]

    ours = solve(problem, ONE_PASS)
    assert quick_value(ours) > quick_value(solve(problem, "max-rate"))
    assert ours.details["model_differences"][0].startswith("sub-channels: 273 here")


def test_one_pass_calls_no_follower(monkeypatch):
    problem = variant()
    monkeypatch.delattr(follower, "respond")
    result = solve(problem, ONE_PASS)
    assert (result.status, result.counts) == ("ok", (0, 0, 0))
    assert result.details["model_differences"] == []
    assert not result.details["trained_on_this_instance"]
    with pytest.raises(AttributeError):  # So a call would have shown.
        problem.respond(problem.read_solution(result.solution)[0])


def test_samples_are_counted_repeat_and_never_make_it_worse():
    problem = variant(1)
    first, again = (solve(problem, "policy:samples=40", seed=3) for _ in range(2))
    assert first.solution == again.solution
    assert first.counts.responses == 41
    values = [[value(variant(i), f"policy:samples={n}") for n in (0, 5, 100)] for i in range(4)]
    assert np.diff(values).min() >= 0
    assert np.diff(values).max() > 0


def test_it_stops_at_max_evaluations():
    assert 100 <= sum(solve(variant(), "policy:max_evaluations=100").counts) <= 120


@pytest.mark.parametrize("case", EDGE_CASES)
@pytest.mark.filterwarnings("error")
def test_odd_problems_get_a_feasible_answer_that_is_about_as_good_as_the_rules(case):
    problem = variant(**EDGE_CASES[case])
    rules = max(value(problem, rule) for rule in ("equal", "demand", "max-rate"))
    assert value(problem, ONE_PASS) >= 0.9 * rules
    assert value(problem, "policy:samples=40") >= 0.97 * rules


@pytest.mark.parametrize("scale", [1e-15, 1e15])
@pytest.mark.parametrize("key", ["subchannel_bandwidth_hz", "min_rate_mbps", "price"])
@pytest.mark.filterwarnings("error")
def test_the_extremes_of_the_file_format_overflow_nothing(key, scale):
    assert value(variant(**{key: scale}), "policy:samples=3") >= 0


def test_a_tiny_problem_ends_once_it_is_sampled_out():
    result = solve(variant(users=(1,), subchannels=1), "policy")
    assert result.solution["slice_of_subchannel"] == [0]
    assert result.counts.responses < 100


def test_more_slices_than_sub_channels():
    document = variant(subchannels=4).document()
    problem = from_document(document | {"slices": document["slices"] * 5})
    assert value(problem, ONE_PASS) >= value(problem, "equal")


def test_training_options_are_declined_when_solving():
    result = solve(variant(), "policy:iterations=3")
    assert result.status == "unsupported"
    assert "rl.train" in result.message


def varied(change, level="leader"):
    """The paper's cell, with `change(problem, level)` as one of its levels."""
    return type("Varied", (SlicingProblem,), {f"vary_{level}": change})(variant().file)


def with_cost(cost, sense="max"):
    def change(problem, level):
        def profit(x, y):
            earned = level.objective.function(x, y) - cost(problem.user_totals(x, y)[1].sum(axis=1))
            return earned if sense == "max" else -earned

        return level.replace(sense=sense, objective=Objective("profit", profit))

    return varied(change)


def test_one_pass_follows_an_energy_cost():
    problem = with_cost(lambda power_w: 2 * power_w)
    result, unaware = solve(problem, ONE_PASS), solve(variant(), ONE_PASS)
    ours, theirs = (bilevel.referee(problem, each.solution).value for each in (result, unaware))
    assert ours > theirs + 5
    assert result.counts.responses == 0
    assert "objective" in result.details["model_differences"][-1]


def test_a_cost_to_minimise_gives_the_decision_of_the_profit_to_maximise():
    profit, cost = (with_cost(lambda power_w: power_w, sense) for sense in ("max", "min"))
    assert solve(cost, "policy:samples=20").solution == solve(profit, "policy:samples=20").solution


def test_it_leaves_the_cell_idle_when_power_costs_more_than_it_earns():
    solution = solve(with_cost(lambda power_w: 1e3 * power_w), ONE_PASS).solution
    assert set(solution["slice_of_subchannel"]) == {None}


def _with_a_limit(problem, level):
    limit = Constraint("limit", "p_0 ≤ 1", lambda x, y: x["slice_power_w"][:, 0] - 1)
    return level.replace(constraints=[*level.constraints, limit])


def _with_other_followers(problem, level):
    rates = Objective("rates", lambda x, y: problem.per_slice(problem.user_totals(x, y)[0]))
    return level.replace(objective=rates)


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (lambda: with_cost(np.square), "sum over the slices"),
        (lambda: varied(_with_a_limit), "the leader's constraints"),
        (lambda: varied(_with_other_followers, "follower"), "the followers' objective"),
    ],
)
def test_other_changes_are_declined_with_the_reason(problem, reason):
    result = solve(problem(), "policy")
    assert result.status == "unsupported"
    assert reason in result.message
