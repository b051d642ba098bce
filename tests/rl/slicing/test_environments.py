import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

import bilevel
import rl.environments  # noqa: F401
from bilevel import InputError
from rl import models
from rl.slicing.episodes.base import PENALTY_PER_W

FOLLOWER = "slicebench/Follower-v0"
CONFIGS = ["paper", "tuned"]


def leader_env(**options):
    return pettingzoo.make("parallel", "slicebench/Leader-v0", **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("slice_index", [0, 2])
@pytest.mark.parametrize("config", CONFIGS)
def test_the_follower_passes_gymnasiums_checker(config, slice_index):
    check_env(gymnasium.make(FOLLOWER, slice_index=slice_index, config=config).unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("config", CONFIGS)
def test_the_leader_passes_pettingzoos_checkers(config):
    parallel_api_test(leader_env(config=config))
    parallel_seed_test(lambda: leader_env(config=config), num_cycles=60)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice, such as to name agents "player_0".
def test_the_leader_passes_as_a_turn_based_environment_too():
    api_test(parallel_to_aec(leader_env()), num_cycles=60)


@pytest.mark.parametrize(("config", "steps"), [("paper", 50), ("tuned", 1)])
def test_the_leaders_reward_is_the_refereed_value_less_the_penalty(config, steps):
    env, cell = leader_env(config=config), bilevel.load("paper")
    env.reset(options={"instance": cell})
    channels = np.random.default_rng(0).uniform(-1, 1, env.action_space("subchannels").shape)
    for _ in range(steps):
        assert env.agents
        _, rewards, _, _, infos = env.step({"subchannels": channels, "power": np.full(3, 0.2)})
    verdict = bilevel.referee(cell, infos["power"]["solution"])
    overspent_w = 50 * 3 * 0.2 * 0.1 if config == "paper" else 0.0
    assert not env.agents
    assert rewards["power"] == rewards["subchannels"]
    assert rewards["power"] == pytest.approx(verdict.value - PENALTY_PER_W * overspent_w)


def test_under_trained_followers_the_reward_is_not_always_the_refereed_value():
    def rewards(**options):
        env = leader_env(config="tuned", **options)
        for seed in range(20):
            env.reset(seed=seed)
            yield env.step({"subchannels": np.zeros(3), "power": np.zeros(3)})[1]["power"]

    claimed, exact = list(rewards(followers=models.SHIPPED / "dctd3/tuned")), list(rewards())
    assert claimed != pytest.approx(exact)
    assert np.mean(claimed) == pytest.approx(np.mean(exact), rel=0.1)


def test_a_followers_reward_is_its_objective_less_the_penalty():
    cell = bilevel.load("paper")
    leader = {"slice_of_subchannel": [0] * 16 + [1] * 4, "slice_power_w": [3.0, 2.0, 0.0]}
    env = gymnasium.make(FOLLOWER, slice_index=1)
    env.reset(options={"instance": cell, "leader": leader})
    action = np.zeros((5, 20), np.float32)
    action[2] = action[4] = 1  # All to the third user, and 0.05 W more on each sub-channel.
    _, reward, *_, info = env.step(action.ravel())
    user = cell.file.slices[1].users[2]
    noise_w = 10 ** (-20.4) * 180e3
    rate = 0.18 * np.log2(1 + 0.5 * 10 ** (np.array(user.gain_db[16:]) / 10) / noise_w).sum()
    assert info["solution"]["user_of_subchannel"][16:] == [2] * 4
    assert reward == pytest.approx(rate / user.desired_rate_mbps - PENALTY_PER_W * 4 * 0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slice_index": 3}, "expected 0 to 2"),
        ({"config": "papers"}, "did you mean 'paper'"),
        ({"problem": "scenario-1"}, "expected a slicing problem"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(FOLLOWER, **options)


def test_stable_baselines3_learns_on_the_follower():
    baselines = pytest.importorskip("stable_baselines3")
    env = gymnasium.make(FOLLOWER, config="tuned")
    agent = baselines.PPO(
        "MlpPolicy", env, n_steps=256, n_epochs=4, learning_rate=3e-3, seed=0, device="cpu"
    )

    def mean_reward():
        states = (env.reset(seed=seed)[0] for seed in range(60))
        return np.mean([env.step(agent.predict(s, deterministic=True)[0])[1] for s in states])

    before = mean_reward()
    agent.learn(1024)
    assert mean_reward() > 1.3 * before
