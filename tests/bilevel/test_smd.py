"""SMD1 to SMD12 against published values, and their closed-form responses against searches."""

import json
import math
import pickle

import numpy as np
import pytest

import bilevel
from bilevel import InputError, catalog

SIZES = {"": (2, 3), "-d10": (5, 5), "-d20": (10, 10)}
NAMES = [f"smd{number}{size}" for size in SIZES for number in range(1, 13)]
CHECK_VALUES = {
    1: (3.59548840, 3.43548840, [], []),
    2: (-1.48593527, 2.62593527, [], []),
    3: (2.84922961, 5.80726360, [], []),
    4: (-1.40002987, 5.65806386, [], []),
    5: (-4.70660000, 5.84660000, [], []),
    6: (1.89000000, 4.91000000, [], []),
    7: (-1.73955246, 2.47893527, [], []),
    8: (-0.85277617, 6.30972500, [], []),
    9: (-2.04877404, 3.18877404, [0.35], [-0.3]),
    10: (8.60451160, 8.63548840, [-0.764, 0.743], [-1.516, 2.797]),
    11: (-1.48593527, 2.62593527, [0.70685282], [0.91406473]),
    12: (9.15081409, 8.63548840, [-0.764, 0.743, 0.94630249], [-1.516, 2.797, 0.10451160]),
}
OPTIMA = {
    "smd10": (4, 3),
    "smd10-d10": (12.75, 5.76471863),
    "smd10-d20": (29.02777778, 11.80555556),
    **{f"smd11{size}": (-1, 1) for size in SIZES},
    "smd12": (3, 4),
    "smd12-d10": (12.11602540, 6.76471863),
    "smd12-d20": (28.43980044, 12.80555556),
}


@pytest.mark.parametrize("number", CHECK_VALUES)
def test_check_values(number):
    verdict = bilevel.referee(
        bilevel.load(f"smd{number}"), {"x": [0.7, -0.4], "y": [1.3, -0.6, 0.5]}
    )
    keys = ["follower_value", "leader_constraints", "follower_constraints"]
    found = [verdict.claimed_value, *(verdict.metrics[f"claimed_{key}"] for key in keys)]
    assert found == [pytest.approx(value, abs=1e-8) for value in CHECK_VALUES[number]]


@pytest.mark.parametrize("name", NAMES)
def test_published_sizes_and_optima(name):
    problem = bilevel.load(name)
    size = problem.leader.space.size
    assert (size, problem.follower.space.size) == SIZES["".join(name.partition("-")[1:])]
    entry = 1 / math.sqrt(size - 1) if name.startswith(("smd10", "smd12")) else 0
    verdict = bilevel.referee(problem, {"x": [entry] * size})
    published = pytest.approx(OPTIMA.get(name, (0, 0)), abs=1e-8)
    assert verdict.certified
    assert (verdict.value, *verdict.follower_values) == published
    assert (problem.optimum, problem.follower_optimum) == published
    assert verdict.metrics == pytest.approx({"leader_error": 0, "follower_error": 0}, abs=1e-11)


@pytest.mark.parametrize(
    ("name", "r", "value"), [("smd12-d10", 2, 12.16421356), ("smd12-d20", 5, 28.59717909)]
)
def test_smd12s_published_point_is_not_its_optimum(name, r, value):
    problem = bilevel.load(name)
    size = problem.leader.space.size
    v, q = 1 / math.sqrt(size - 1), size - r
    y = [1 / math.sqrt(q - 1)] * q + [math.atan(v - 1 / math.sqrt(r))] * r
    verdict = bilevel.referee(problem, {"x": [v] * size, "y": y})
    assert not verdict.response_violations
    assert verdict.claimed_value == pytest.approx(value, abs=1e-8)
    assert verdict.value < value - 0.04


@pytest.mark.parametrize(
    ("x", "c_squared", "d"), [([0.9, 0.6], 0, math.sqrt(0.5)), ([0, -2], 0.22845, -0.87838)]
)
def test_smd9_between_two_rings(x, c_squared, d):
    verdict = bilevel.referee(bilevel.load("smd9"), {"x": x})
    c1, c2, found_d = verdict.response["y"]
    assert (c1**2 + c2**2, found_d) == pytest.approx((c_squared, d), abs=1e-5)
    assert not verdict.certified


