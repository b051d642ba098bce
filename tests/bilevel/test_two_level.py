"""The general problem object, on a problem that is neither slicing nor SMD."""

import numpy as np
import pytest

import bilevel
from bilevel import (
    BilevelProblem,
    Constraint,
    CustomProblem,
    InputError,
    Level,
    Objective,
    Response,
    Variable,
)
from bilevel.variables import Space
from tests.bilevel.textbook import level, reals


class Duopoly(BilevelProblem):
    """Stackelberg's game: the follower answers q with (12 − q) / 2, up to its capacity of 5."""

    kind = group = name = "duopoly"

    def __init__(self, follower_kind="real"):
        self.leader = Level(
            variables=[Variable("q", "integer", (), 0, 12)],
            sense="max",
            objective=Objective("q (12 − q − r)", lambda x, y: x["q"] * (12 - x["q"] - y["r"])),
        )
        self.follower = Level(
            variables=[Variable("r", follower_kind, (), 0, 12)],
            sense="max",
            objective=Objective("r (12 − q − r)", lambda x, y: y["r"] * (12 - x["q"] - y["r"])),
            constraints=[Constraint("capacity", "r ≤ 5", lambda x, y: y["r"] - 5)],
        )


@pytest.mark.parametrize(("q", "r"), [(6, 3), (1, 5)])
def test_without_an_exact_follower_the_verdict_is_right_but_not_certified(q, r):
    verdict = bilevel.referee(Duopoly(), {"q": q, "r": 0})
    assert verdict.response["r"] == pytest.approx(r, abs=1e-5)
    assert verdict.value == pytest.approx(q * (12 - q - r), abs=1e-4)
    assert verdict.claimed_value == q * (12 - q)
    assert (verdict.certified, verdict.follower_gap) == (False, None)


def test_a_small_whole_follower_is_enumerated_and_its_tie_goes_to_the_leader():
    verdict = bilevel.referee(Duopoly("integer"), {"q": 5, "r": 4})  # 3 and 4 both earn it 12.
    assert (verdict.response, verdict.value, verdict.certified) == ({"r": 3}, 20, True)


def test_a_solution_must_be_a_mapping():
    with pytest.raises(InputError, match="got list"):
        bilevel.referee(Duopoly(), [6])


def test_samples_cover_every_value_of_a_whole_variable_evenly():
    space = Space([Variable("k", "categorical", (2,), -1, 1), Variable("w", "real", (), 2, 3)])
    rows = space.sample(np.random.default_rng(0), 3000)
    values, counts = np.unique(rows[:, :2], return_counts=True)
    assert values.tolist() == [-1, 0, 1]
    assert counts.tolist() == pytest.approx([2000] * 3, rel=0.06)
    assert ((rows[:, 2] >= 2) & (rows[:, 2] <= 3)).all()


def test_blocks_keep_their_shape_through_rows():
    space = Space([Variable("m", "integer", (2, 2), 0, 9), Variable("w", "real", (), 0, 1)])
    values = {"m": [[1, 2], [3, 4]], "w": 0.5}
    assert space.read(values).tolist() == [[1, 2, 3, 4, 0.5]]
    assert space.write(space.read(values)[0]) == values
    assert bilevel.Blocks(space, space.read(values))["m"].tolist() == [values["m"]]


def lone_follower(kind, follower_cost):
    """The leader likes a large y."""
    return CustomProblem(
        leader=level(reals("x", 1, 0, 1), lambda x, y: -y[0]),
        follower=level([Variable("y", kind, (1,), 0, 9)], follower_cost),
    )


@pytest.mark.parametrize("fixed_cost", [0, 1e6, 1e12])
def test_a_term_that_the_follower_cannot_change_widens_no_tie(fixed_cost):
    problem = lone_follower("integer", lambda x, y: fixed_cost * x[0] + 0.1 * abs(y[0] - 2.5))
    verdict = bilevel.referee(problem, {"x": [1]})
    assert (verdict.response, verdict.certified) == ({"y": [3]}, True)


@pytest.mark.parametrize(("gain", "response"), [(1e-11, 7), (1e-6, 2)])
def test_a_solvers_response_that_only_ties_does_not_cost_the_leader_its_tie(gain, response):
    """The referee has found 7, and the solver a dip at 2."""
    problem = lone_follower(
        "real", lambda x, y: np.minimum((y[0] - 2) ** 2, (y[0] - 7) ** 2) - gain * (y[0] == 2)
    )
    problem.best_response = lambda leader: Response(np.array([[7.0]]), np.array([[np.inf]]))
    assert bilevel.referee(problem, {"x": [0], "y": [2]}).response == {"y": [response]}
