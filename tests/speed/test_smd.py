"""`search` against BL-CMA-ES's published evaluations, and the numerical follower against SciPy."""

import numpy as np
import pytest
from scipy.optimize import differential_evolution

import bilevel
import solvers
from tests.speed.smd_accuracy import TARGET, medians, published_evaluations, trials
from tests.speed.timing import cpu_timed

SOLVED = [f"smd{number}{size}" for size in ("", "-d10") for number in (1, 2, 3, 4, 5, 6, 8, 9)]
NBLEA_BUDGET_S = 2.0


@pytest.mark.parametrize("name", SOLVED)
def test_search_against_published_evaluations(benchmark, summary, name):
    typical = medians(benchmark.pedantic(trials, (name, 3)))
    assert max(typical.leader_error, typical.follower_error) <= TARGET
    summary.ratio(
        f"search on {name}",
        "BL-CMA-ES (published)",
        ours=typical.evaluations_to_target,
        theirs=published_evaluations(name),
        unit="evaluations",
    )


@pytest.mark.parametrize("name", ["smd3", "smd6"])
def test_nblea_error_beside_time(benchmark, summary, name):
    (problem,) = bilevel.instances(name, 1)
    result = benchmark.pedantic(solvers.solve, (problem, "nblea", NBLEA_BUDGET_S))
    value = bilevel.referee(problem, result.solution).value
    summary.value(f"nblea on {name}", value=value, seconds=result.seconds, note="the optimum is 0")


def test_numerical_follower_against_differential_evolution(benchmark, summary):
    """On a follower with hundreds of local optima, where SLSQP alone gets stuck."""
    problem = bilevel.load("smd4-d10")
    space, leader = (
        problem.follower.space,
        problem.leader.space.sample(np.random.default_rng(0), 10),
    )
    optimal, _ = problem.evaluate_followers(leader, problem.best_response(leader).rows)

    def evolved(decision):
        def values(columns):
            rows = np.ascontiguousarray(np.atleast_2d(columns.T))
            return problem.evaluate_followers(np.tile(decision, (len(rows), 1)), rows)[0][:, 0]

        bounds = list(zip(space.lower, space.upper, strict=True))
        return differential_evolution(
            values, bounds, vectorized=True, updating="deferred", seed=0
        ).x

    def cpu_s(respond):
        spent_s, rows = cpu_timed(respond)
        missed = problem.evaluate_followers(leader, rows)[0] - optimal > TARGET
        return spent_s / len(leader), int(missed.sum())

    ours_s, missed = benchmark.pedantic(
        cpu_s, (lambda: problem.respond(leader).rows,), warmup_rounds=1
    )
    assert missed == 0
    theirs_s, missed = cpu_s(lambda: np.array([evolved(decision) for decision in leader]))
    peer = f"SciPy differential evolution ({missed} of {len(leader)} wrong)"
    summary.ratio("numerical follower", peer, ours=ours_s, theirs=theirs_s, unit="CPU s")
