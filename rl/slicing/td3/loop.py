"""The training loop of the TD3 family: play episodes, store what happens, and update."""

import math
import os
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch

from bilevel import InputError
from bilevel.slicing import SlicingProblem
from rl.models import Arrays, prefixed, under
from rl.slicing.episodes.base import Episodes, Singles
from rl.slicing.instances import training_instance
from rl.slicing.td3.core import Td3, bytes_for_a_seed
from rl.slicing.td3.networks import without_denormals
from rl.slicing.td3.settings import PAPER_NOISE_DECAY, Settings
from rl.training import Stack, Training

_ITERATIONS = 100
"""The schedule is cut into this many parts, each a point of the curves."""
_COPIES_IN_A_CHECKPOINT = 4
_RISING_SHARE = 0.2
"""Actors with a good start reach their learning rate after this share, as the critics learn."""


class Td3Stack(Stack):
    """A Td3 for each team, with all seeds in it. Arrays are (teams, seeds, rows, entries)."""

    validation_interval = 4
    starts_well = False
    """Whether the actors begin at a good action, so that the warm-up explores around it."""

    def __init__(
        self,
        problem: SlicingProblem,
        settings: Settings,
        training: Training,
        schedule: Sequence[int],
    ) -> None:
        """`schedule` has each team's number of episodes."""
        self.problem, self.settings = problem, settings
        self.iterations = min(_ITERATIONS, max(schedule))
        self.seeds, self._schedule = training.seeds, schedule
        self._unlimited = schedule, self.iterations
        self._generators = [torch.Generator().manual_seed(seed) for seed in self.seeds]
        example = self.start(problem, 0, np.random.default_rng(0))
        sizes = example.observe().shape[2], example.action_sizes
        _require_memory(len(schedule) * len(self.seeds) * bytes_for_a_seed(*sizes, settings))
        self.teams = [Td3(*sizes, settings, self._generators) for _ in schedule]

    def resize(self, iterations: int) -> None:
        schedule, parts = self._unlimited
        self.iterations = iterations
        self._schedule = [math.ceil(episodes * iterations / parts) for episodes in schedule]

    @abstractmethod
    def start(self, problem: SlicingProblem, member: int, rng: np.random.Generator) -> Episodes:
        """New episodes on a training instance, for the seed at this place in the stack."""

    @abstractmethod
    def figures(self, team: int, reward: float, losses: Sequence[float]) -> dict[str, float]:
        """Name a team's mean reward for a step, and its agents' critic losses."""

    @without_denormals()
    def iterate(
        self, iteration: int, rngs: Sequence[np.random.Generator]
    ) -> list[dict[str, float]]:
        for generator, rng in zip(self._generators, rngs, strict=True):
            generator.manual_seed(int(rng.integers(2**63)))
        if iteration == 1:
            self.warm_up(rngs)
        first, end = (
            max(self._schedule) * i // self.iterations for i in (iteration - 1, iteration)
        )
        played = [self._play(number, rngs) for number in range(first, end)]
        figures: list[dict[str, float]] = [{} for _ in rngs]
        for team in played[0]:
            means = np.mean([each[team] for each in played if team in each], axis=0)
            for own, (reward, *losses) in zip(figures, means.tolist(), strict=True):
                own |= self.figures(team, reward, losses)
        return figures

    def warm_up(self, rngs: Sequence[np.random.Generator]) -> None:
        for number in range(-self.settings.warm_up_episodes, 0):
            episodes, states = self._begin(number, rngs)
            shape = (len(self.teams), self.settings.rows, sum(episodes[0].action_sizes))
            for _ in range(episodes[0].steps):
                if self.starts_well:
                    pairs = zip(self.teams, states, strict=True)
                    actions = np.stack([team.explore(s, self.settings.noise) for team, s in pairs])
                else:
                    actions = np.stack([rng.uniform(-1, 1, shape) for rng in rngs], 1, dtype="f")
                rewards, after = _step(episodes, actions)
                for index, team in enumerate(self.teams):
                    team.store(states[index], actions[index], rewards[index], after[index])
                states = after
        if self.settings.standardise:
            for team in self.teams:
                team.standardise_rewards()

    def _play(self, number: int, rngs: Sequence[np.random.Generator]) -> dict[int, Singles]:
        """One episode. Gives each team that still learns its mean reward and losses, by seed."""
        settings = self.settings
        episodes, states = self._begin(number, rngs)
        steps, sizes = episodes[0].steps, episodes[0].action_sizes
        learning = {i: team for i, team in enumerate(self.teams) if number < self._schedule[i]}
        actions = np.zeros((*states.shape[:3], sum(sizes)), np.float32)
        means = np.zeros((*states.shape[:2], 1 + len(sizes)))
        for step in range(number * steps, (number + 1) * steps):
            noise, critic_rate, actor_rate = self._paced(step, steps * max(self._schedule))
            for index, team in learning.items():
                actions[index] = team.explore(states[index], noise)
            rewards, after = _step(episodes, actions)
            means[..., 0] += rewards.mean(axis=2) / steps
            for index, team in learning.items():
                team.store(states[index], actions[index], rewards[index], after[index])
                for _ in range(settings.updates):
                    losses = team.update(critic_rate, actor_rate, noise)
                    means[index, :, 1:] += losses / (steps * settings.updates)
            states = after
        return {index: means[index] for index in learning}

    def _begin(
        self, number: int, rngs: Sequence[np.random.Generator]
    ) -> tuple[list[Episodes], Singles]:
        index = number + self.settings.warm_up_episodes
        episodes = [
            self.start(training_instance(self.problem, seed, index), member, rngs[member])
            for member, seed in enumerate(self.seeds)
        ]
        return episodes, np.stack([each.observe() for each in episodes], axis=1)

    def _paced(self, step: int, steps: int) -> tuple[float, float, float]:
        """The exploration's deviation, and the critics' and actors' learning rates, at a step."""
        settings, done = self.settings, step / steps
        if settings.last_noise is None:
            noise = settings.noise * math.sqrt(PAPER_NOISE_DECAY**step)
        else:
            noise = settings.noise * (settings.last_noise / settings.noise) ** done
        rate = settings.learning_rate * (1 - done * settings.anneal)
        trust = min(done / _RISING_SHARE, 1.0) if self.starts_well else 1.0
        return noise, rate, rate * settings.actor_pace * trust

    def state(self) -> Arrays:
        states = (prefixed(f"team{index}", team.state()) for index, team in enumerate(self.teams))
        return {name: array for state in states for name, array in state.items()}

    def restore(self, state: Arrays) -> None:
        for index, team in enumerate(self.teams):
            team.restore(under(f"team{index}", state))


def _require_memory(state_bytes: int) -> None:
    needed = _COPIES_IN_A_CHECKPOINT * state_bytes
    if needed > (there := os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")):
        raise InputError(
            f"this training needs about {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{there / 1e9:.0f} GB; lower replay, width, batch or --seeds"
        )


def _step(episodes: Sequence[Episodes], actions: Singles) -> tuple[Singles, Singles]:
    """Act in each seed's episodes. Gives the rewards and the next states."""
    for member, each in enumerate(episodes):
        each.act(np.ascontiguousarray(actions[:, member]))
    rewards = np.stack([each.rewards() for each in episodes], axis=1, dtype=np.float32)
    return rewards, np.stack([each.observe() for each in episodes], axis=1)
