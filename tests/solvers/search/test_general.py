"""The general `search`, on problems whose optima are published or follow by hand."""

from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import CustomProblem, Variable
from bilevel.numerical.landscape import Landscape
from solvers.search.general.cma import cma_es
from solvers.search.general.hopping import Hopper
from solvers.search.general.solver import Search
from tests.bilevel import textbook
from tests.bilevel.textbook import level, reals

ENERGY_COST = Path(__file__).parents[3] / "examples" / "energy_cost.py"


def solve(problem, evaluations, seed=0):
    result = solvers.solve(problem, Search(max_evaluations=evaluations), budget=600, seed=seed)
    assert result.status == "ok", result.message
    return result


def refereed(problem, evaluations, seed=0):
    return bilevel.referee(problem, solve(problem, evaluations, seed).solution)


@pytest.mark.parametrize(
    "name", [*(f"smd{n}" for n in range(1, 13) if n != 11), "smd4-d10", "smd6-d10"]
)
def test_it_solves_smd_with_half_the_published_evaluations(name):
    allowed = 20_000 if name == "smd8" else 10_000
    problem = bilevel.load(name).drawn(seed=0, purpose="validation")
    metrics = refereed(problem, allowed).metrics
    assert max(metrics["leader_error"], metrics["follower_error"]) <= 1e-6


def test_hops_reach_the_bottom_of_a_bowl_of_local_optima():
    """Rastrigin's function, with 11⁴ local optima in the box."""
    never, centre = np.zeros(4, bool), np.array([1.3, -2.1, 0.4, 2.6])

    def terms(rows):
        z = rows - centre
        return (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1, keepdims=True)

    landscape = Landscape(np.full(4, -5.5), np.full(4, 5.5), never, never, terms, np.empty(0))
    hopper = Hopper(landscape, np.random.default_rng(0))
    best = min((hopper.hop() for _ in range(20)), key=lambda point: point.cost)
    assert best.position == pytest.approx(centre, abs=0.05)


def test_most_runs_cross_smd11s_plateau_of_infeasible_decisions():
    problem = bilevel.load("smd11").drawn(seed=0, purpose="validation")
    errors = [refereed(problem, 12_000, seed).metrics.get("leader_error", 1) for seed in range(3)]
    assert np.median(errors) <= 1e-6


@pytest.mark.parametrize(
    "name", ["shimizu_aiyoshi", "linear", "duopoly", "indifferent", "two_wells", "mixed"]
)
def test_it_solves_users_problems_and_claims_what_it_earns(name):
    problem = getattr(textbook, name)()
    verdict = refereed(problem, 100_000 if name == "mixed" else 6000)
    assert (verdict.value, verdict.claimed_value) == pytest.approx([problem.optimum] * 2, abs=1e-4)


@pytest.mark.parametrize("name", ["moore-bard-1990", "candler-townsley-1982", "wen-yang-1990"])
def test_it_solves_linear_problems(name):
    problem = bilevel.load(name)
    assert refereed(problem, 1000).value == pytest.approx(problem.optimum, abs=1e-5)


def test_it_beats_the_rules_on_a_changed_slicing_model():
    for problem in bilevel.instances(ENERGY_COST, 2, seed=1, purpose="validation"):
        searched = solvers.solve(problem, "search:max_evaluations=3000", budget=600)
        for rule in "equal", "demand", "max-rate", "fixed":
            ruled = bilevel.referee(problem, solvers.solve(problem, rule, budget=600).solution)
            assert bilevel.referee(problem, searched.solution).value > ruled.value


def test_every_evaluation_is_counted():
    points = {"leader": 0, "follower": 0}

    def counted(role, function):
        def count(x, y):
            points[role] += x.shape[1]
            return function(x, y)

        return count

    problem = CustomProblem(
        leader=level(reals("x", 2, -1, 1), counted("leader", lambda x, y: (x[0] - y[1]) ** 2)),
        follower=level(
            reals("y", 2, -1, 1),
            counted("follower", lambda x, y: ((x - y) ** 2).sum(axis=0)),
            lambda x, y: y[0] + y[1],
        ),
    )
    points.update(leader=0, follower=0)
    counts = solve(problem, 3000).counts
    assert counts.leader_evaluations == points["leader"]
    assert counts.follower_evaluations == pytest.approx(points["follower"], abs=1)
    assert 3000 <= sum(counts) < 3100


@pytest.mark.parametrize("problem", [bilevel.load("smd8"), textbook.mixed()])
def test_a_seed_repeats_exactly(problem):
    first, again, other = (solve(problem, 1500, seed) for seed in (1, 1, 2))
    assert (first.solution, first.counts) == (again.solution, again.counts)
    assert first.solution != other.solution


def test_one_evaluation_is_enough_for_an_answer():
    assert refereed(bilevel.load("smd1"), 1).feasible


@pytest.mark.parametrize(
    ("variable", "best"), [(Variable("x", "integer", (1,), 0, 9), 4), (*reals("x", 1, 2, 2), 2)]
)
def test_it_ends_once_every_decision_is_tried(variable, best):
    problem = CustomProblem(
        leader=level([variable], lambda x, y: (y[0] - 4.2) ** 2),
        follower=level(reals("y", 1, 0, 9), lambda x, y: (y[0] - x[0]) ** 2),
    )
    result = solve(problem, 10**6)
    assert result.solution["x"] == [best]
    assert sum(result.counts) < 10**4


def test_cma_es_learns_a_rotated_valley():
    rng = np.random.default_rng(0)
    rotation, stretch = np.linalg.qr(rng.normal(size=(6, 6)))[0], np.geomspace(1, 1e6, 6)
    never = np.zeros(6, bool)

    def terms(rows):
        return (((rows - 1) @ rotation) ** 2 @ stretch)[:, np.newaxis]

    landscape = Landscape(np.full(6, -5.0), np.full(6, 5.0), never, never, terms, np.empty(0))
    positions = list(cma_es(landscape, rng, np.full(6, -3.0), 0.3, population=9))
    assert positions[-1] == pytest.approx(1, abs=1e-4)
    assert len(positions) < 500
