"""The slicing problem's file, formulas, repairs and preset."""

import copy
import json
import math
import pickle

import numpy as np
import pytest

import bilevel
from bilevel import InputError
from bilevel.catalog import from_document
from bilevel.slicing import follower
from bilevel.slicing.follower import partitions
from bilevel.slicing.presets import paper
from tests.bilevel.slicing.cells import one_slice_case

# The noise is 1e-12 W, so at 1 W the gains are SNRs of 15, 3, 1 and 7: 4, 2, 1 and 3 Mbit/s.
DB = {snr: 10 * math.log10(snr) - 120 for snr in (1, 3, 7, 15)}
CELL = {
    "kind": "slicing",
    "format": 1,
    "name": "cell",
    "subchannel_bandwidth_hz": 1e6,
    "noise_dbm_per_hz": -150,
    "total_power_w": 4,
    "min_power_w": 0.5,
    "max_power_w": 1,
    "coverage_weight": 3,
    "slices": [
        {
            "name": "a",
            "price": 0.5,
            "min_rate_mbps": 2,
            "users": [
                {"desired_rate_mbps": 1, "gain_db": [DB[15], DB[3], DB[1]]},
                {"desired_rate_mbps": 2, "gain_db": [DB[1], DB[1], DB[1]]},
            ],
        },
        {
            "name": "b",
            "price": 2,
            "min_rate_mbps": 3,
            "users": [{"desired_rate_mbps": 12, "gain_db": [DB[1], DB[1], DB[7]]}],
        },
    ],
}
DECISION = {"slice_of_subchannel": [0, 0, 1], "slice_power_w": [2, 2]}
RESPONSE = {"user_of_subchannel": [0, 1, 0], "subchannel_power_w": [1, 1, 1]}


def judge(changes=None, **solution):
    return bilevel.referee(from_document(CELL | (changes or {})), DECISION | solution)


def test_objectives_by_hand():
    problem = from_document(CELL)
    result = problem.evaluate(*problem.read_solution(DECISION | RESPONSE))
    assert result.value == pytest.approx([0.5 * (4 + 1) + 2 * 3 + 3 * 2])
    assert result.follower_values[0] == pytest.approx([4**0.5, 0.25**0.5])
    assert not result.violation.any()
    assert not result.follower_violation.any()


def test_verdict_by_hand():
    verdict = judge(**RESPONSE)
    assert verdict.claimed_value == pytest.approx(14.5)
    assert verdict.value == pytest.approx(0.5 * 6 + 2 * 3 + 3 * 2)
    assert verdict.follower_values == pytest.approx([6, 0.5])
    assert verdict.metrics["covered_users"] == 2
    assert verdict.metrics["jain_index"] == pytest.approx(81 / (3 * 45))
    assert verdict.metrics["fifth_percentile_rate_mbps"] == pytest.approx(0.3)
    assert verdict.metrics["power_used_w"] == pytest.approx(3)
    json.dumps(vars(verdict), allow_nan=False)


def test_the_cap_limits_rates():
    verdict = judge({"max_spectral_efficiency": 2}, **RESPONSE)
    assert verdict.claimed_value == pytest.approx(0.5 * (2 + 1) + 2 * 2 + 3)


def test_an_own_response_never_changes_a_certified_value():
    cheat = judge(user_of_subchannel=[0, 1, 0], subchannel_power_w=[50, 50, 50])
    assert cheat.feasible
    assert cheat.claimed_value > cheat.value == judge().value
    assert {"power_range[0]", "slice_power[1]"} <= set(cheat.response_violations)
    assert judge().claimed_value is None


def test_an_unproved_verdict_takes_the_solvers_response_only_if_the_follower_prefers_it(
    monkeypatch,
):
    problem, solution = one_slice_case(35, "shared", 4, 20)
    proved = bilevel.referee(problem, solution)
    monkeypatch.setattr(follower, "REFEREE_WORK", 1.0)
    monkeypatch.setattr(partitions, "MOST_SUBCHANNELS", 0)
    rushed = bilevel.referee(problem, solution)
    assert not rushed.certified
    assert rushed.follower_gap > 1e-6
    assert rushed.follower_values[0] < proved.follower_values[0]
    helped = bilevel.referee(problem, solution | proved.response)
    assert not helped.certified
    assert (helped.value, helped.follower_values) == (proved.value, proved.follower_values)
    overspending = proved.response | {"subchannel_power_w": [5.0] * 20}
    assert bilevel.referee(problem, solution | overspending).value == rushed.value


