import numpy as np
import pytest

import bilevel
from bilevel import numerical


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("smd1", [3.59548840, 3.43548840, 0, 0]),
        ("smd11", [-1.48593527, 2.62593527, 0.70685282, 0.91406473]),
    ],
)
def test_check_values(name, published):
    result = bilevel.load(name).evaluate(np.array([[0.7, -0.4]]), np.array([[1.3, -0.6, 0.5]]))
    found = [result.value, result.follower_values, result.violation, result.follower_violation]
    assert [column.item() for column in found] == pytest.approx(published, abs=1.1e-6)


@pytest.mark.parametrize(("name", "leader", "follower"), [("smd1", 0, 0), ("smd11", -1, 1)])
def test_published_optima(name, leader, follower):
    problem = bilevel.load(name)
    verdict = bilevel.referee(problem, {"x": [0, 0]})
    assert verdict.certified
    assert (verdict.value, *verdict.follower_values) == pytest.approx((leader, follower))
    assert problem.optimum == leader
    assert verdict.metrics == pytest.approx({"leader_error": 0, "follower_error": 0})


def test_a_leader_constraint_on_the_response_can_make_a_decision_infeasible():
    verdict = bilevel.referee(bilevel.load("smd11"), {"x": [0, -0.1]})
    assert (verdict.feasible, verdict.violations, verdict.value) == (False, ["G1"], None)


def test_a_sloppy_follower_claims_more_than_the_optimum():
    verdict = bilevel.referee(bilevel.load("smd11"), {"x": [0, 0], "y": [3, 0, 1 / np.e]})
    assert (verdict.claimed_value, verdict.value) == pytest.approx((-10, -1))


def test_bounds_are_constraints():
    assert bilevel.referee(bilevel.load("smd1"), {"x": [11, 0]}).violations == ["x_bounds[0]"]


@pytest.mark.parametrize("name", ["smd1", "smd11"])
def test_the_numerical_follower_agrees_with_the_closed_form(name):
    problem = bilevel.load(name)
    leader = problem.leader.space.sample(np.random.default_rng(0), 30)
    searched = problem.respond(leader)
    found = problem.evaluate(leader, searched.rows)
    exact = problem.evaluate(leader, problem.best_response(leader).rows)
    assert np.allclose(found.follower_values, exact.follower_values, atol=1e-6)
    assert np.allclose(found.value, exact.value, atol=1e-6)
    assert np.array_equal(found.violation > 0, exact.violation > 0)
    assert searched.evaluations > 30 * numerical.SOLVER_STARTS
