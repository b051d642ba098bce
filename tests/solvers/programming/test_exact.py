import json
from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel.slicing.presets import medium
from bilevel.slicing.problem import from_document
from solvers.journal import Journal
from solvers.programming.exact.frontier import Frontier
from solvers.programming.exact.master import solve_master, undominated
from solvers.run import Run
from solvers.search.slicing.samples import Samples
from tests.bilevel.slicing.cells import REGIMES
from tests.solvers.cells import EDGE_CASES, variant
from tests.solvers.exhaustive import grid_optimum, slice_values, small_cell

DATA = Path(__file__).parents[2] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())


def solved(problem, options):
    result = solvers.solve(problem, f"exact:{options}", budget=600)
    assert result.status == "ok", result.message
    verdict = bilevel.referee(problem, result.solution)
    assert verdict.feasible
    assert result.bound >= verdict.value
    return result, verdict


@pytest.mark.parametrize(
    ("objective", "seed"), [("paper", 0), ("paper", 1), ("proportional-fair", 0), ("max-min", 1)]
)
@pytest.mark.parametrize("regime", REGIMES)
def test_the_bound_is_never_below_exhaustive_search(regime, objective, seed):
    problem = small_cell(seed, regime).with_follower(objective)
    result, _ = solved(
        problem, f"gap=1e-4,max_evaluations={8000 if objective == 'paper' else 1500}"
    )
    assert result.bound >= grid_optimum(problem)


# Index 0 has two cliffs that nearly fit together. docs/exact.md names the cells that close slowly.
@pytest.mark.parametrize(
    ("case", "index"),
    [("paper", 0), *((case, 2) for case in ("paper", "cap", "low SNR", "flat gains"))],
)
def test_six_subchannels_close_to_a_thousandth(case, index):
    problem = variant(index, users=(2, 2), subchannels=6, total_power_w=3.6, **EDGE_CASES[case])
    result, verdict = solved(problem, "gap=1e-3,max_evaluations=300000")
    assert grid_optimum(problem) <= result.bound <= verdict.value * (1 + 1e-3)


@pytest.mark.parametrize("users", [2, 3])
@pytest.mark.parametrize("regime", REGIMES)
def test_every_outcome_that_a_follower_grants_stays_in_a_box(regime, users):
    """With no incumbent to prune by, this checks the cuts on all outcomes, not only on the best."""
    problem, steps = small_cell(users, regime, users=(users,), subchannels=5), 40
    prices = np.random.default_rng(0).normal(0, 0.02 * problem.cell.coverage_weight, 5)
    run = Run(problem, Journal(600, problem.packed_size_bytes), 0)
    nothing = -np.abs(prices).sum()
    frontier = Frontier(problem, run, prices, nothing)
    for _ in range(6):
        frontier.refine(-np.inf, 1e-4 * problem.cell.coverage_weight, True, 600)
        frontier.weigh(nothing, 32)
    boxes = frontier.boxes
    assert boxes["deviation_count"].any()
    outside = 1 << users
    allowed = boxes["allowed"][:, :5]
    budgets_w = np.linspace(0, problem.cell.total_power_w, steps + 1)
    for mask, values in enumerate(slice_values(problem, 0, steps)[1:], start=1):
        held = (mask >> np.arange(5)) & 1 == 1
        fits = np.where(held, allowed & (outside - 1), allowed & outside).all(axis=1)
        own = boxes[fits & (boxes["subchannels"] == held.sum())]
        inside = (own["low_w"][:, None] <= budgets_w * (1 + 1e-9)) & (
            budgets_w <= own["high_w"][:, None]
        )
        bounds = np.where(inside, own["bound"][:, None], -np.inf).max(axis=0, initial=-np.inf)
        assert (bounds + held @ prices >= values - 1e-8 * np.abs(values).clip(max=1e9)).all()


@pytest.mark.parametrize("name", list(EXPECTED)[::2])
def test_the_bound_lies_between_the_best_known_value_and_the_plain_relaxation(name):
    result, _ = solved(bilevel.load(DATA / "instances" / f"{name}.json"), "max_evaluations=12000")
    assert EXPECTED[name]["value"] <= result.bound < EXPECTED[name]["plain_relaxation"]


@pytest.mark.parametrize("case", EDGE_CASES)
def test_awkward_cells_get_a_bound_that_no_other_solver_beats(case):
    problem = variant(**EDGE_CASES[case])
    result, _ = solved(problem, "max_evaluations=4000")
    rival = solvers.solve(problem, "search:max_evaluations=3000", budget=600, seed=1)
    assert result.bound >= bilevel.referee(problem, rival.solution).value


def test_a_cell_past_its_limits_gets_the_high_point_bound_and_the_reason():
    problem = medium(0, 0, "validation")
    result, verdict = solved(problem, "max_evaluations=1500")
    assert "over 40 sub-channels" in result.details["not_proved_because"]
    assert result.bound == pytest.approx(solvers.solve(problem, "milp", 600).bound, rel=1e-3)
    greedy = solvers.solve(problem, "max-rate", 600)
    assert verdict.value > bilevel.referee(problem, greedy.solution).value


def test_a_cell_with_too_many_open_patterns_gets_the_high_point_bound():
    document = variant(users=(1,)).document()
    gains_db = np.random.default_rng(0).normal(-85, 3, (6, 24)).tolist()
    document["slices"][0]["users"] = [{"desired_rate_mbps": 4, "gain_db": g} for g in gains_db]
    problem = from_document(document)
    result, _ = solved(problem, "max_evaluations=1500")
    assert "ways to share sub-channels" in result.details["not_proved_because"]
    assert result.bound <= solvers.solve(problem, "milp", 600).bound * (1 + 1e-9)


def random_columns(rng, count):
    return Samples(
        rng.integers(2, size=count),
        rng.random((count, 4)) < 0.4,
        rng.integers(1, 6, count) / 2,
        rng.integers(1, 20, count).astype(float),
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_master_finds_the_best_pair_of_columns_among_the_undominated(seed):
    columns = random_columns(np.random.default_rng(seed), 150)
    owner, held, budget_w, value = columns
    pairs = (owner[:, None] != owner) & ~(held @ held.T) & (budget_w[:, None] + budget_w <= 3)
    best = max(value.max(), (value[:, None] + value)[pairs].max())
    kept = columns.at(undominated(columns))
    bound, chosen = solve_master(kept, 3.0, 600)
    assert len(kept.value) < 100
    assert kept.value[chosen].sum() == best
    assert bound == pytest.approx(best, rel=1e-6)
