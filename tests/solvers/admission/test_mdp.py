import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import bilevel
import solvers
from solvers.admission.mdp.solver import Mdp
from tests.bilevel.admission.oracle import requests_of, variant
from tests.solvers.admission.cases import (
    decisions,
    erlang_b,
    link,
    revenues,
    slice_class,
    write_trace,
)

EXPECTED = Path(__file__).parents[2] / "data" / "admission" / "expected.json"

MISDECLARED = link(
    2.1,
    slice_class([0.7], 2, 1.5, price=0.6),
    slice_class([0.3, 0.8, 1.4], 3, 0.7, price=1.3, actual_probabilities=[0.15, 0.15, 0.7]),
)


def figures(problem):
    solver = Mdp()
    return solver.describe(solver.fit(problem.scenario))["metrics"]


@pytest.mark.parametrize("name", ["scenario-1", "scenario-2"])
def test_reference_steady_rates(name):
    expected, found = json.loads(EXPECTED.read_text())[name]["steady_rate"], figures(variant(name))
    assert found["states"] == expected["states"]
    assert found["steady_rate"] == pytest.approx(expected["optimal"], abs=1e-8)
    assert found["fifo_steady_rate"] == pytest.approx(expected["fifo"], abs=1e-8)


@pytest.mark.parametrize(("servers", "offered"), [(5, 4), (3000, 2990)])
def test_one_static_class_earns_what_erlang_says(servers, offered):
    found = figures(link(servers, slice_class([1], 2 * offered, 2, price=3)))
    carried = offered * (1 - erlang_b(servers, offered))
    assert found["steady_rate"] == pytest.approx(3 * carried, rel=1e-8)


@pytest.mark.parametrize(
    "problem",
    [variant(), variant("scenario-2"), bilevel.load("cell"), MISDECLARED],
    ids=lambda problem: problem.name,
)
def test_it_earns_its_steady_rate_in_the_simulator(problem):
    duration, steady = 2000, figures(problem)
    instances = [problem.drawn(0, index, duration=duration) for index in range(16)]
    rates = revenues(instances, "mdp") / duration
    error = rates.std(ddof=1) / 4
    assert rates.mean() == pytest.approx(steady["steady_rate"], abs=4 * error)
    assert 8 * error < steady["steady_rate"] - steady["fifo_steady_rate"]


def test_it_finds_the_optimum_of_the_average_reward_lp():
    assert figures(MISDECLARED)["steady_rate"] == pytest.approx(lp_rate(MISDECLARED.scenario))


def lp_rate(scenario):
    """The least rate that some values support, whichever way each request is answered."""
    slots = [(c, level) for c, each in enumerate(scenario.classes) for level in each.levels]
    ranges = [range(int(scenario.capacity / level + 1e-6) + 1) for _, level in slots]
    levels = [level for _, level in slots]
    states = [n for n in itertools.product(*ranges) if np.dot(n, levels) < scenario.capacity + 1e-6]
    rows, limits = [], []

    def moved(state, slot, step):
        return tuple(count + step * (at == slot) for at, count in enumerate(state))

    def draws(others, c):
        """Each way to answer the levels that a slice may draw: (probability, state, penalty)."""
        own, options = [at for at, slot in enumerate(slots) if slot[0] == c], []
        period = 1 / (scenario.switch_rate + scenario.classes[c].service_rate)
        for slot, share in zip(own, scenario.actual_probabilities[c], strict=True):
            worth = scenario.price[c] * (levels[slot] - levels[own[0]]) * period
            refusal = share, moved(others, own[0], 1), scenario.alpha[c] * worth
            answers = {refusal, (share, moved(others, slot, 1), 0)}
            options.append([answer for answer in answers if answer[1] in states])
        return list(itertools.product(*options))

    for state in states:
        events = [
            (each.arrival_rate, [[(1, state, 0)], *draws(state, c)])
            for c, each in enumerate(scenario.classes)
        ]
        for slot in np.flatnonzero(state):
            c, count, others = slots[slot][0], state[slot], moved(state, slot, -1)
            events.append((count * scenario.classes[c].service_rate, [[(1, others, 0)]]))
            events.append((count * scenario.switch_rate, draws(others, c)))
        income = sum(n * scenario.price[c] * b for n, (c, b) in zip(state, slots, strict=True))
        for plan in itertools.product(*(answers for _, answers in events)):
            row, reward = np.append(np.zeros(len(states)), -1), income
            for (rate, _), outcomes in zip(events, plan, strict=True):
                for share, target, penalty in outcomes:
                    row[states.index(target)] += rate * share
                    row[states.index(state)] -= rate * share
                    reward -= rate * share * penalty
            rows.append(row)
            limits.append(-reward)
    return linprog([0] * len(states) + [1], rows, limits, bounds=(None, None)).fun


@pytest.mark.parametrize(("time", "bandwidth"), [(1e-9, 1), (1e9, 0.1), (3600, 1e9 / 3)])
def test_units_do_not_matter(time, bandwidth):
    classes = [
        slice_class([b * bandwidth for b in c.levels], time, time, c.price)
        for c in variant().scenario.classes
    ]
    found = figures(link(10 * bandwidth, *classes, switch_rate=50 * time))
    assert found["states"] == 31
    assert found["steady_rate"] == pytest.approx(4.904727574836113 * bandwidth, rel=1e-8)


@pytest.mark.parametrize(
    ("capacity", "solver", "limit"), [(1e18, "mdp", "50,000"), (20, "mdp:max_states=6473", "6,473")]
)
def test_it_declines_past_its_limit(capacity, solver, limit):
    result = solvers.solve(variant("scenario-2", capacity=capacity), solver)
    assert result.status == "unsupported"
    assert f"more than {limit} states" in result.message
    assert Mdp(max_states=6474).declines(variant("scenario-2")) is None


def test_it_ignores_durations():
    known, hidden = (variant(durations_known=flag).drawn(0) for flag in (True, False))
    assert (decisions(known, "mdp") == decisions(hidden, "mdp")).all()


def test_recorded_bandwidths_count_as_the_nearest_level(tmp_path):
    exact = MISDECLARED.drawn(0)
    near = [(t, c, 0.99 * b, d, parent) for t, c, b, d, parent in requests_of(exact.trace)]
    recorded = MISDECLARED.with_trace(write_trace(tmp_path / "t.csv", near))
    assert (decisions(recorded, "mdp") == decisions(exact, "mdp")).all()


def test_requests_outside_the_model_are_answered_by_what_it_has(tmp_path):
    problem = link(10, slice_class([5], 5, price=0.01), slice_class([5], 5), slice_class([11]))
    valued = [(row, 1, 1, 99, -1) for row in range(6)]
    others = [(6, 0, 1, 99, -1), (7, 1, 1, 9, 0), (8, 2, 1, 9, -1), (9, 1, 3, 9, -1)]
    recorded = problem.with_trace(write_trace(tmp_path / "t.csv", valued + others))
    assert decisions(recorded, "mdp").tolist() == [True] * 6 + [False, True, True, False]


def test_classes_on_far_apart_time_scales_each_earn_what_they_offer():
    classes = [slice_class([1], rate, rate, price) for rate, price in [(1e-5, 1), (1, 2), (1e2, 4)]]
    assert figures(link(25, *classes))["steady_rate"] == pytest.approx(7, rel=1e-7)


def test_the_optimum_settles_as_switching_gets_faster():
    fast, faster = (figures(variant("scenario-2", switch_rate=rate)) for rate in (1e5, 1e8))
    assert faster["steady_rate"] == pytest.approx(fast["steady_rate"], rel=1e-5)
