"""The clock, the reports and the counted evaluations that every solver gets."""

import math
import time

import numpy as np
import pytest

import bilevel
import solvers
from solvers.journal import Counts, Journal, checkpoints_s

DECISION = {"slice_of_subchannel": [0] * 10 + [1] * 9 + [None], "slice_power_w": [5.0, 5.0, 0.0]}


def run_with(body, problem="smd1", budget=30.0, seed=0, **options):
    class Scripted(solvers.Solver):
        name = "scripted"

        def solve(self, problem, run):
            body(run)

    return solvers.solve(bilevel.load(problem), Scripted(**options), budget=budget, seed=seed)


def test_checkpoints_are_five_a_decade_and_end_with_the_budget():
    assert checkpoints_s(1.0) == pytest.approx(np.logspace(-4, 0, 21))
    assert checkpoints_s(0.5)[-2:] == pytest.approx([10**-0.4, 0.5])
    assert checkpoints_s(1e-5) == [1e-5]


def test_the_journal_keeps_the_latest_report_before_each_checkpoint_with_its_true_time():
    journal = Journal(1.0, 1)
    for seconds, packed in [(0.011, b"a"), (0.012, b"b"), (0.013, b"c"), (0.9, b"d"), (1.1, b"e")]:
        journal.add_solution(seconds, packed)
    assert [entry[:2] for entry in journal.solutions()] == [(0.013, b"c"), (0.9, b"d")]


def test_the_latest_report_counts_even_if_it_is_worse():
    def body(run):
        run.report({"x": [0, 0]})
        run.report({"x": [5, 5]})

    assert run_with(body).solution == {"x": [5, 5]}


def test_a_report_is_a_copy():
    def body(run):
        x = np.zeros(2)
        run.report({"x": x})
        x[:] = 3

    assert run_with(body).solution == {"x": [0, 0]}


def test_what_comes_after_the_budget_does_not_count():
    def body(run):
        time.sleep(0.02)
        run.report({"x": [0, 0]})
        run.bound(-1)

    result = run_with(body, budget=0.01)
    assert (result.status, result.solution, result.bound) == ("no_solution", None, None)


def test_an_error_keeps_what_was_reported_before_it():
    def body(run):
        run.report({"x": [1, 1]})
        run.report({"x": [1]})

    result = run_with(body)
    assert (result.status, result.solution) == ("error", {"x": [1, 1]})
    assert "x: expected 2 entries, got 1 entry" in result.message


@pytest.mark.parametrize(("problem", "tightest"), [("smd1", 3), ("paper", 1)])
def test_the_tightest_bound_is_kept_in_either_sense(problem, tightest):
    result = run_with(lambda run: [run.bound(b) for b in (2, 1, 3, math.inf, 2)], problem)
    assert result.bound == tightest


def test_a_seed_repeats_under_max_evaluations():
    def body(run):
        while run.remaining > 0:
            x = run.rng.random(2)
            run.evaluate(x, np.zeros(3))
            run.report({"x": x})

    first, again, other = (run_with(body, seed=seed, max_evaluations=7) for seed in (1, 1, 2))
    assert first.solution == again.solution != other.solution
    assert first.counts == Counts(7, 0, 0)


def test_respond_and_evaluate_take_one_decision_or_a_batch_in_either_form():
    problem = bilevel.load("paper")
    expected = bilevel.referee(problem, DECISION).value
    (row,), _ = problem.read_solution(DECISION)
    batch = {name: [value, value] for name, value in DECISION.items()}
    values = []

    def body(run):
        for leader in (DECISION, row, batch, np.stack([row, row])):
            values.append(run.evaluate(leader, run.respond(leader)).value.tolist())
        run.report(DECISION | run.respond(DECISION))

    result = run_with(body, "paper")
    assert values == [expected, expected, [expected] * 2, [expected] * 2]
    assert result.counts == Counts(leader_evaluations=6, follower_evaluations=0, responses=7)
    assert bilevel.referee(problem, result.solution).claimed_value == expected


def test_rows_of_the_wrong_shape_never_reach_a_kernel():
    result = run_with(lambda run: run.respond(np.zeros((2, 5))), "paper")
    assert "expected rows of 23 entries" in result.message
    result = run_with(lambda run: run.evaluate(np.zeros((2, 23)), np.zeros((1, 40))), "paper")
    assert "one follower decision for each of 2" in result.message


def test_a_numerical_response_counts_its_evaluations():
    assert run_with(lambda run: run.respond({"x": [1, 1]})).counts.follower_evaluations > 10


@pytest.mark.parametrize("arguments", [{"budget": 0}, {"budget": math.nan}, {"seed": -1}])
def test_a_bad_budget_or_seed_is_refused(arguments):
    with pytest.raises(bilevel.InputError, match=next(iter(arguments))):
        run_with(print, **arguments)


def test_one_seed_gives_each_instance_its_own_draws():
    draws = [
        solvers.solve(problem, "random", budget=30).solution["slice_of_subchannel"]
        for problem in bilevel.instances("paper", 2)
    ]
    assert draws[0] != draws[1]


@pytest.mark.parametrize("base", [solvers.Solver, solvers.Policy])
@pytest.mark.parametrize("member", [{"set_up": lambda self, problem: None}, {"budgeted": False}])
def test_a_users_solver_cannot_step_off_the_clock(base, member):
    with pytest.raises(bilevel.InputError, match="would escape the clock"):
        type("Mine", (base,), member | {"__module__": "mine"})


def test_work_done_while_declining_is_not_kept():
    class Early(solvers.Solver):
        name, answer = "early", None

        def declines(self, problem):
            self.answer = {"x": [0, 0]}

        def solve(self, problem, run):
            if self.answer:
                run.report(self.answer)

    assert solvers.solve(bilevel.load("smd1"), Early()).status == "no_solution"


def test_a_name_for_a_problem_or_a_class_for_a_solver_is_explained():
    with pytest.raises(bilevel.InputError, match=r"bilevel\.load"):
        solvers.solve("smd1", "random")
    with pytest.raises(bilevel.InputError, match="instance"):
        solvers.solve(bilevel.load("smd1"), solvers.Solver)
