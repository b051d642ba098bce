import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import bilevel
from bilevel import InputError, catalog
from bilevel.slicing.follower import REFEREE_WORK
from tests.bilevel.slicing.cells import REGIMES, one_slice_case
from tests.bilevel.slicing.fair_brute_force import FairBruteForce, value_at_full_power
from tests.bilevel.slicing.real_sizes import CONDITIONS, DECISIONS, cases, decision
from tests.solvers.cells import EDGE_CASES, variant

pytestmark = pytest.mark.parametrize("objective", ["proportional-fair", "max-min"])


def by_hand(objective, efficiencies, min_rate_mbps, **changes):
    """One slice on sub-channels of 1 MHz. At 1 W, a link has the given bit/s/Hz."""
    users = [
        {"desired_rate_mbps": 2, "gain_db": (10 * np.log10(2.0 ** np.array(row) - 1)).tolist()}
        for row in efficiencies
    ]
    document = {
        "kind": "slicing",
        "format": 1,
        "name": "by hand",
        "subchannel_bandwidth_hz": 1e6,
        "noise_dbm_per_hz": -30,
        "total_power_w": 100,
        "min_power_w": 1,
        "max_power_w": 1,
        "coverage_weight": 10,
        "follower_objective": objective,
        "slices": [{"name": "only", "price": 1, "min_rate_mbps": min_rate_mbps, "users": users}],
    }
    return catalog.from_document(document | changes)


def verdict_on_all(problem, budget_w):
    owners = [0] * problem.subchannel_count
    verdict = bilevel.referee(problem, {"slice_of_subchannel": owners, "slice_power_w": [budget_w]})
    assert verdict.certified
    return verdict


def test_with_fewer_subchannels_than_users_the_best_are_served(objective):
    verdict = verdict_on_all(by_hand(objective, [[1, 1], [8, 4], [3, 5]], 4), 2)
    assert verdict.metrics["user_rates_mbps"] == [pytest.approx([0, 8, 5])]
    expected = 5 / 2 if objective == "max-min" else math.log(2001) + math.log(1251)
    assert verdict.follower_values == pytest.approx([expected])
    assert verdict.value == pytest.approx(33)


def test_a_spare_subchannel_goes_where_it_covers_a_user(objective):
    """User 0 is the weakest whatever it gets. The last sub-channel carries most for user 1."""
    links = [[1, 1e-12, 1e-12, 1e-12], [1e-12, 9, 1e-12, 3], [1e-12, 1e-12, 4, 2]]
    verdict = verdict_on_all(by_hand(objective, links, 5.5), 4)
    assert verdict.response["user_of_subchannel"] == [0, 1, 2, 2]
    assert verdict.value == pytest.approx(16 + 20)


def test_slack_power_covers_a_user_only_if_the_follower_does_not_care(objective):
    """The cap holds user 0 at its floor. User 1 is covered by all the slack, or not at all."""
    links = [[30, 1e-12, 1e-12], [1e-12, 1, 1e-12], [1e-12, 1e-12, 0.9]]
    problem = by_hand(objective, links, 2, max_power_w=5, max_spectral_efficiency=4)
    document = problem.document()
    document["slices"][0]["users"][0]["desired_rate_mbps"] = 100
    verdict = verdict_on_all(catalog.from_document(document), 5)
    assert verdict.metrics["covered_users"] == (2 if objective == "max-min" else 1)


