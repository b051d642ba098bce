"""TD3 updates against Stable-Baselines3's, and the time that the paper's solver takes to decide."""

import statistics

import numpy as np
import pytest

import bilevel
import solvers
from tests.speed.timing import cpu_timed

SIZES = {"the leader's sizes": (126, 63), "the followers' sizes": (185, 100)}
"""Entries in a state and in an action. The other settings are the paper's on both sides."""
ROUNDS, UPDATES, STORED = 7, 40, 1000


def per_cpu_second(count, function):
    return count / cpu_timed(function)[0]


def our_updates(states, actions, seeds):
    import torch

    from rl.slicing.td3.core import Td3
    from rl.slicing.td3.networks import without_denormals
    from rl.slicing.td3.settings import Dctd3Settings

    generators = [torch.Generator().manual_seed(seed) for seed in range(seeds)]
    td3 = Td3(states, [actions], Dctd3Settings(config="paper"), generators)
    rng, shapes = np.random.default_rng(0), [(states,), (actions,), (), (states,)]
    td3.store(*(rng.uniform(-1, 1, (seeds, STORED, *shape)) for shape in shapes))

    @without_denormals()
    def update():
        for _ in range(UPDATES):
            td3.update(1e-4, 1e-4)

    return update


def their_updates(baselines, states, actions):
    import gymnasium

    class Noise(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-1, 1, (states,))
        action_space = gymnasium.spaces.Box(-1, 1, (actions,))

        def reset(self, *, seed=None, options=None):
            return self.observation_space.sample(), {}

        def step(self, action):
            return self.observation_space.sample(), float(action[0]), False, False, {}

    model = baselines.TD3(
        "MlpPolicy",
        Noise(),
        learning_rate=1e-4,
        buffer_size=10_000,
        learning_starts=STORED,
        tau=0.002,
        policy_kwargs={"net_arch": [128]},
        device="cpu",
    ).learn(STORED)
    return lambda: model.train(UPDATES, batch_size=64)


@pytest.mark.parametrize("sizes", SIZES)
def test_updates(benchmark, summary, peer, sizes):
    """The contestants take turns, so that a change in the machine's load meets them all."""
    baselines = peer("stable_baselines3")
    import torch

    torch.set_num_threads(1)
    theirs = their_updates(baselines, *SIZES[sizes])
    ours = {seeds: our_updates(*SIZES[sizes], seeds) for seeds in (1, 10)}
    benchmark.pedantic(ours[1], rounds=3, warmup_rounds=1)
    their_rates, our_rates = [], {seeds: [] for seeds in ours}
    for _ in range(ROUNDS):
        their_rates.append(per_cpu_second(UPDATES, theirs))
        for seeds, update in ours.items():
            our_rates[seeds].append(per_cpu_second(UPDATES * seeds, update))
    for seeds, rates in our_rates.items():
        summary.ratio(
            f"TD3 at {sizes}, {seeds} at once",
            "Stable-Baselines3",
            ours=statistics.median(rates),
            theirs=statistics.median(their_rates),
            unit="updates/s",
            more_is_better=True,
        )


@pytest.mark.parametrize("solver", ["matd3", "matd3:config=paper", "maddpg"])
def test_decision(benchmark, summary, solver):
    problems = bilevel.instances("paper", 20)
    benchmark.pedantic(solvers.solve, (problems[0], solver), rounds=3, warmup_rounds=1)
    results = [solvers.solve(problem, solver) for problem in problems]
    verdicts = [bilevel.referee(p, r.solution) for p, r in zip(problems, results, strict=True)]
    summary.value(
        solver,
        value=statistics.mean(verdict.value for verdict in verdicts),
        seconds=statistics.median(result.seconds for result in results),
        note=f"claimed {statistics.mean(verdict.claimed_value for verdict in verdicts):.2f}",
    )
