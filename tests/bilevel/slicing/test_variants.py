"""A changed slicing model keeps what still holds, and nothing else."""

import copy
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import bilevel
from bilevel import Constraint, InputError, Level, Objective, Variable, catalog
from bilevel.slicing import SlicingProblem
from bilevel.slicing.problem import standard_cell

EXAMPLES = Path(__file__).parents[3] / "examples"
EVEN = {"slice_of_subchannel": [0] * 7 + [1] * 7 + [2] * 6, "slice_power_w": [4, 4, 4]}

SMALL_FIRST = Constraint(
    "small", "p_0 ≤ 5", lambda x, y: x["slice_power_w"][:, 0] - 5, leader_only=True
)
FRUGAL = Constraint("frugal", "Σ p_k ≤ 12", lambda x, y: y["subchannel_power_w"].sum(axis=1) - 12)


def same(level):
    return level


def adding(constraint):
    return lambda level: level.replace(constraints=[*level.constraints, constraint])


def doubled(level):
    return level.replace(objective=Objective("2f", lambda x, y: 2 * level.objective.function(x, y)))


def varied(leader=same, follower=same, **members):
    hooks = {"vary_leader": staticmethod(leader), "vary_follower": staticmethod(follower)}
    return type("Varied", (SlicingProblem,), hooks | members).of("paper")


@pytest.mark.parametrize(
    ("changes", "standard", "exact_follower", "certified"),
    [
        ({}, True, True, True),
        ({"leader": lambda level: level.replace()}, True, True, True),
        ({"leader": adding(SMALL_FIRST)}, False, True, True),
        ({"leader": adding(FRUGAL)}, False, True, False),
        ({"leader": doubled}, False, True, False),
        ({"leader": lambda level: level.replace(sense="min")}, False, True, False),
        ({"follower": doubled}, False, False, False),
        ({"evaluate": lambda *given: SlicingProblem.evaluate(*given)}, False, False, False),
    ],
)
def test_what_a_change_withdraws(changes, standard, exact_follower, certified):
    problem = varied(**changes)
    verdict = bilevel.referee(problem, EVEN)
    assert (problem.is_standard, problem.has_standard_follower) == (standard, exact_follower)
    assert (verdict.feasible, verdict.certified) == (True, certified)
    assert (verdict.follower_gap is not None) == exact_follower
    assert ("changes" not in problem.document()) == (problem.value_of_nothing == 0) == standard


def test_a_later_assignment_is_detected_and_not_lost():
    problem = bilevel.load("paper")
    problem.leader = doubled(problem.leader)
    assert not problem.is_standard
    assert not copy.copy(problem).is_standard
    assert catalog.generator(problem) is None
    with pytest.raises(InputError, match="unknown key 'changes'"):
        catalog.from_document(problem.document())
    with pytest.raises(InputError, match=r"no admission problem derives.*leader's objective"):
        catalog.derived(problem, "admission")


def test_a_variant_of_a_preset_has_the_presets_cells():
    plain, costly = (bilevel.instances(s, 2, 5)[1] for s in ("paper", EXAMPLES / "energy_cost.py"))
    costly = pickle.loads(pickle.dumps(costly))
    assert standard_cell(costly.document()).file == plain.file
    assert not catalog.generator(costly)(0, 0, "train").is_standard
    before, after = bilevel.referee(plain, EVEN), bilevel.referee(costly, EVEN)
    assert after.follower_values == pytest.approx(before.follower_values, rel=1e-12)
    assert after.value == pytest.approx(before.value - 2 * before.metrics["power_used_w"])


def test_ties_go_to_the_changed_leader():
    """One sub-channel covers nobody, so the follower scores 0 at any power."""
    decision = {"slice_of_subchannel": [2] + [None] * 19, "slice_power_w": [0, 0, 0.8]}
    plain = bilevel.referee(bilevel.load("paper"), decision)
    costly = bilevel.referee(bilevel.load(EXAMPLES / "energy_cost.py"), decision)
    assert plain.follower_values == costly.follower_values == [0, 0, 0]
    # At high SNR a watt earns 0.2 · 0.18 / (p ln 2), which is below its cost of 2 from pmin on.
    assert [plain.metrics["power_used_w"], costly.metrics["power_used_w"]] == [0.8, 0.12]


def test_a_changed_follower_matches_brute_force():
    problem = bilevel.load(EXAMPLES / "fair_slices.py")
    decision = {"slice_of_subchannel": [1] * 3 + [None] * 17, "slice_power_w": [0, 1.0, 0]}
    steps = np.linspace(0.12, 0.76, 41)
    powers = [(a, b, 1 - a - b) for a in steps for b in steps if a + b <= 0.88]
    rows = np.zeros((27 * len(powers), 40))
    points = itertools.product(itertools.product(range(3), repeat=3), powers)
    rows[:, [0, 1, 2, 20, 21, 22]] = [[*users, *power] for users, power in points]
    leader = problem.leader.space.read(decision).repeat(len(rows), axis=0)
    best = problem.evaluate_followers(leader, rows)[0][:, 1].max()
    assert best <= bilevel.referee(problem, decision).follower_values[1] <= best + 1e-4


def test_a_follower_obeys_a_new_constraint():
    def excess_w(x, y):
        return np.stack(
            [(y["subchannel_power_w"] - 0.3) * (x["slice_of_subchannel"] == n) for n in range(3)], 1
        )

    problem = varied(follower=adding(Constraint("mask", "p_k ≤ 0.3", excess_w)))
    assert max(bilevel.referee(problem, EVEN).response["subchannel_power_w"]) <= 0.3 + 1e-6


def test_the_repair_goes_with_the_constraint_that_it_enforces():
    problem = varied(leader=lambda level: level.replace(constraints=level.constraints[1:]))
    generous = EVEN | {"slice_power_w": [9, 9, 9]}
    rows = problem.leader.space.read(generous)
    problem.repair_leader(rows)
    assert problem.solution(rows[0]) == generous
    assert bilevel.referee(problem, generous).feasible


def coupled(level):
    def all_power_w(x, y):
        return y["subchannel_power_w"].sum(axis=1, keepdims=True) * np.ones(3)

    return level.replace(objective=Objective("everyone's power", all_power_w))


def priced(level):
    variables = [*level.variables, Variable("fee", "real", (), 0, 1)]
    return Level(variables=variables, sense="max", objective=level.objective)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"follower": coupled}, "depend on another follower's variables"),
        ({"follower": adding(FRUGAL)}, r"'frugal': wrong shape: expected \(batch, followers"),
        ({"leader": priced}, "variables cannot change"),
        ({"leader": lambda level: None}, "vary_leader: expected it to return a Level"),
    ],
)
def test_a_change_that_cannot_work_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        varied(**changes)


def test_pickling_keeps_what_drew_the_problem():
    for problem in bilevel.load("uma"), bilevel.load(EXAMPLES / "energy_cost.py"):
        again = pickle.loads(pickle.dumps(problem))
        assert (again.name, again.document()) == (problem.name, problem.document())
        assert (
            again.drawn_by(1, 2, "train").document() == problem.drawn_by(1, 2, "train").document()
        )
