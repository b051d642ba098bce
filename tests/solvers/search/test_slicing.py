import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel.slicing.presets import large
from solvers.search.slicing.knapsack import Knapsack, Offers
from tests.bilevel.slicing.cells import REGIMES
from tests.solvers.cells import EDGE_CASES, variant
from tests.solvers.exhaustive import grid_optimum, small_cell

DATA = Path(__file__).parents[2] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())
RULES = ["equal", "demand", "max-rate"]


def earned(problem, solver):
    result = solvers.solve(problem, solver, budget=600)
    assert result.status == "ok", result.message
    verdict = bilevel.referee(problem, result.solution)
    assert verdict.feasible
    return verdict.value


def test_it_nearly_reaches_the_best_known_values():
    shares = [
        earned(bilevel.load(DATA / "instances" / f"{name}.json"), "search:max_evaluations=10000")
        / entry["value"]
        for name, entry in EXPECTED.items()
    ]
    assert np.mean(shares) > 0.99


@pytest.mark.parametrize("regime", REGIMES)
def test_it_matches_exhaustive_search_on_small_cells(regime):
    problem = small_cell(7, regime)
    assert earned(problem, "search:max_evaluations=6000") >= grid_optimum(problem) * (1 - 1e-3)


@pytest.mark.parametrize("case", EDGE_CASES)
def test_it_is_never_worse_than_a_rule(case):
    problem = variant(**EDGE_CASES[case])
    best_rule = max(earned(problem, rule) for rule in RULES)
    assert earned(problem, "search:max_evaluations=1000") >= best_rule * (1 - 1e-12)


@pytest.mark.parametrize("solver", ["search", "exact"])
@pytest.mark.parametrize("total_w", [0.12, 0.3, 0.5])
def test_chains_may_overspend_a_cell_that_cannot_pay_for_its_subchannels(solver, total_w):
    problem = variant(total_power_w=total_w)
    assert earned(problem, f"{solver}:max_evaluations=8000") >= earned(problem, "max-rate")


def test_it_beats_the_rules_on_a_large_cell():
    problem = large(0, 0, "validation")
    best_rule = max(earned(problem, rule) for rule in [*RULES, "fixed"])
    assert earned(problem, "search:max_evaluations=1500") > best_rule


@pytest.mark.parametrize("seed", range(10))
def test_the_knapsack_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    slices, bonus = 1 + seed % 4, rng.normal(size=7)
    offers = Offers(*rng.integers([slices, 5, 6], size=(16, 3)).T.copy(), rng.normal(2, 2, 16))

    def total(chosen):
        taken, spent = offers.subchannels[chosen].sum(), offers.power_steps[chosen].sum()
        return offers.value[chosen].sum() + bonus[taken] if taken <= 6 and spent <= 8 else -np.inf

    best = np.full(16, -np.inf)
    menus = [[None, *np.flatnonzero(offers.owner == owner)] for owner in range(slices)]
    for choice in itertools.product(*menus):
        chosen = [offer for offer in choice if offer is not None]
        best[chosen] = np.maximum(best[chosen], total(chosen))
    knapsack = Knapsack(offers, slices, bonus, 8)
    assert knapsack.potentials() == pytest.approx(best)
    assert [total(knapsack.choice_with(offer)) for offer in range(16)] == pytest.approx(best)
