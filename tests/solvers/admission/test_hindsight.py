import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import bilevel
import solvers
from solvers.admission.hindsight.descent import Descent
from solvers.admission.hindsight.packing import bound, pack
from solvers.admission.hindsight.polish import Polish
from tests.bilevel.admission.oracle import heap_revenue, requests_of, variant
from tests.solvers.admission.cases import link, slice_class, verdict, write_trace

POLICIES = ("fifo", "rand1", "rand2", "peak", "trunk", "mdp", "ppo-paper", "ppo")


def hindsight(problem, steps=30_000):
    result = solvers.solve(problem, f"hindsight:max_evaluations={steps}", budget=600)
    assert (result.status, result.solution) == ("ok", None), result.message
    return result


def plain_lp(problem):
    """A variable for every request, and a capacity row for every arrival."""
    scenario, requests = problem.scenario, requests_of(problem.trace)
    count, times = len(requests), problem.trace.rows["time"]
    value, entries = np.zeros(count), []
    for row, (time, index, bandwidth, duration, parent) in enumerate(requests):
        value[row] = income = scenario.price[index] * bandwidth * duration
        end = max(row + 1, np.searchsorted(times, time + duration - 1e-9))
        entries += [(bandwidth, arrival, row) for arrival in range(row, end)]
        if parent >= 0:
            value[[row, parent]] += scenario.alpha[index] * income * np.array([1, -1])
            entries += [(1, count + row, row), (-1, count + row, parent)]
    weights, *places = zip(*entries, strict=True)
    matrix = sparse.csr_array((weights, places), (2 * count, count))
    return -linprog(-value, matrix, np.repeat([scenario.capacity, 0], count), bounds=(0, 1)).fun


@pytest.mark.parametrize(
    "problem",
    [
        variant().drawn(0),
        variant("scenario-2").drawn(0, deployments=8),
        bilevel.load("cell").drawn(0, deployments=25),
        variant(last_class={"actual_probabilities": [0.1, 0.9]}).drawn(0, deployments=50),
        link(7.5e8, slice_class([1e8], 9e3, 1e3, 1e-6), slice_class([3e8], 2e3, 1e3, 3e-6)),
    ],
    ids=lambda problem: problem.name,
)
def test_it_reaches_the_optimum_of_the_plain_lp(problem):
    optimum, result = plain_lp(problem), hindsight(problem)
    assert optimum <= result.bound <= optimum * (1 + 2e-7)
    assert result.details["relaxation_solved"]


def test_highs_finishes_what_descent_leaves():
    problem = variant().drawn(0, deployments=60)
    packing, optimum = pack(problem.scenario, problem.trace), plain_lp(problem)
    descent = Descent(packing)
    for _ in range(15):
        descent.advance(40)
    _, prices = Polish(packing, descent.prices, 10 * descent.mean_price).solve(600)
    assert 0 <= bound(packing, prices) - optimum < (bound(packing, descent.prices) - optimum) / 10


def test_any_prices_give_a_bound():
    problem, rng = variant().drawn(0, deployments=20), np.random.default_rng(0)
    packing, optimum = pack(problem.scenario, problem.trace), plain_lp(problem)
    descent = Descent(packing)
    descent.advance(1000)
    for noise in np.geomspace(1e-9, 1e3, 50):
        assert bound(packing, rng.normal(descent.prices, noise)) >= optimum


@pytest.mark.parametrize("seed", range(40))
def test_no_answers_to_a_tiny_trace_earn_more(seed, tmp_path):
    """With ties, empty requests, and requests larger than the link."""
    rng, requests = np.random.default_rng(seed), []
    for time in np.sort(rng.integers(0, 5, 9)).tolist():
        alive = [row for row, r in enumerate(requests) if r[4] < 0 and r[0] + r[3] > time]
        index, duration, parent = int(rng.integers(2)), int(rng.integers(0, 5)), -1
        if alive and rng.random() < 0.5:
            start, index, _, length, _ = requests[parent := int(rng.choice(alive))]
            duration = min(duration, start + length - time)
        requests.append((time, index, int(rng.integers(0, 7)), duration, parent))
    classes = slice_class([1]), slice_class([1, 2], price=2, actual_probabilities=[0.2, 0.8])
    problem = link(5, *classes).with_trace(write_trace(tmp_path / "t.csv", requests))
    best = max(
        heap_revenue(requests, 5, problem.scenario.price, problem.scenario.alpha, wanted)[0]
        for wanted in itertools.product([False, True], repeat=len(requests))
    )
    assert best <= hindsight(problem, steps=1).bound
    assert best <= hindsight(problem).bound <= plain_lp(problem) + 1e-5


def test_it_allows_for_what_fits_only_by_the_tolerance(tmp_path):
    requests = [(0, 0, 1 + 9e-10, 1, -1), (0, 0, 1, 1, -1)]
    problem = link(1, slice_class([1])).with_trace(write_trace(tmp_path / "t.csv", requests))
    assert 1 < verdict(problem, "fifo").value <= hindsight(problem).bound < 1 + 1e-6


@pytest.mark.parametrize(
    "problem", [link(1e6, slice_class([1, 2])), link(3, slice_class([1, 2], price=0))]
)
def test_it_is_fifo_where_nothing_is_to_be_gained(problem):
    assert hindsight(problem).bound == pytest.approx(verdict(problem, "fifo").value, rel=1e-9)


@pytest.mark.parametrize("name", ["scenario-1", "cell"])
def test_no_policy_earns_more(name):
    for index, deployments in itertools.product(range(3), (1, 3, 30)):
        problem = bilevel.load(name).drawn(0, index, deployments=deployments)
        assert max(verdict(problem, p).value for p in POLICIES) <= hindsight(problem, 3000).bound


def test_a_few_hundred_steps_are_nearly_enough_on_a_long_trace():
    problem = variant("scenario-2").drawn(0)
    early, late = (hindsight(problem, steps).bound for steps in (400, 2500))
    assert verdict(problem, "mdp").value < late < early < 1.001 * late
    assert hindsight(problem, 400).bound == early
