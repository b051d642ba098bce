import numpy as np
import pytest

import bilevel
import solvers
from bilevel.slicing.presets import paper
from bilevel.slicing.problem import from_document
from solvers.rules.fixed import shipped_splits
from solvers.rules.tune_fixed import mean_values, tune
from tests.solvers.cells import EDGE_CASES, variant

RULES = ["equal", "demand", "max-rate", "random", "fixed"]


def decision(problem, rule, seed=0):
    solution = solvers.solve(problem, rule, budget=60, seed=seed).solution
    return solution["slice_of_subchannel"], solution["slice_power_w"]


def cell_of(*slices, total_power_w=2.0):
    """Slices of one user each, as (price, desired rate, gains in dB)."""
    entries = [
        {
            "name": "slice",
            "price": price,
            "min_rate_mbps": 1,
            "users": [{"desired_rate_mbps": desired_mbps, "gain_db": gains_db}],
        }
        for price, desired_mbps, gains_db in slices
    ]
    return from_document(variant().document() | {"slices": entries, "total_power_w": total_power_w})


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_a_rule_is_feasible_and_claims_nothing(rule, case):
    problem = variant(**EDGE_CASES[case])
    result = solvers.solve(problem, rule, budget=60)
    if rule == "fixed" and problem.slice_count != 3:
        assert result.status == "unsupported"
        assert "number of slices, 1" in result.message
        return
    verdict = bilevel.referee(problem, result.solution)
    assert (result.status, verdict.feasible, verdict.claimed_value) == ("ok", True, None)
    assert not any(result.counts)


def test_equal_splits_evenly():
    owners, power_w = decision(variant(), "equal")
    assert np.bincount(owners).tolist() == [7, 7, 6]
    assert power_w == pytest.approx([4, 4, 4])


def test_equal_shares_a_shortage_too():
    owners, _ = decision(variant(total_power_w=0.72), "equal")
    assert owners == [0, 0, 1, 1, 2, 2] + [None] * 14


def test_demand_follows_the_desired_rates():
    owners, power_w = decision(cell_of((1, 1, [-90] * 4), (1, 3, [-90] * 4)), "demand")
    assert owners == [0, 1, 1, 1]
    assert power_w == pytest.approx([0.5, 1.5])


def test_max_rate_weighs_rates_by_price():
    slices = (1.0, 1, [-70, -110, -90, -90]), (1.2, 1, [-110, -70, -91, -91])
    owners, power_w = decision(cell_of(*slices), "max-rate")
    assert owners == [0, 1, 1, 1]
    assert power_w == pytest.approx([0.5, 1.5])
    assert decision(cell_of(*slices, total_power_w=0.13), "max-rate")[0] == [None, 1, None, None]


@pytest.mark.parametrize("source", ["paper", "smd1"])
def test_random_depends_on_the_seed_alone(source):
    problem = bilevel.load(source)
    first, again, other = (solvers.solve(problem, "random", 60, s).solution for s in (1, 1, 2))
    assert first == again != other
    assert bilevel.referee(problem, first).feasible


def paper_split():
    return next(split for split in shipped_splits() if split.preset == "paper")


@pytest.mark.parametrize("preset", ["paper-k10", "paper", "paper-k40", "medium", "uma"])
def test_fixed_gives_a_file_the_split_of_the_preset_with_its_size(preset):
    drawn = bilevel.load(preset)
    assert decision(from_document(drawn.document()), "fixed") == decision(drawn, "fixed")


@pytest.mark.parametrize("scale", [1, 10])
def test_fixed_scales_its_split(scale):
    split, problem = paper_split(), paper(0, 0, "validation", scale)
    problem.group = "paper"
    owners, power_w = decision(problem, "fixed")
    assert np.bincount(owners, minlength=3).tolist() == [scale * n for n in split.subchannels]
    assert power_w == pytest.approx([scale * watts for watts in split.power_w])


def test_fixed_gives_slices_their_strong_subchannels():
    split = paper_split()
    wanted = np.random.default_rng(0).permutation(np.repeat(range(3), split.subchannels))
    slices = [(1, 1, (-90.0 - 10 * n + 6 * (wanted == n)).tolist()) for n in range(3)]
    assert decision(cell_of(*slices, total_power_w=12), "fixed")[0] == wanted.tolist()


def test_fixed_takes_a_given_split():
    cell = cell_of((1, 1, [-90] * 4), (1, 1, [-90] * 4), total_power_w=2)
    assert decision(cell, "fixed:subchannels=3/1") == ([0, 0, 0, 1], [1.5, 0.5])
    assert decision(cell, "fixed:subchannels=3/1,power=1/1")[1] == [1, 1]
    assert solvers.solve(cell, "fixed:subchannels=1/1/1").status == "unsupported"


@pytest.mark.parametrize(
    "options", ["subchannels=0/0", "power=1/2", "subchannels=a", "subchannels=1,power=1/2"]
)
def test_fixed_names_a_bad_split(options):
    with pytest.raises(bilevel.InputError, match="expected"):
        solvers.solve(bilevel.load("paper"), f"fixed:{options}")


@pytest.mark.parametrize("preset", ["paper", "uma", "umi"])
def test_fixed_beats_the_untuned_rules_on_unseen_instances(preset):
    problems = bilevel.instances(preset, 20, purpose="validation")
    totals = {
        rule: sum(bilevel.referee(p, solvers.solve(p, rule, 60).solution).value for p in problems)
        for rule in RULES
    }
    assert max(totals, key=totals.get) == "fixed"


def test_tuning_repeats_and_stores_the_split_that_it_scored():
    split = tune("paper", seed=3, instances=4, generations=4)
    assert split == tune("paper", seed=3, instances=4, generations=4)
    problems = bilevel.instances("paper", 4, 3, "train")
    tuned, even = mean_values(problems, np.array([split.subchannels + split.power_w, [1.0] * 6]))
    assert tuned == pytest.approx(split.mean_training_value)
    assert tuned > even