@pytest.mark.parametrize("size", [(2, 6), (3, 4), (4, 3), (3, 5)])
@pytest.mark.parametrize("regime", REGIMES)
def test_against_listing_every_assignment(objective, regime, size):
    problem, leader = one_slice_case(0, regime, *size)
    problem = problem.with_follower(objective)
    brute_force = FairBruteForce(problem.document(), leader["slice_power_w"][0])
    verdict, (optimum, earned) = bilevel.referee(problem, leader), brute_force.solve()
    assert verdict.certified
    scores = brute_force.score(*verdict.response.values())
    assert scores == pytest.approx((*verdict.follower_values, verdict.value), rel=1e-12)
    # SciPy stops short at the kinks of a very low SNR, so ours may be a little higher.
    assert -1e-9 <= (scores[0] - optimum) / max(optimum, 1) <= 1e-6
    assert verdict.value == pytest.approx(earned, rel=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("regime", REGIMES)
def test_ten_subchannels_with_ample_power_against_a_dynamic_program(objective, regime, seed):
    problem, _ = one_slice_case(seed, regime, 4 + seed, 10)
    problem = problem.with_follower(objective)
    optimum, earned = value_at_full_power(FairBruteForce(problem.document(), 20))
    verdict = verdict_on_all(problem, 20)
    assert verdict.follower_values == pytest.approx([optimum], rel=1e-9)
    assert earned is None or verdict.value == pytest.approx(earned, rel=1e-7)


@pytest.mark.parametrize("preset", ["paper", "uma", "umi"])
def test_every_verdict_on_twenty_subchannels_is_certified(objective, preset):
    rng = np.random.default_rng(0)
    for problem in bilevel.instances(preset, 20, purpose="validation"):
        problem = problem.with_follower(objective)
        for kind in DECISIONS:
            verdict = bilevel.referee(problem, problem.solution(decision(kind, problem, rng)[0]))
            assert verdict.certified


@pytest.mark.parametrize("case", EDGE_CASES)
def test_awkward_cells_get_a_feasible_response_that_no_other_beats(objective, case):
    problem, rng = (
        variant(**EDGE_CASES[case], follower_objective=objective),
        np.random.default_rng(0),
    )
    leader = problem.leader.space.sample(rng, 20)
    problem.repair_leader(leader)
    response = problem.best_response(leader)
    assert response.ties_proved
    assert response.gap.max() <= 1e-6
    values, violation = problem.evaluate_followers(leader, response.rows)
    assert not violation.any()
    others, _ = problem.evaluate_followers(
        leader, problem.with_follower("paper").respond(leader).rows
    )
    assert (others <= values + 1e-9 * np.maximum(values, 1)).all()


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_search_that_is_cut_short_states_a_gap_that_holds(objective, condition):
    unproved = 0
    for problem, leader in cases("medium", condition, 4):
        problem = problem.with_follower(objective)
        values, highest = [], []
        for work in (0, 1e5, 1e6, REFEREE_WORK / 50):
            response = problem.follower_objective.respond(problem.cell, leader, work)
            value, violation = problem.evaluate_followers(leader, response.rows)
            assert not violation.any()
            values.append(value)
            highest.append(value + (response.gap + 2e-9) * np.maximum(value, 1))
            unproved += response.gap.max() > 1e-6
        assert (np.max(values, axis=0) <= np.min(highest, axis=0)).all()
    assert unproved or condition in ("cap", "flat gains")


def test_ties_that_were_not_searched_are_not_certified(objective):
    problem, leader = next(cases("medium", "preset", 1))
    respond = problem.with_follower(objective).follower_objective.respond
    assert respond(problem.cell, leader, 0).ties_proved == (objective != "max-min")


def test_the_key_is_in_the_document_the_group_and_the_model(objective):
    plain = bilevel.load("paper")
    problem = plain.with_follower(objective)
    assert "follower_objective" not in plain.document()
    assert problem.document() == plain.document() | {"follower_objective": objective}
    assert catalog.from_document(problem.document()).group == f"files ({objective})"
    assert problem.group == f"paper ({objective})"
    assert problem.with_follower("paper").group == "paper"
    assert problem.is_standard
    assert objective in str(problem)
    assert plain.follower.objective.formula not in str(problem)
    with pytest.raises(InputError, match=f"follower_objective.*{objective}"):
        catalog.from_document(plain.document() | {"follower_objective": "fair"})


@pytest.mark.parametrize("preset", ["paper", "uma"])
def test_cells_drawn_like_it_keep_the_follower_through_pickling(objective, preset):
    problem = pickle.loads(pickle.dumps(bilevel.load(preset).with_follower(objective)))
    drawn = catalog.generator(catalog.generator(problem)(0, 0, "test"))(1, 2, "train")
    expected = bilevel.instances(preset, 3, 1, "train")[2]
    assert drawn.document() == expected.document() | {"follower_objective": objective}


def test_its_kernels_load_with_such_a_problem_and_not_before(objective):
    code = f"""if True:
        import sys, bilevel
        problem = bilevel.load("paper")
        assert "bilevel.slicing.fair" not in sys.modules
        problem.with_follower({objective!r})
        assert sys.modules["bilevel.slicing.fair.search"].respond.signatures
    """
    subprocess.run([sys.executable, "-c", code], check=True)
