"""Linear problems: their files and their referee."""

import json
import pickle

import numpy as np
import pytest

import bilevel
from bilevel import InputError
from bilevel.linear import problem as linear
from bilevel.linear.program import Limit
from tests.bilevel.linear.oracles import (
    PUBLISHED,
    build,
    document_of,
    enumerated_value,
    random_document,
    scaled,
)

FEASIBLE = [name for name, known in PUBLISHED.items() if known["leader"]]


@pytest.mark.parametrize("name", FEASIBLE)
def test_the_published_decision_gets_the_published_response(name):
    known, problem = PUBLISHED[name], pickle.loads(pickle.dumps(bilevel.load(name)))
    verdict = bilevel.referee(problem, known["leader"])
    assert verdict.certified
    assert verdict.value == pytest.approx(known["leader_value"]) == problem.optimum
    assert verdict.follower_values == pytest.approx([known["follower_value"]])
    assert verdict.response == pytest.approx(known["follower"])


def test_a_solvers_own_response_changes_only_its_claim():
    verdict = bilevel.referee(bilevel.load("moore-bard-1990"), {"x": 2, "y": 4})
    assert (verdict.value, verdict.claimed_value, verdict.response) == (-22, -42, {"y": 2})


@pytest.mark.parametrize("factor", [1, 1e4, 1e-4])
def test_verdicts_agree_with_enumeration(factor):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        document = random_document(rng, top=3)
        problem = build(scaled(document, factor))
        for x in problem.leader.space.sample(rng, 4):
            verdict = bilevel.referee(problem, problem.solution(x))
            expected = enumerated_value(document, x)
            assert verdict.feasible == verdict.certified == (expected is not None)
            assert expected is None or verdict.value == pytest.approx(factor * expected)


@pytest.mark.parametrize("whole", [False, True])
def test_a_tie_goes_to_the_leader_within_the_leaders_own_constraints(whole):
    document = document_of(
        variables={"x": (0, 9, False), "y": (0, 9, whole), "z": (0, 9, whole)},
        leader=({"z": -1}, [({"z": 1, "x": -1}, "<=", 0)]),
        follower=({"y": 1}, [({"y": 1}, ">=", 2)]),
    )
    assert bilevel.referee(build(document), {"x": 4}).response == {"y": 2, "z": 4}


def test_the_follower_does_not_heed_the_leaders_constraints():
    verdict = bilevel.referee(bilevel.load("mersha-dempe-2006-ex2"), {"x": 5, "y": 6})
    assert verdict.violations == ["leader_constraints[0]", "leader_constraints[1]"]
    assert (verdict.value, verdict.claimed_value) == (None, -17)


def test_a_decision_that_leaves_the_follower_no_answer_is_infeasible():
    problem = bilevel.load("bard-1998")
    assert bilevel.referee(problem, {"x": 4 + 1e-6}).violations[0].startswith("follower_constr")
    rounded = bilevel.referee(problem, {"x": 4 + 1e-9})
    assert (rounded.certified, rounded.value) == (True, pytest.approx(-12))


@pytest.mark.parametrize(("loss", "z"), [(5e-4, 1), (5e-3, 0)])
def test_ties_are_relative_and_leave_out_what_the_follower_cannot_change(loss, z):
    document = document_of(
        variables={"x": (1e6, 1e6, False), "y": (0, 1e6, False), "z": (0, 1, True)},
        leader=({"z": -1, "y": 1}, []),
        follower=({"x": 1e6, "y": -1, "z": loss}, []),
    )
    response = bilevel.referee(build(document), {"x": 1e6}).response
    assert response == pytest.approx({"y": 1e6, "z": z}, rel=1e-12)


def test_a_follower_too_hard_for_the_work_limit_is_not_certified(monkeypatch):
    weights = np.random.default_rng(0).integers(10**5, 10**6, (3, 25)).tolist()
    names = [f"y{i}" for i in range(25)]
    document = document_of(
        variables={"x": (0, 1, True)} | dict.fromkeys(names, (0, 1, True)),
        leader=({"y0": 1}, []),
        follower=(
            dict(zip(names, (-np.sum(weights, axis=0)).tolist(), strict=True)),
            [(dict(zip(names, row, strict=True)), "<=", sum(row) // 2) for row in weights],
        ),
    )
    monkeypatch.setattr(linear, "REFEREE_LIMIT", Limit(nodes=5))
    first, second = (bilevel.referee(build(document), {"x": 0}) for _ in range(2))
    assert first == second
    assert (first.feasible, first.certified) == (True, False)
    assert 1e-6 < first.follower_gap < 0.5


def test_repair_moves_a_decision_to_the_nearest_that_the_constraints_allow():
    rows = np.array([[0.0], [2.5], [10.0]])
    bilevel.load("bard-1998").repair_leader(rows)
    assert rows.ravel() == pytest.approx([1, 2.5, 4])


def test_missing_bounds_are_filled_in_where_the_constraints_imply_them():
    document = bilevel.load("bard-1998").document()
    for role in "leader", "follower":
        del document[role]["variables"][0]["upper"]
    problem = build(document)
    assert problem.unbounded_because is None
    assert bilevel.referee(problem, {"x": 4}).value == -12


@pytest.mark.parametrize(
    ("leader", "follower", "message"),
    [
        ({"x": 1}, {"y": -1}, "the follower is unbounded: .* as 'y' rises"),
        ({"y": -1}, {"x": 1}, "the follower's optima are unbounded: .* as 'y' rises"),
    ],
)
def test_an_unbounded_follower_is_refused(leader, follower, message):
    document = document_of(
        variables={"x": (0, 1, False), "y": (0, None, True)},
        leader=(leader, []),
        follower=(follower, [({"y": 1, "x": -1}, ">=", 0)]),
    )
    with pytest.raises(InputError, match=message):
        build(document)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"y": 20', '"yy": 20', r"follower.constraints\[0\].terms: unknown variable 'yy'; did you"),
        ('"y": -10', '"z": -10', "leader.objective: unknown variable 'z'"),
        ('"name": "y"', '"name": "x"', "'x' is declared twice"),
        ('"upper": 5.0', '"upper": -1', "no whole number lies from lower"),
        ('"upper": 5.0', '"upper": 1e30', "write null for a variable that is unbounded"),
        ('"rhs": 30.0', '"rhs": NaN', "rhs: expected a finite number"),
        ('"y": 20.0', '"y": 1e-14', "within a factor of"),
        ('">="', '">"', r"constraints\[3\].sense: expected '<=', '>=' or '=='"),
        ('"rhs"', '"rsh"', "did you mean 'rhs'"),
        ('"format": 1', '"format": 2', "this file has format 2"),
    ],
)
def test_a_bad_file_names_the_field(tmp_path, old, new, message):
    text = json.dumps(bilevel.load("moore-bard-1990").document())
    assert old in text
    (tmp_path / "bad.json").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        bilevel.load(tmp_path / "bad.json")
