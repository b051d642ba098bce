"""`exact` and `milp` on linear problems, against published optima and brute force."""

import numpy as np
import pytest

import bilevel
import solvers
from solvers.programming.linear.exact import Exact
from solvers.programming.linear.steps import Steps
from tests.bilevel.linear.oracles import (
    PUBLISHED,
    SIGN,
    build,
    document_of,
    enumerated_optimum,
    enumerated_value,
    grid,
    random_document,
    scaled,
    stretched,
    vertex_optimum,
)

AMPLE_S = 60


def exact(problem, **options):
    return solvers.solve(problem, Exact(**options), AMPLE_S)


def assert_solved(problem, optimum, size=1):
    result = exact(problem)
    if optimum is None:
        assert (result.status, result.solution) == ("infeasible", None)
        return
    verdict = bilevel.referee(problem, result.solution)
    assert (result.status, verdict.certified, result.details["optimal"]) == ("ok", True, True)
    assert [verdict.value, result.bound] == pytest.approx([optimum] * 2, abs=1e-7 * size)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_optima_and_relaxations(name):
    problem = bilevel.load(name)
    assert_solved(problem, PUBLISHED[name]["leader_value"])
    relaxed = solvers.solve(problem, "milp", AMPLE_S)
    claimed = bilevel.referee(problem, relaxed.solution).claimed_value
    assert [relaxed.bound, claimed] == pytest.approx([PUBLISHED[name]["relaxation_value"]] * 2)


def test_exact_agrees_with_enumeration_on_200_integer_problems_and_on_them_scaled():
    optima = []
    for seed in range(200):
        document = random_document(np.random.default_rng(seed), top=4)
        optima.append(optimum := enumerated_optimum(document))
        assert_solved(build(document), optimum)
        assert_solved(build(scaled(document, 1e4)), optimum and 1e4 * optimum, 1e4)
    assert 10 < optima.count(None) < 100


def test_branching_on_boxes_alone_is_exact_too(monkeypatch):
    monkeypatch.setattr(Steps, "split", lambda *_: None)
    for seed in range(30):
        document = random_document(np.random.default_rng([1, seed]), top=3)
        assert_solved(build(document), enumerated_optimum(document))


def test_exact_agrees_with_the_best_vertex_on_continuous_problems():
    for seed in range(50):
        document = random_document(np.random.default_rng([2, seed]), whole=(False, False))
        optimum = vertex_optimum(document)
        assert_solved(build(stretched(document, 1e7)), optimum and 1e7 * optimum, 1e7)
        assert_solved(build(document), optimum)
        assert_solved(build(scaled(document, 1e4)), optimum and 1e4 * optimum, 1e4)


@pytest.mark.parametrize("continuous", [1, 3])
def test_exact_agrees_with_refereeing_every_decision_on_mixed_problems(continuous):
    for seed in range(15):
        document = random_document(np.random.default_rng([3, seed]), sizes=[2, 3], top=3)
        for variable in document["follower"]["variables"][:continuous]:
            variable["integer"] = False
        problem = build(scaled(document, 0.1))
        verdicts = [bilevel.referee(problem, problem.solution(x)) for x in grid(document["leader"])]
        best = min if problem.sense == "min" else max
        assert_solved(problem, best((v.value for v in verdicts if v.feasible), default=None))


def test_a_whole_leader_gets_a_solution_from_the_root():
    document = random_document(np.random.default_rng(0), sizes=[8, 8], rows=8, whole=(True, False))
    document["leader"]["constraints"] = []
    result = exact(build(document), max_evaluations=1)
    assert result.solution
    assert not result.details["optimal"]


def test_multipliers_of_any_size_need_no_big_m():
    """At the optimum the follower's multiplier is 1e8, and a smaller big-M gives x = 1."""
    document = document_of(
        variables={"x": (0, 2, False), "y": (0, None, False)},
        leader=({"x": -1, "y": -1}, []),
        follower=({"y": 1}, [({"x": 1, "y": -1e-8}, "<=", 1)]),
    )
    assert_solved(build(document), -100_000_002, 1e2)


def test_where_no_optimum_is_attained_it_gives_a_valid_bound_and_says_why():
    """Köppe, Queyranne and Ryan (2010): y = ceil(x), so x − y nears −1 and never reaches it."""
    problem = build(
        document_of(
            variables={"x": (0, 1, False), "y": (0, 1, True)},
            leader=({"x": 1, "y": -1}, []),
            follower=({"y": 1}, [({"y": 1, "x": -1}, ">=", 0)]),
        )
    )
    result = exact(problem)
    assert result.bound == -1 < bilevel.referee(problem, result.solution).value < -0.999
    assert not result.details["optimal"]
    assert "continuous leader variable 'x'" in result.details["not_proved_because"]


@pytest.mark.parametrize("whole", [(False, True), (True, True)])
def test_the_bound_holds_wherever_the_search_is_stopped(whole):
    for seed in range(25):
        rng = np.random.default_rng([4, seed])
        document = random_document(rng, sizes=[2, 2], whole=whole, top=3)
        problem, way = build(document), SIGN[document["leader"]["sense"]]
        result = exact(problem, max_evaluations=1 + seed)
        for x in [*grid(document["leader"]), *problem.leader.space.sample(rng, 30)]:
            if (value := enumerated_value(document, x)) is not None:
                assert result.status != "infeasible"
                assert way * result.bound <= way * value + 1e-9


@pytest.mark.parametrize("whole", [False, True])
def test_an_unbounded_relaxation_does_not_stop_exact(whole):
    problem = build(
        document_of(
            variables={"x": (0, 3, whole), "y": (0, None, whole)},
            leader=({"y": -1}, []),
            follower=({"y": 1}, [({"y": 1, "x": -2}, ">=", 0)]),
        )
    )
    assert_solved(problem, -6)
    assert solvers.solve(problem, "milp").bound is None
    assert "'y' is unbounded" in solvers.solve(problem, "nblea").message


@pytest.mark.parametrize("whole", [False, True])
def test_an_unbounded_leader_gets_no_bound_and_the_reason(whole):
    document = document_of(
        variables={"x": (0, None, False), "y": (0, 1, whole)},
        leader=({"x": -1}, []),
        follower=({"y": 1}, []),
    )
    result = exact(build(document))
    assert result.bound is None
    assert result.details["not_proved_because"] == "the leader's objective is unbounded"


@pytest.mark.parametrize(
    "solver", ["nblea:max_evaluations=30000", "search:max_evaluations=400", "random"]
)
@pytest.mark.parametrize("name", ["moore-bard-1990", "bard-1998"])
def test_general_solvers_run_on_linear_problems(solver, name):
    problem = bilevel.load(name)
    verdict = bilevel.referee(problem, solvers.solve(problem, solver, AMPLE_S).solution)
    assert verdict.certified
    assert solver == "random" or problem.optimum - 1e-6 <= verdict.value < problem.optimum + 1


@pytest.mark.parametrize(("seed", "factor"), [(48, 1e4), (4, 1e6), (214, 1e6), (278, 1e8)])
def test_in_large_units_an_optimum_may_lie_right_on_a_limit_of_the_leaders(seed, factor):
    """Room for rounding in the follower's rows must not push its answer past that limit."""
    rng = np.random.default_rng([909, seed])
    sizes, rows = 2 * [int(rng.integers(2, 8))], int(rng.integers(1, 9))
    document = random_document(rng, sizes=sizes, rows=rows, whole=(False, False), top=6)
    optimum = exact(build(document)).bound
    assert_solved(build(stretched(document, factor)), factor * optimum, factor)
