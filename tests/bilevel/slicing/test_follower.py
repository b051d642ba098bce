"""The exact follower against reference verdicts, brute force and its own symmetries."""

import json
from pathlib import Path

import numpy as np
import pytest

import bilevel
from bilevel.catalog import from_document
from bilevel.slicing import follower
from bilevel.slicing.follower import partitions
from bilevel.slicing.presets import paper
from tests.bilevel.slicing.brute_force import BruteForce, value_with_ample_power
from tests.bilevel.slicing.cells import REGIMES, one_slice_case

DATA = Path(__file__).parents[2] / "data" / "slicing"
VERDICTS = [json.loads(line) for line in (DATA / "referee.jsonl").read_text().splitlines()]
BEST = json.loads((DATA / "expected.json").read_text())


def assert_matches(verdict, expected):
    assert verdict.feasible
    assert verdict.certified
    assert verdict.follower_values == pytest.approx(expected["follower_values"], rel=1e-7)
    if "value" in expected:
        assert verdict.value == pytest.approx(expected["value"], rel=1e-7)


@pytest.mark.parametrize("index", range(len(VERDICTS)))
def test_reference_verdicts(index):
    case = VERDICTS[index]
    assert_matches(bilevel.referee(from_document(case["problem"]), case["solution"]), case)


@pytest.mark.parametrize("name", BEST)
def test_best_known_solutions(name):
    problem = bilevel.load(DATA / "instances" / f"{name}.json")
    solution = json.loads((DATA / "best" / f"{name}.json").read_text())
    assert_matches(bilevel.referee(problem, solution), BEST[name])


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize(("users", "subchannels"), [(1, 3), (3, 1), (2, 6), (3, 4), (3, 5)])
def test_both_levels_match_brute_force(regime, users, subchannels):
    for seed in range(8):
        problem, solution = one_slice_case(seed, regime, users, subchannels)
        verdict = bilevel.referee(problem, solution)
        brute_force = BruteForce(problem.document(), solution["slice_power_w"][0])
        follower_value, leader_value = brute_force.solve()
        assert verdict.certified
        assert verdict.follower_values[0] == pytest.approx(follower_value, rel=1e-8)
        assert verdict.value == pytest.approx(leader_value, rel=1e-6)
        rescored = brute_force.score(*verdict.response.values())
        assert rescored == pytest.approx((verdict.follower_values[0], verdict.value), rel=1e-9)


@pytest.mark.parametrize("regime", REGIMES)
def test_many_contesting_users_match_a_program_over_sets_of_subchannels(regime):
    for seed in range(6):
        problem, solution = one_slice_case(seed, regime, 5, 10)
        budget_w = 8.0 + 2 * seed
        verdict = bilevel.referee(problem, solution | {"slice_power_w": [budget_w]})
        reachable = value_with_ample_power(BruteForce(problem.document(), budget_w))
        assert verdict.certified
        assert reachable - 1e-8 <= verdict.follower_values[0] <= reachable * (1 + 1e-3)


@pytest.mark.parametrize("regime", [regime for regime in REGIMES if regime != "shared"])
def test_renaming_users_and_subchannels_changes_no_verdict(regime):
    """At a size past brute force, another order takes the search down other branches."""
    for seed in range(15):
        problem, solution = one_slice_case(seed, regime, 4, 16)
        rng, document = np.random.default_rng(seed), problem.document()
        users, order = document["slices"][0]["users"], rng.permutation(16)
        rng.shuffle(users)
        for user in users:
            user["gain_db"] = [user["gain_db"][k] for k in order]
        verdict = bilevel.referee(problem, solution)
        assert verdict.certified
        assert_matches(bilevel.referee(from_document(document), solution), vars(verdict))


def test_a_tie_between_covering_and_dropping_a_user_goes_to_the_leader():
    """Bisect on the budget to where the follower starts to drop a user, and look at both sides."""
    checked = 0
    for seed in range(40):
        problem, solution = one_slice_case(seed, "high", 2, 5)

        def verdict_at(budget_w, problem=problem, solution=solution):
            return bilevel.referee(problem, solution | {"slice_power_w": [budget_w]})

        both, one = 8.0, 3.0
        if [verdict_at(w).metrics["covered_users"] for w in (both, one)] != [2, 1]:
            continue
        for _ in range(50):
            middle = (both + one) / 2
            both, one = (
                (middle, one)
                if verdict_at(middle).metrics["covered_users"] == 2
                else (both, middle)
            )
        optimum, _ = BruteForce(problem.document(), both).solve()
        given_up = (optimum - verdict_at(both).follower_values[0]) / optimum
        assert given_up == pytest.approx(1e-9, rel=1e-3)
        checked += 1
    assert checked >= 3


