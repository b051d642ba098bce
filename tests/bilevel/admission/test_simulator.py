import json
import math
from pathlib import Path

import numpy as np
import pytest

import bilevel
from bilevel.admission import simulator
from tests.bilevel.admission.oracle import heap_revenue, requests_of, variant

DATA = Path(__file__).parents[2] / "data" / "admission"


def accept_all(problem):
    return bilevel.referee(problem, problem.solution(np.ones(len(problem.trace), bool)))


@pytest.mark.parametrize("name", ["scenario-1", "scenario-2"])
def test_accepting_all_gives_the_reference_figures(name):
    verdict = accept_all(bilevel.load(DATA / f"{name}.json").with_trace(DATA / f"{name}.csv"))
    expected = json.loads((DATA / "expected.json").read_text())[name]["fifo"]
    found = verdict.metrics | {"revenue": verdict.value}
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_any_decisions_earn_what_a_heap_simulator_gives(seed):
    odd = {"levels": [0.3, 1.7, 9.1], "probabilities": [0.5, 0.3, 0.2]}
    problem = variant("scenario-2", odd | {"actual_probabilities": [0.2, 0.3, 0.5]}, capacity=17.3)
    problem = problem.drawn(seed, deployments=30)
    wanted = np.random.default_rng(seed).random(len(problem.trace)) < 0.8
    alpha = math.exp(-(0.2 * math.log(0.2 / 0.5) + 0.5 * math.log(0.5 / 0.2)))
    prices, alphas = [0.9, 0.9, 1.1, 1.1, 1.1], [1, 1, 1, 1, alpha]
    revenue, _ = heap_revenue(requests_of(problem.trace), 17.3, prices, alphas, wanted)
    assert bilevel.referee(problem, problem.solution(wanted)).value == pytest.approx(revenue)


def test_one_static_class_is_blocked_as_erlang_b_says():
    only = {"name": "a", "levels": [0.1], "probabilities": [1], "price": 1}
    problem = variant(classes=[only | {"arrival_rate": 12, "service_rate": 2}], capacity=0.7)
    terms = [6**servers / math.factorial(servers) for servers in range(8)]
    metrics = accept_all(problem.drawn(0, deployments=400_000)).metrics
    assert 1 - metrics["acceptance"] == pytest.approx(terms[-1] / sum(terms), abs=0.004)
    assert metrics["utilisation"] == pytest.approx(6 / 7 * (1 - terms[-1] / sum(terms)), abs=0.005)
    assert metrics["acceptance_scale"] is None


@pytest.mark.parametrize(
    ("name", "mean", "sd"), [("scenario-1", 1346, 50), ("scenario-2", 9121, 380)]
)
def test_drawn_traces_earn_what_an_independent_simulator_found(name, mean, sd):
    values = [accept_all(problem).value for problem in bilevel.instances(name, 40)]
    assert np.mean(values) == pytest.approx(mean, abs=3 * sd * math.sqrt(2 / 40))


def test_a_long_trace_earns_the_exact_steady_rate():
    problem = bilevel.load("scenario-1").drawn(0, duration=40_000)
    assert accept_all(problem).value / 40_000 == pytest.approx(4.340565, rel=0.01)


def test_occupancy_is_the_mean_bandwidth_in_each_span():
    problem = bilevel.load("scenario-1").drawn(3, deployments=15)
    wanted, requests = np.ones(len(problem.trace), bool), requests_of(problem.trace)
    edges, *layers = problem.occupancy(problem.solution(wanted), spans=7)
    expected = np.zeros((3, 7))
    for row in heap_revenue(requests, 10, [1] * 3, [1] * 3, wanted)[1]:
        time, index, bandwidth, duration, parent = requests[row]
        overlap = np.minimum(edges[1:], time + duration) - np.maximum(edges[:-1], time)
        expected[(index == 2) + (parent >= 0)] += bandwidth * overlap.clip(0) / np.diff(edges)
    assert np.array(layers) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("pause_rows", [1, 7, 10**6])
def test_accepting_all_at_once_equals_advancing_one_by_one(pause_rows):
    problem = bilevel.load("scenario-2").drawn(0, deployments=10)
    quick, stepped = (simulator.start(problem.scenario, problem.trace) for _ in range(2))
    for row in range(0, len(problem.trace) + pause_rows, pause_rows):
        for state in (quick, stepped):
            simulator.pause_at(state, row)
        simulator.accept_all(*quick)
        while simulator.waiting(stepped):
            simulator.advance(stepped, True)
        assert quick.link.tolist() == stepped.link.tolist()
    assert quick.accepted.tolist() == stepped.accepted.tolist()
    assert not simulator.waiting(quick)
