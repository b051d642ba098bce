import json
from pathlib import Path

import numpy as np
import pytest

import bilevel
from tests.bilevel.admission.oracle import requests_of
from tests.solvers.admission.cases import (
    decisions,
    erlang_b,
    link,
    slice_class,
    verdict,
    write_trace,
)

DATA = Path(__file__).parents[2] / "data" / "admission"

# An independent simulator's means over 40 traces: revenue, then the four acceptance ratios.
INDEPENDENT_MEANS = {
    ("scenario-1", "fifo"): (1346, 0.450, 0.582, 0.732, 0.420),
    ("scenario-1", "rand1"): (488, 0.137, 0.359, 0.482, 0.073),
    ("scenario-1", "rand2"): (1263, 0.426, 0.556, 0.681, 0.396),
    ("scenario-1", "peak"): (1470, 0.842, 0.612, 0.259, 1),
    ("scenario-2", "fifo"): (9121, 0.694, 0.731, 0.859, 0.692),
    ("scenario-2", "rand1"): (3150, 0.406, 0.491, 0.586, 0.401),
    ("scenario-2", "rand2"): (8050, 0.649, 0.694, 0.800, 0.646),
    ("scenario-2", "peak"): (8685, 0.982, 0.730, 0.449, 1),
}
RATIOS = ("acceptance", "acceptance_static", "acceptance_elastic", "acceptance_scale")


@pytest.mark.parametrize("rule", ["fifo", "peak"])
@pytest.mark.parametrize("name", ["scenario-1", "scenario-2"])
def test_reference_traces(name, rule):
    expected = json.loads((DATA / "expected.json").read_text())[name][rule]
    found = verdict(bilevel.load(DATA / f"{name}.json").with_trace(DATA / f"{name}.csv"), rule)
    figures = found.metrics | {"revenue": found.value}
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("name", "rule"), INDEPENDENT_MEANS)
def test_means_agree_with_an_independent_simulator(name, rule):
    instances = bilevel.load(name).instances(40, 0)
    verdicts = [verdict(problem, rule, seed) for seed, problem in enumerate(instances)]
    table = np.array([[v.value, *(v.metrics[ratio] for ratio in RATIOS)] for v in verdicts])
    error = table.std(axis=0, ddof=1) * np.sqrt(2 / 40)
    last_digit = np.array([0.5] + [0.0005] * 4)
    difference = np.abs(table.mean(axis=0) - INDEPENDENT_MEANS[name, rule])
    np.testing.assert_array_less(difference, 3.5 * error + last_digit)


@pytest.mark.parametrize("policy", ["fifo", "peak", "mdp"])
def test_one_static_class_is_blocked_as_erlang_says(policy):
    problem = link(11, slice_class([2], arrival_rate=8, service_rate=2))
    found = verdict(problem.drawn(0, deployments=400_000), policy)
    assert 1 - found.metrics["acceptance"] == pytest.approx(erlang_b(5, 4), abs=0.004)


def test_peak_fills_a_link_with_fractional_levels(tmp_path):
    trace = write_trace(tmp_path / "t.csv", [(row, 0, 0.05, 9, -1) for row in range(4)])
    problem = link(0.3, slice_class([0.05, 0.1])).with_trace(trace)
    assert decisions(problem, "peak").tolist() == [True, True, True, False]


@pytest.mark.parametrize("rule", ["rand1", "rand2"])
def test_a_random_rule_follows_its_seed(rule):
    problem = bilevel.load("scenario-1")
    assert (decisions(problem, rule, 1) == decisions(problem, rule, 1)).all()
    assert (decisions(problem, rule, 1) != decisions(problem, rule, 2)).any()


@pytest.mark.parametrize("policy", ["fifo", "rand1", "rand2", "peak", "trunk", "mdp"])
def test_another_future_changes_no_decision(policy, tmp_path):
    problem = link(10, slice_class([2]), slice_class([5]), slice_class([2, 8], price=1.2))
    requests = requests_of(problem.drawn(0, deployments=150).trace)
    original = decisions(problem.with_trace(write_trace(tmp_path / "t.csv", requests)), policy)
    for cut in range(20, len(requests), 150):
        flood = [(requests[cut][0] + step / 100, 2, 2, 50, -1) for step in range(100)]
        for future in ([], flood):
            path = write_trace(tmp_path / "t.csv", requests[:cut] + future)
            assert (decisions(problem.with_trace(path), policy)[:cut] == original[:cut]).all()