def test_a_tie_between_two_winners_goes_to_the_leader():
    """Either user could take the spare power. The weak one gains more rate from it."""
    document = one_slice_case(0, "high", 2, 2)[0].document()
    (only,) = document["slices"]
    only["min_rate_mbps"] = 0.1
    only["users"] = [
        {"desired_rate_mbps": 1.0, "gain_db": [-80.0, -400.0]},
        {"desired_rate_mbps": 1.0, "gain_db": [-400.0, -135.0]},
    ]

    def winner_scores(desired_mbps):
        only["users"][1]["desired_rate_mbps"] = desired_mbps
        brute_force = BruteForce(document, 0.9)
        return [brute_force.score([0, 1], powers) for powers in ([0.78, 0.12], [0.12, 0.78])]

    low, high = 0.01, 1.0
    for _ in range(60):  # To where the follower prefers the strong user by half the tolerance.
        strong, weak = winner_scores((low + high) / 2)
        if strong[0] < weak[0] * (1 + 5e-10):
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    strong, weak = winner_scores(high)
    assert strong[0] > weak[0]
    assert abs(strong[1] - weak[1]) > 1e-3
    solution = {"slice_of_subchannel": [0, 0], "slice_power_w": [0.9]}
    verdict = bilevel.referee(from_document(document), solution)
    assert verdict.value == pytest.approx(max(strong[1], weak[1]), rel=1e-9)


@pytest.mark.parametrize("regime", ["low", "cap", "greedy", "shared", "twins"])
@pytest.mark.parametrize("work_limit", [1.0, 3e3, 3e4, 3e5])
def test_a_search_cut_short_is_feasible_and_its_gap_covers_the_optimum(regime, work_limit):
    for seed in range(15):
        problem, solution = one_slice_case(seed, regime, 4, 12)
        leader, _ = problem.read_solution(solution)
        rows, gaps = follower.respond(problem.cell, leader, work_limit)
        value, violation = (column.item() for column in problem.evaluate_followers(leader, rows))
        optimum = bilevel.referee(problem, solution).follower_values[0]
        assert violation == 0
        assert value - 1e-8 <= optimum <= value + gaps.item() * max(1, value) + 1e-8


@pytest.mark.parametrize("decades", [3, 12])
def test_numbers_of_any_size_give_a_proved_and_feasible_response(decades):
    for seed in range(100):
        rng, document = np.random.default_rng(seed), one_slice_case(seed, "low", 3, 6)[0].document()
        least_w, widening, spending = 10 ** rng.uniform([-decades, -12, -12], [0, decades, 1])
        most_w = least_w * (1 + widening)
        budget_w = 6 * (least_w + (most_w - least_w) * spending)
        (only,) = document["slices"]
        only["min_rate_mbps"] *= 10 ** rng.uniform(-decades, 0)
        for user in only["users"]:
            user["gain_db"] = (user["gain_db"] + rng.normal(0, 3 * decades, 6)).tolist()
        powers = {"min_power_w": least_w, "max_power_w": most_w, "total_power_w": budget_w}
        solution = {"slice_of_subchannel": [0] * 6, "slice_power_w": [budget_w]}
        verdict = bilevel.referee(from_document(document | powers), solution)
        assert verdict.feasible
        assert verdict.certified


def test_a_batch_gives_what_its_rows_give_alone():
    problem = paper(purpose="validation")
    leader = problem.leader.space.sample(np.random.default_rng(0), 50)
    problem.repair_leader(leader)
    alone = [problem.respond(row[np.newaxis]).rows[0] for row in leader]
    assert np.array_equal(problem.respond(leader).rows, alone)


def test_ten_times_the_paper_size_is_certified():
    problem = paper(purpose="validation", scale=10)
    solution = {"slice_of_subchannel": [k % 3 for k in range(200)], "slice_power_w": [40.0] * 3}
    assert bilevel.referee(problem, solution).certified


def test_users_who_share_a_gain_profile_are_certified_on_twenty_subchannels():
    problem, solution = one_slice_case(48, "shared", 4, 20)
    leader, _ = problem.read_solution(solution)
    assert problem.respond(leader).gap.max() > 1e-6
    verdict = bilevel.referee(problem, solution)
    reached, _ = BruteForce(problem.document(), leader[0, -1]).score(*verdict.response.values())
    assert verdict.certified
    assert verdict.follower_values == pytest.approx([reached], rel=1e-12)


def test_the_last_resort_agrees_with_the_search_where_both_finish():
    closed = 0
    for seed in range(60):
        problem, solution = one_slice_case(seed, ("shared", "twins", "low")[seed % 3], 4, 12)
        leader, _ = problem.read_solution(solution)
        (optimum,) = bilevel.referee(problem, solution).follower_values
        rows = problem.follower_objective.respond(problem.cell, leader, 0.0).rows
        first = problem.evaluate_followers(leader, rows)[0].item()
        gap = partitions.improve(problem.cell, leader[0], 0, first, rows[0])
        value, violation = (each.item() for each in problem.evaluate_followers(leader, rows))
        assert not violation
        assert first <= value <= optimum * (1 + 1e-6)
        assert optimum <= value + gap * max(value, 1)
        closed += gap <= 1e-6 and first < optimum * (1 - 1e-6)
    assert closed >= 5
