"""A follower as a Gymnasium environment, and the leader's two agents as a PettingZoo one.

Each shows one row of the batched episodes that our own learners train on. An episode is a new
training instance of the problem, or the one in `reset(options={"instance": problem})`.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils.seeding import np_random
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

import bilevel
from bilevel import InputError, Problem
from bilevel.errors import unknown
from bilevel.slicing import SlicingProblem
from rl.slicing.episodes.base import Episodes, Singles
from rl.slicing.episodes.followers import FOLLOWERS, random_decisions
from rl.slicing.episodes.leader import LEADERS, Responder, exact_response
from rl.slicing.instances import training_instance
from rl.slicing.td3.stored import read_followers, size

Source = Problem | str | os.PathLike[str]
Options = dict[str, Any] | None

_LARGEST_FEATURE = 1e6


class _Play:
    """One team's episode."""

    def __init__(self, episodes: Episodes, team: int = 0) -> None:
        self.episodes, self._team, self._steps_left = episodes, team, episodes.steps
        self._actions = np.zeros((len(episodes.observe()), 1, sum(episodes.action_sizes)), "f")

    def observation_space(self) -> gymnasium.Space[Any]:
        return Box(-_LARGEST_FEATURE, _LARGEST_FEATURE, self.observe().shape)

    def observe(self) -> Singles:
        return self.episodes.observe()[self._team, 0].clip(-_LARGEST_FEATURE, _LARGEST_FEATURE)

    def step(self, *actions: Singles) -> tuple[Singles, float, bool, bool]:
        """Takes each agent's action. The paper's episodes are cut off, and one-step ones end."""
        for action, entries in zip(actions, self.episodes.action_sizes, strict=True):
            if np.shape(action) != (entries,) or np.isnan(action).any():
                raise ValueError(f"expected an action of {entries} numbers, got {action!r}")
        self._actions[self._team, 0] = np.concatenate(actions).clip(-1, 1)
        self.episodes.act(self._actions)
        self._steps_left -= 1
        over, one_step = self._steps_left <= 0, self.episodes.steps == 1
        reward = float(self.episodes.rewards()[self._team, 0])
        return self.observe(), reward, over and one_step, over and not one_step


class FollowerEnv(gymnasium.Env[Singles, Singles]):
    """One slice's agent, under a random leader decision or the solution in `options["leader"]`.

    `info["solution"]` is the repaired allocation, in which the other slices have not moved.
    """

    def __init__(self, problem: Source = "paper", slice_index: int = 0, config: str = "paper"):
        self._problem, self._slice = _slicing(problem), slice_index
        if slice_index not in range(count := self._problem.slice_count):
            raise InputError(f"slice_index: expected 0 to {count - 1}, got {slice_index!r}")
        self._start = _named(FOLLOWERS, config)
        self.reset(seed=None)
        self.observation_space = self._play.observation_space()
        self.action_space = Box(-1.0, 1.0, self._play.episodes.action_sizes)

    def reset(
        self, *, seed: int | None = None, options: Options = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        problem = _instance(self._problem, self.np_random, options)
        if solution := (options or {}).get("leader"):
            self._leader, _ = problem.read_solution(solution)
            problem.repair_leader(self._leader)
        else:
            self._leader = random_decisions(problem, self.np_random, 1)
        self._play = _Play(self._start(problem, self._leader), self._slice)
        return self._play.observe(), {}

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        outcome, episodes = self._play.step(action), self._play.episodes
        solution = episodes.problem.solution(self._leader[0], episodes.decisions()[0])
        return *outcome, {"solution": solution}


class LeaderEnv(ParallelEnv[str, Singles, Singles]):
    """The two agents see one state and get one reward. `info["solution"]` is their decision.

    Rewards are under the exact follower, or under the `dctd3` model in the folder `followers`.
    """

    metadata: ClassVar = {"name": "slicebench/Leader-v0", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        problem: Source = "paper",
        config: str = "paper",
        followers: str | os.PathLike[str] | None = None,
    ) -> None:
        self._problem, self._start = _slicing(problem), _named(LEADERS, config)
        self._respond: Responder = exact_response
        if followers is not None:
            _, self._respond = read_followers(Path(followers), self._problem)
        self._rng, _ = np_random()
        self._play = _Play(self._start(self._problem))
        self.possible_agents = ["subchannels", "power"]
        self.agents: list[str] = []
        self.state_space = self._play.observation_space()
        self.observation_spaces = dict.fromkeys(self.possible_agents, self.state_space)
        sizes = zip(self.possible_agents, self._play.episodes.action_sizes, strict=True)
        self.action_spaces = {agent: Box(-1.0, 1.0, (entries,)) for agent, entries in sizes}

    def observation_space(self, agent: str) -> gymnasium.Space[Singles]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Singles:
        return self._play.observe()

    def reset(
        self, seed: int | None = None, options: Options = None
    ) -> tuple[dict[str, Singles], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._rng, _ = np_random(seed)
        problem = _instance(self._problem, self._rng, options)
        self._play = _Play(self._start(problem, 1, self._respond))
        self.agents = self.possible_agents.copy()
        return {agent: self.state() for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Singles]) -> Any:
        if not self.agents:
            raise RuntimeError("no episode is running: call reset first")
        state, reward, ended, cut_off = self._play.step(*(actions[agent] for agent in self.agents))
        episodes = self._play.episodes
        info = {"solution": episodes.problem.solution(episodes.decisions()[0])}
        self.agents = [] if ended or cut_off else self.agents
        shared = state, reward, ended, cut_off, info
        return tuple(dict.fromkeys(self.possible_agents, each) for each in shared)


def _slicing(source: Source) -> SlicingProblem:
    problem = source if isinstance(source, Problem) else bilevel.load(source)
    if not isinstance(problem, SlicingProblem):
        raise InputError(f"expected a slicing problem, got {problem.kind}")
    return problem


def _named(table: Mapping[str, Any], config: str) -> Any:
    if config not in table:
        raise InputError(unknown("config", config, table))
    return table[config]


def _instance(
    problem: SlicingProblem, rng: np.random.Generator, options: Options
) -> SlicingProblem:
    if (given := (options or {}).get("instance")) is None:
        return training_instance(problem, 0, int(rng.integers(2**62)))
    if size(instance := _slicing(given)) != size(problem):
        raise InputError(f"instance: expected {size(problem)}, got {size(instance)}")
    return instance
