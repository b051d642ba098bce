"""The numerical follower against closed forms and against HiGHS."""

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from threadpoolctl import threadpool_limits

import bilevel
from bilevel import CustomProblem, Variable, numerical
from bilevel.numerical.descent import Descent
from bilevel.numerical.landscape import Landscape
from tests.bilevel import textbook
from tests.bilevel.textbook import level, reals


def matches(problem, count, respond):
    """For random decisions, whether both levels get what the closed-form response gives them."""
    leader = problem.leader.space.sample(np.random.default_rng(0), count)
    found = problem.evaluate(leader, respond(problem, leader).rows)
    exact = problem.evaluate(leader, problem.best_response(leader).rows)
    allowed = exact.violation == 0
    return (
        np.isclose(found.follower_values, exact.follower_values, rtol=0, atol=1e-6)[:, 0]
        & ((found.violation == 0) == allowed)
        & (np.isclose(found.value, exact.value, rtol=0, atol=1e-5) | ~allowed)
    )


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12])
def test_the_referees_search_finds_the_optimistic_smd_response(number):
    assert matches(bilevel.load(f"smd{number}-d10"), 3, numerical.best_response).all()


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 6, 7, 8, 10, 11])
def test_so_does_the_solvers(number):
    assert matches(bilevel.load(f"smd{number}"), 10, numerical.respond).all()


def test_the_referees_answer_does_not_depend_on_the_number_of_threads():
    problem = bilevel.load("smd10-d10")
    leader, answers = problem.leader.space.sample(np.random.default_rng(0), 3), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            answers.append(numerical.best_response(problem, leader).rows)
    assert np.array_equal(*answers)


def random_program(seed, integers):
    """A follower with a linear program, and the optimal value that HiGHS gives it."""
    rng = np.random.default_rng(seed)
    size = integers + 3
    cost, rows = rng.uniform(-3, 1, size), rng.uniform(-1, 3, (4, size))
    limits = rng.uniform(4, 12, 4)
    variables = reals("y", 3, 0, 4) + [Variable("k", "integer", (integers or 1,), 0, 4)] * bool(
        integers
    )
    constraints = [lambda x, y, i=i: rows[i] @ y - limits[i] for i in range(4)]
    problem = CustomProblem(
        leader=level(reals("x", 1, 0, 1), lambda x, y: y.sum(axis=0)),
        follower=level(variables, lambda x, y: cost @ y, *constraints),
    )
    optimum = milp(
        cost,
        constraints=LinearConstraint(rows, ub=limits),
        integrality=np.arange(size) >= 3,
        bounds=Bounds(0, 4),
        options={"mip_rel_gap": 0},
    )
    return problem, optimum.fun


@pytest.mark.parametrize("integers", [0, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_highs_on_linear_and_mixed_integer_followers(seed, integers):
    problem, optimum = random_program(seed, integers)
    verdict = bilevel.referee(problem, {"x": [0]})
    assert verdict.follower_values == pytest.approx([optimum], abs=1e-5)
    assert not verdict.certified


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_units_and_wide_bounds_do_not_matter(unit):
    verdict = bilevel.referee(textbook.duopoly(unit), {"x": [6 * unit]})
    assert verdict.response["y"] == pytest.approx([3 * unit], rel=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_nor_does_the_scale_of_the_objective(scale):
    assert bilevel.referee(textbook.linear(scale), {"x": [3]}).response["y"] == pytest.approx([2.5])


def test_a_continuum_of_optima_goes_to_the_leader():
    verdict = bilevel.referee(textbook.indifferent(), {"x": [4]})
    assert verdict.response["y"] == pytest.approx([2.5, 1.5], abs=1e-5)


def test_a_follower_with_no_feasible_answer_makes_the_decision_infeasible():
    assert not bilevel.referee(textbook.linear(), {"x": [4.1]}).feasible


def test_a_decision_always_gets_the_same_answer():
    problem = bilevel.load("smd3")
    leader = problem.leader.space.sample(np.random.default_rng(0), 3)
    assert np.array_equal(problem.respond(leader).rows[2], problem.respond(leader[2:]).rows[0])


def test_remembered_curvature_saves_evaluations():
    stretch, evaluations = np.geomspace(1, 1e3, 6), []

    def bowl(centre):
        def terms(rows):
            evaluations[-1] += len(rows)
            return ((rows - centre) ** 2 @ stretch)[:, np.newaxis]

        evaluations.append(0)
        never = np.zeros(6, bool)
        return Landscape(np.full(6, -5.0), np.full(6, 5.0), never, never, terms, np.empty(0))

    descent = Descent()
    for centre in 1.0, 1.1:
        landscape = bowl(centre)
        assert descent(landscape, landscape.at(np.zeros(6))).position == pytest.approx(centre, 1e-5)
    assert evaluations[1] < evaluations[0] / 2