@pytest.mark.parametrize(
    ("budgets_w", "violations"),
    [
        ([2, 2.1], ["total_power"]),
        ([0.9, 2], ["slice_power_floor[0]"]),
        ([2, -1], ["slice_power_floor[1]", "slice_power_w_bounds[1]"]),
        ([2, 2 + 3e-9], []),
        ([2, 2 + 5e-9], ["total_power"]),
        ([1 - 0.9e-9, 2], []),
        ([1 - 1.1e-9, 2], ["slice_power_floor[0]"]),
    ],
)
def test_broken_constraints_are_named(budgets_w, violations):
    verdict = judge(slice_power_w=budgets_w)
    assert verdict.violations == violations
    assert verdict.feasible == (not violations) == (verdict.value is not None)


def test_a_slice_that_gets_nothing_scores_nothing():
    verdict = judge(slice_of_subchannel=[None, None, 1], slice_power_w=[0, 1])
    assert verdict.follower_values == pytest.approx([0, 0.25])
    assert verdict.response["user_of_subchannel"] == [None, None, 0]


def test_a_cell_without_power_is_valid():
    verdict = judge({"total_power_w": 0}, slice_of_subchannel=[None] * 3, slice_power_w=[0, 0])
    assert (verdict.value, verdict.certified, verdict.metrics["jain_index"]) == (0, True, None)


