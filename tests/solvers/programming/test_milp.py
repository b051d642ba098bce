import itertools
import json
import threading
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize_scalar

import bilevel
import solvers
from bilevel.slicing import formulas
from bilevel.slicing.presets import paper
from solvers.programming.limits import Limits
from solvers.programming.relaxation import Relaxation
from tests.solvers.cells import EDGE_CASES, variant

DATA = Path(__file__).parents[2] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())


def solved(problem, solver="milp"):
    result = solvers.solve(problem, solver, budget=120)
    assert result.status == "ok", result.message
    verdict = bilevel.referee(problem, result.solution)
    assert verdict.feasible
    assert not verdict.response_violations
    assert result.bound >= max(verdict.value, verdict.claimed_value)
    return result, verdict


@pytest.mark.parametrize("name", EXPECTED)
def test_the_bound_is_the_reference_relaxation(name):
    result, _ = solved(bilevel.load(DATA / "instances" / f"{name}.json"))
    assert result.bound >= EXPECTED[name]["value"]
    assert result.bound == pytest.approx(EXPECTED[name]["plain_relaxation"], rel=1e-3)


@pytest.mark.parametrize("case", EDGE_CASES)
def test_a_feasible_point_nearly_reaches_the_bound(case):
    result, verdict = solved(variant(**EDGE_CASES[case]))
    assert result.bound == pytest.approx(verdict.claimed_value, rel=1e-3, abs=1e-15)


def test_a_wide_gap_still_gives_the_dual_bound():
    problem = variant(**EDGE_CASES["low SNR"])
    assert solved(problem, "milp:gap=0.3")[0].bound >= solved(problem)[1].claimed_value


def exhaustive_optimum(problem):
    """The relaxation of a cell with three sub-channels: every assignment, and a grid of powers."""
    cell = problem.cell
    grid_w = np.linspace(cell.min_power_w, cell.max_power_w, 40)
    best = 0.0
    for users in itertools.product(range(-1, problem.user_count), repeat=3):
        users = np.array(users)
        used = np.flatnonzero(users >= 0)
        if not used.size:
            continue
        power_w = np.zeros((len(grid_w) ** (len(used) - 1), 3))
        power_w[:, used[:-1]] = list(itertools.product(grid_w, repeat=len(used) - 1))
        power_w[:, used[-1]] = np.minimum(cell.total_power_w - power_w.sum(axis=1), grid_w[-1])
        power_w = power_w[power_w[:, used[-1]] >= grid_w[0]]
        efficiency = np.log2(1 + power_w * cell.snr_per_w[users, range(3)])
        rates = cell.bandwidth_mhz * np.minimum(efficiency, cell.max_spectral_efficiency)
        totals = rates @ (users[:, np.newaxis] == np.arange(problem.user_count))
        covered = totals >= cell.min_rate_mbps[problem.slice_of_user]
        values = totals @ cell.price[problem.slice_of_user] + cell.coverage_weight * covered.sum(1)
        best = values.max(initial=best)
    return best


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_against_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    settings = {
        "users": (2, 1),
        "subchannels": 3,
        "shift_db": rng.choice([0, -40, -55, -70, -100]),
        "flat": rng.random() < 0.25,
        "total_power_w": rng.uniform(0.1, 2.6),
        "max_spectral_efficiency": rng.choice([None, 0.5, 3.0]),
    }
    typical_mbps = formulas.subchannel_rates_mbps(variant(seed, **settings).cell, 0.5).mean()
    problem = variant(
        seed,
        **settings,
        min_rate_mbps=typical_mbps * rng.uniform(0.5, 1.5),
        coverage_weight=typical_mbps * rng.uniform(0, 3),
    )
    result, verdict = solved(problem)
    optimum = exhaustive_optimum(problem)
    assert optimum <= result.bound <= verdict.claimed_value * 1.001
    assert verdict.claimed_value == pytest.approx(optimum, rel=0.01)