@pytest.mark.parametrize("name", NAMES)
def test_no_sampled_answer_beats_the_response(name):
    problem, rng = bilevel.load(name).drawn(seed=1), np.random.default_rng(0)
    space = problem.follower.space
    leader = problem.leader.space.sample(rng, 4)
    for decision, response in zip(leader, problem.best_response(leader).rows, strict=True):
        assert not space.out_of_bounds(response)
        moves = rng.normal(size=(4000, space.size)) * 10 ** rng.uniform(-4, 0.5, (4000, 1))
        moves *= rng.random(moves.shape) < 0.5
        rows = np.vstack([response, np.clip(response + moves, space.lower, space.upper)])
        values, violation = problem.evaluate_followers(np.tile(decision, (len(rows), 1)), rows)
        assert violation[0] == 0
        assert values[0] <= values[violation == 0].min() + 1e-5


def test_a_leader_constraint_on_the_response_can_make_a_decision_infeasible():
    verdict = bilevel.referee(bilevel.load("smd11"), {"x": [0, -0.1]})
    assert (verdict.feasible, verdict.violations, verdict.value) == (False, ["G1"], None)


def test_a_sloppy_follower_claims_more_than_the_optimum():
    verdict = bilevel.referee(bilevel.load("smd11"), {"x": [0, 0], "y": [3, 0, 1 / np.e]})
    assert (verdict.claimed_value, verdict.value) == pytest.approx((-10, -1))


def test_bounds_are_constraints():
    assert bilevel.referee(bilevel.load("smd1"), {"x": [11, 0]}).violations == ["x_bounds[0]"]


def test_a_claim_outside_a_formulas_domain_stays_json():
    verdict = bilevel.referee(bilevel.load("smd11"), {"x": [0, 0], "y": [0, 0, -1]})
    json.dumps(vars(verdict), allow_nan=False)
    assert verdict.metrics["claimed_follower_value"] is None


@pytest.mark.parametrize("name", ["smd1", "smd9-d10", "smd12-d20"])
def test_a_shift_moves_the_optimum_and_the_bounds(name):
    published = bilevel.load(name)
    size = published.leader.space.size
    best = np.full(size, 1 / 3 if "12" in name else 0)
    for problem in bilevel.instances(name, 5, seed=3):
        shift = problem.leader.space.lower - published.leader.space.lower
        assert problem.leader.space.upper - published.leader.space.upper == pytest.approx(shift)
        assert bilevel.referee(problem, {"x": best + shift}).metrics["leader_error"] < 1e-9
        unmoved = bilevel.referee(problem, {"x": best})
        assert not unmoved.feasible or unmoved.metrics["leader_error"] > 1


def test_shifts_depend_on_seed_index_and_purpose_alone():
    def shifts(count, seed, purpose="test"):
        return [
            tuple(p.document()["shift"]) for p in bilevel.instances("smd2", count, seed, purpose)
        ]

    assert shifts(4, 0)[:2] == shifts(2, 0)
    assert len({*shifts(2, 0), *shifts(2, 1), *shifts(2, 0, "train")}) == 6


def test_a_shifted_solution_scores_the_same_on_the_published_problem():
    published = bilevel.load("smd3")
    problem = published.drawn(seed=5)
    solution = problem.unpack(problem.pack({"x": problem.leader.space.lower + 1}))
    assert bilevel.referee(published, solution) == bilevel.referee(problem, solution)
    assert bilevel.referee(published, solution).value == pytest.approx(32)


def test_a_solver_cannot_report_in_published_coordinates():
    with pytest.raises(InputError, match="another instance"):
        bilevel.load("smd1").drawn(seed=0).pack({"x": [0, 0], "shift": [0, 0]})


@pytest.mark.parametrize("shift", [[1], [1, "2"], [1, math.nan], [1e9, 0], 3])
def test_a_bad_shift_is_refused(shift):
    with pytest.raises(InputError, match="shift"):
        bilevel.referee(bilevel.load("smd1"), {"x": [0, 0], "shift": shift})


def test_an_instance_survives_its_file_and_a_pickle():
    problem = bilevel.load("smd6-d10").drawn(seed=2, index=7)
    for copy in catalog.from_document(problem.document()), pickle.loads(pickle.dumps(problem)):
        assert (copy.name, copy.group, str(copy)) == ("smd6-d10-007", "smd6-d10", str(problem))
        assert copy.instances(3, seed=0) == [copy]
