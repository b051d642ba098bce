import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import bilevel
import rl.environments  # noqa: F401
from tests.bilevel.admission.oracle import variant

NAME = "slicebench/Admission-v0"


def episode(env, **reset):
    """Accept everything, and give all observations and the total reward."""
    observations, total, ended = [env.reset(**reset)[0]], 0.0, False
    while not ended:
        observation, reward, ended, _, _ = env.step(1)
        observations.append(observation)
        total += reward
    return np.array(observations), total


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("problem", ["scenario-1", "paper", variant(durations_known=False)])
def test_it_passes_the_checker(problem):
    check_env(gymnasium.make(NAME, problem=problem).unwrapped)


def test_rewards_sum_to_the_refereed_revenue():
    instance = bilevel.load("scenario-2").drawn(0, deployments=20)
    env = gymnasium.make(NAME, problem="scenario-2")
    observations, total = episode(env, options={"instance": instance})
    verdict = bilevel.referee(instance, instance.solution(np.ones(len(instance.trace), bool)))
    assert total == pytest.approx(verdict.value)
    assert len(observations) == verdict.metrics["decisions"] + 1
    assert all(map(env.observation_space.contains, observations))


@pytest.mark.parametrize("known", [True, False])
def test_observations_show_durations_only_if_they_are_known(known, tmp_path):
    problem, seen = variant(durations_known=known), []
    env = gymnasium.make(NAME, problem=problem)
    for duration in (1, 2):
        rows = f"0,0,class-0,deploy,2,{duration},\n1,0.5,class-1,deploy,5,{duration},\n"
        (tmp_path / "t.csv").write_text("id,time,class,kind,bandwidth,duration,parent\n" + rows)
        seen.append(episode(env, options={"instance": problem.with_trace(tmp_path / "t.csv")})[0])
    assert np.array_equal(*seen) != known
