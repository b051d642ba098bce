"""Every family of solvers on the proportional-fair and max-min followers."""

import numpy as np
import pyomo.environ as pyo
import pytest

import bilevel
import solvers
from bilevel.slicing import follower
from rl import jobs
from rl.slicing.environments import FollowerEnv, LeaderEnv
from solvers.programming.exact import fair
from solvers.programming.limits import Limits
from solvers.programming.relaxation import Relaxation
from tests.bilevel.slicing.cells import REGIMES
from tests.solvers.cells import EDGE_CASES, variant
from tests.solvers.exhaustive import grid_optimum, small_cell

pytestmark = pytest.mark.parametrize("objective", ["proportional-fair", "max-min"])


def solved(problem, solver):
    result = solvers.solve(problem, solver, budget=600)
    assert result.status == "ok", result.message
    verdict = bilevel.referee(problem, result.solution)
    assert verdict.certified
    return result, verdict


def test_no_solver_passes_the_bound(objective):
    problem = variant(follower_objective=objective)
    bound = solved(problem, "milp")[0].bound
    rules = [solved(problem, name)[1].value for name in ("equal", "demand", "max-rate", "fixed")]
    _, nested = solved(problem, "nblea:max_evaluations=20000")
    _, exact = solved(problem, "nblea-exact:max_evaluations=600")
    _, searched = solved(problem, "search:max_evaluations=3000")
    assert exact.claimed_value == pytest.approx(exact.value, rel=1e-9)
    assert max(*rules, nested.value, exact.value) < searched.value <= bound


@pytest.mark.parametrize("index", range(2))
def test_search_and_exact_reach_exhaustive_search(objective, index):
    problem = variant(
        index, users=(2, 3), subchannels=6, total_power_w=3.6, follower_objective=objective
    )
    optimum = grid_optimum(problem)
    assert solved(problem, "search:max_evaluations=3000")[1].value >= optimum * (1 - 1e-3)
    result, verdict = solved(problem, "exact:max_evaluations=3000")
    assert optimum * (1 - 1e-3) <= verdict.value <= result.bound
    assert "boxes_refined" not in result.details


def test_exact_says_which_bound_it_gives(objective):
    problem = variant(follower_objective=objective)
    result, verdict = solved(problem, "exact:max_evaluations=5000")
    assert objective in result.details["not_proved_because"]
    assert "that follower's cuts" in result.details["not_proved_because"]
    assert result.bound - verdict.value < (solved(problem, "milp")[0].bound - verdict.value) / 2


@pytest.mark.parametrize("regime", REGIMES)
def test_every_response_that_the_referee_grants_satisfies_the_cuts(objective, regime):
    problem = small_cell(0, regime, users=(4, 2), subchannels=9).with_follower(objective)
    limits = Limits(problem)
    relaxation = Relaxation(limits)
    for user in range(problem.user_count):
        relaxation.add_user(user)
    cuts = list(fair.cuts(problem, limits, relaxation))
    assert cuts
    leader = problem.leader.space.sample(np.random.default_rng(0), 40)
    leader[0, :9] = 0
    problem.repair_leader(leader)
    response = problem.best_response(leader).rows
    rates_mbps, _ = problem.user_totals(*problem.blocks(leader, response))
    for owners, members, rates in zip(leader[:, :9], response[:, :9], rates_mbps, strict=True):
        for user, block in relaxation.model.user.items():
            serves = (owners == (user >= 4)) & (members == user % 4)
            block.serves.set_values(dict(enumerate(serves.astype(int).tolist())))
            block.count.value = int(serves.sum())
            block.rate.value = rates[user] / relaxation.rate_unit_mbps[user]
        for owner in range(2 * (objective == "max-min")):
            for count, has in relaxation.model.component(f"has_count_{owner}").items():
                has.value = int(count == (owners == owner).sum())
        assert all(pyo.value(cut) for cut in cuts)


@pytest.mark.parametrize("case", EDGE_CASES)
def test_awkward_cells_get_a_bound_above_their_value(objective, case):
    problem = variant(follower_objective=objective, **{"subchannels": 8} | EDGE_CASES[case])
    result, verdict = solved(problem, "exact:max_evaluations=1000")
    assert result.bound >= verdict.value


@pytest.mark.parametrize("solver", ["policy:samples=0", "matd3"])
def test_a_model_of_the_papers_follower_says_so(objective, solver):
    result, _ = solved(variant(follower_objective=objective), solver)
    expected = f"follower_objective is {objective}, and was paper in training"
    assert result.details["model_differences"].count(expected) == 1


def test_the_environments_reward_under_this_follower(objective):
    problem = variant(follower_objective=objective)
    leader = LeaderEnv(problem, config="tuned")
    leader.reset(seed=0)
    actions = {agent: 0 * leader.action_space(agent).low for agent in leader.agents}
    _, rewards, _, _, info = leader.step(actions)
    decision = info["power"]["solution"]
    assert rewards["power"] == pytest.approx(bilevel.referee(problem, decision).value)

    follower = FollowerEnv(problem, config="tuned")
    follower.reset(
        seed=0, options={"leader": {"slice_of_subchannel": [0] * 20, "slice_power_w": [9, 0, 0]}}
    )
    _, reward, _, _, info = follower.step(0 * follower.action_space.low)
    values, _ = problem.evaluate_followers(*problem.read_solution(info["solution"]))
    assert reward == pytest.approx(values[0, 0])
    assert reward > 0


def test_a_model_learns_from_this_follower_and_records_it(objective, tmp_path, monkeypatch):
    solver, tiny, one_pass = {
        "proportional-fair": ("matd3", "episodes=4,warm_up_episodes=4,follower_episodes=4", ""),
        "max-min": ("policy", "iterations=2,cells=2,width=8,validation_instances=2", ",samples=0"),
    }[objective]
    script = tmp_path / "fair.py"
    script.write_text(
        f"import bilevel\nproblem = bilevel.load('paper').with_follower({objective!r})"
    )
    with monkeypatch.context() as patch:
        patch.delattr(follower, "respond")  # The paper's follower must not be asked.
        folder, _ = jobs.train(f"{solver}:{tiny}", str(script), out=tmp_path / "model")
    trained = f"{solver}:model={folder}{one_pass}"
    details = solved(bilevel.load(script), trained)[0].details
    assert details["model"]["follower_objective"] == objective
    assert not any("follower_objective" in each for each in details["model_differences"])
    differences = solved(variant(), trained)[0].details["model_differences"]
    assert f"follower_objective is paper, and was {objective} in training" in differences