def test_a_fixed_power_is_valid():
    assert judge({"min_power_w": 1}).value == pytest.approx(15)


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ({"slice_of_subchannel": [0, 0]}, "slice_of_subchannel: expected 3 entries, got 2"),
        ({"slice_of_subchannel": [0, 0, 2]}, r"slice_of_subchannel\[2\]: expected an index"),
        ({"slice_of_subchannel": [0, -1, 1]}, r"slice_of_subchannel\[1\]: expected an index"),
        ({"slice_of_subchannel": [0, 0.5, 1]}, "expected a whole number, got 0.5"),
        ({"slice_of_subchannel": [0, True, 1]}, "got True"),
        ({"slice_of_subchannel": [[0], 0, 1]}, r"slice_of_subchannel\[0\]"),
        ({"slice_power_w": [2, math.nan]}, r"slice_power_w\[1\]: expected a finite number"),
        ({"slice_power_w": [2, None]}, "got None"),
        ({"slice_power_w": [2, "2"]}, "got '2'"),
        ({"slice_power_w": [2, 10**400]}, "expected a finite number"),
        ({"slice_power_w": 4}, "expected 2 entries, got 4"),
        ({"slice_power": [2, 2]}, "did you mean 'slice_power_w'"),
        ({"user_of_subchannel": [0, 0, 0]}, "subchannel_power_w: this key is missing"),
        (RESPONSE | {"user_of_subchannel": [0, 0, 1]}, "below 1, the number of users in slice 1"),
    ],
)
def test_a_malformed_solution_names_the_cause(solution, message):
    with pytest.raises(InputError, match=message):
        judge(**solution)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["total_power_w"], ..., "total_power_w: this key is missing"),
        (["kind"], ..., "kind: this key is missing"),
        (["kind"], "Slicing", "did you mean 'slicing'"),
        (["total_power"], 1, "unknown key 'total_power'; did you mean 'total_power_w'"),
        (["format"], 2, "format 2, and this release reads up to format 1"),
        (["min_power_w"], 2, r"min_power_w: expected at most max_power_w \(1\), got 2"),
        (["min_power_w"], 0, "min_power_w: expected greater than 0"),
        (["coverage_weight"], "3", "coverage_weight: expected a valid number, got '3'"),
        (["slices"], [], "slices: .*at least 1"),
        (["slices", 0, "price"], -1, r"slices\[0\].price: expected greater than or equal to 0"),
        (["slices", 1, "users"], [], r"slices\[1\].users: .*at least 1"),
        (["slices", 1, "users", 0, "gains"], [], r"users\[0\]: unknown key 'gains'"),
        (
            ["slices", 1, "users", 0, "gain_db"],
            [-80],
            r"slices\[1\].users\[0\].gain_db: expected 3",
        ),
        (["slices", 0, "users", 1, "gain_db", 2], math.nan, r"gain_db\[2\]: expected a finite"),
    ],
)
def test_a_bad_file_names_itself_and_the_field(tmp_path, path, value, message):
    document = parent = copy.deepcopy(CELL)
    for key in path[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        bilevel.load(tmp_path / "bad.json")


@pytest.mark.parametrize("total_power_w", [0, 0.4, 1.2, 1.5, 4])
def test_repairs_make_any_row_feasible_and_leave_feasible_rows(total_power_w):
    problem, rng = from_document(CELL | {"total_power_w": total_power_w}), np.random.default_rng(0)
    leader = problem.leader.space.sample(rng, 200)
    problem.repair_leader(leader)
    _, lower, upper = problem.followers(leader)
    response = rng.uniform(lower, upper)
    response[:, :3] = np.rint(response[:, :3])
    problem.repair_follower(leader, response)
    result = problem.evaluate(leader, response)
    assert not result.violation.any()
    assert not result.follower_violation.any()
    again = leader.copy()
    problem.repair_leader(again)
    assert again == pytest.approx(leader)


def test_the_fast_follower_evaluation_agrees_with_the_formal_model():
    problem, rng = paper(purpose="validation"), np.random.default_rng(0)
    rows = problem.leader.space.sample(rng, 50), problem.follower.space.sample(rng, 50)
    general = bilevel.BilevelProblem.evaluate_followers(problem, *rows)
    assert np.allclose(problem.evaluate_followers(*rows), general)
    assert general[1].any()


def test_a_problem_and_a_solution_survive_storage():
    problem = from_document(CELL)
    solution = DECISION | RESPONSE | {"slice_of_subchannel": [0, None, 1]}
    assert problem.unpack(problem.pack(solution)) == solution
    assert problem.unpack(problem.pack(DECISION)) == DECISION
    assert problem.document() == CELL == pickle.loads(pickle.dumps(problem)).document()


def test_print_shows_the_formal_model():
    text = str(from_document(CELL))
    for part in ["slice_of_subchannel[3]", "Σ_n p_n ≤ P", "Each of 2 followers", "P = 4 W"]:
        assert part in text


def test_more_instances_extend_fewer_and_purposes_never_overlap():
    def gains(count, seed=0, purpose="test"):
        return [
            p.cell.snr_per_w.tobytes() for p in bilevel.instances("paper", count, seed, purpose)
        ]

    assert gains(10)[:3] == gains(3)
    everything = gains(10) + gains(10, 1) + gains(10, 0, "train") + gains(10, 0, "validation")
    assert len(set(everything)) == 40


def test_the_paper_preset_has_the_published_distribution():
    slices = [paper(index=index).file.slices for index in range(200)]
    assert [(len(s.users), s.price, s.min_rate_mbps) for s in slices[0]] == [
        (2, 0.5, 3),
        (3, 0.3, 6),
        (4, 0.2, 9),
    ]
    users = [(s.min_rate_mbps, user) for cell in slices for s in cell for user in s.users]
    assert all(0 <= user.desired_rate_mbps - promised <= 3 for promised, user in users)
    gains = np.array([user.gain_db for _, user in users])
    assert gains.var(axis=1, ddof=1).mean() == pytest.approx(9, rel=0.03)
    # Over a square of half-side h, ln(distance) averages ln(h) + (ln 2 − 3 + π/2) / 2.
    mean_log10_m = (math.log(200) + (math.log(2) - 3 + math.pi / 2) / 2) / math.log(10)
    assert -gains.mean() == pytest.approx(22 * mean_log10_m + 28 + 20 * math.log10(3), abs=0.35)


@pytest.mark.parametrize(
    ("preset", "size"),
    [("paper-k10", (9, 10, 6)), ("paper-k40", (9, 40, 24)), ("paper-x10", (90, 200, 120))],
)
def test_the_other_sizes_of_the_preset(preset, size):
    problem = bilevel.load(preset)
    assert problem.group == preset
    assert (problem.user_count, problem.subchannel_count, problem.cell.total_power_w) == size