@pytest.mark.parametrize(("excess", "covered"), [(0.0, 1), (9e-10, 1), (1e-5, 0)])
def test_a_user_on_the_edge_of_coverage(excess, covered):
    settings = {"users": (1,), "subchannels": 1, "total_power_w": 0.333, "price": 0}
    rate_mbps = formulas.subchannel_rates_mbps(variant(**settings).cell, 0.333).item()
    result, _ = solved(variant(**settings, min_rate_mbps=rate_mbps * (1 + excess)))
    assert result.bound == pytest.approx(3 * covered, abs=1e-4)


def test_refining_uncovers_a_user_whom_loose_tangents_cover():
    settings = {"users": (1,), "subchannels": 2, "total_power_w": 0.7, "shift_db": -50}
    cell = variant(**settings).cell
    most_mbps = -minimize_scalar(
        lambda p: -cell.bandwidth_mhz * np.log2(1 + cell.snr_per_w[0] * [p, 0.7 - p]).sum(),
        bounds=(0.12, 0.58),
    ).fun
    result, _ = solved(variant(**settings, min_rate_mbps=most_mbps * (1 + 1e-4)))
    assert result.bound == pytest.approx(0.5 * most_mbps, rel=1e-3)


@pytest.mark.parametrize("case", ["paper", "cap", "low SNR", "flat gains", "one power level"])
def test_the_algebra_agrees_with_the_formulas(case):
    """Feasible points, at the rates that the formulas give, meet every row and earn the same."""
    problem, rng = variant(**EDGE_CASES[case]), np.random.default_rng(0)
    limits = Limits(problem)
    relaxation = Relaxation(limits)
    for user in range(problem.user_count):
        relaxation.add_user(user)
    relaxation.close()
    model, subchannels = relaxation.model, problem.subchannel_count
    for leader in problem.leader.space.sample(rng, 10)[:, np.newaxis]:
        problem.repair_leader(leader)
        _, lower, upper = problem.followers(leader)
        follower = rng.uniform(lower, upper)
        follower[0, :subchannels] = np.rint(follower[0, :subchannels])
        problem.repair_follower(leader, follower)
        rate, power = np.empty((2, problem.user_count))
        formulas.user_totals(problem.cell, leader[0], follower[0], rate, power)
        owners = leader[0, :subchannels].astype(int)
        users = np.where(
            owners < 0, -1, problem.cell.first_user[owners] + follower[0, :subchannels]
        )
        for user, block in model.user.items():
            top_mbps, own = limits.top_rate_mbps[user], users == user
            block.serves.set_values(dict(enumerate(own.astype(int).tolist())))
            block.count.value = int(own.sum())
            block.covered.value = int(rate[user] >= limits.needed_mbps[user])
            block.rate.value = rate[user] / top_mbps.max()
            block.top_rate.value = top_mbps[own].sum() / top_mbps.max()
            block.power.value = power[user] / limits.cell.max_power_w
        assert min(row.slack() for row in model.rows.values()) > -1e-12
        value = pyo.value(model.value) * relaxation.value_unit
        assert value == pytest.approx(problem.evaluate(leader, follower).value.item())


def test_a_large_cell_has_a_bound_and_a_decision_before_any_model():
    problem = paper(0, 0, "validation", scale=10)
    early = solvers.solve(problem, "milp:max_evaluations=1", budget=120)
    full = solvers.solve(problem, "milp", budget=120)
    assert full.details["relaxation_solved"]
    assert full.bound <= early.bound <= 1.05 * full.bound
    for result in (early, full):
        point = problem.evaluate(*problem.read_solution(result.solution))
        assert not point.violation.any()
        assert not point.follower_violation.any()


def test_it_prints_nothing_and_leaves_no_thread(capfd):
    threads = threading.active_count()
    solved(variant())
    assert capfd.readouterr() == ("", "")
    assert threading.active_count() <= threads
