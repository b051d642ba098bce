"""`matd3` and `maddpg` as solvers, and `dctd3`, which trains the followers that they report."""

import functools
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from bilevel import InputError, Problem
from bilevel.catalog import PRESETS
from bilevel.slicing import SlicingProblem
from rl import models
from rl.models import Arrays, ModelOptions
from rl.slicing.instances import describe
from rl.slicing.td3.actors import Followers
from rl.slicing.td3.settings import Dctd3Settings, MaddpgSettings, Matd3Settings, Settings
from rl.slicing.td3.stored import DCTD3, Trained, read_followers, read_trained, size
from rl.training import Training
from solvers import Run, Solver

_CHOOSING_OPTIONS = {"config", "follower"}


class _Td3Solver(Solver):
    family = "learned"
    accepts = (SlicingProblem,)
    options: Settings

    def train(self, problem: SlicingProblem, training: Training) -> Arrays:
        return self.train_seeds(problem, training)[0]

    @abstractmethod
    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]: ...


class Dctd3(_Td3Solver):
    """The paper's followers, a TD3 agent for each slice. It trains here, and runs inside matd3."""

    name = DCTD3
    # Constructed unvalidated, so that the default configuration's changes do not count as given.
    options: Dctd3Settings = Dctd3Settings.model_construct()

    def declines(self, problem: Problem) -> str:
        return "dctd3 only answers a leader's decision; matd3 and maddpg run it"

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        raise InputError(self.declines(problem))

    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        from rl.slicing.td3.dctd3 import Dctd3Stack

        return training.run_stack(Dctd3Stack(problem, self.options, training))


class Matd3(_Td3Solver):
    """The paper's two leader agents, and then its DCTD3 followers under their decision."""

    name = "matd3"
    options: Matd3Settings = Matd3Settings.model_construct()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._given = set(options)
        folder = self.options.model
        self._own = None if folder is None else read_trained(Path(folder), self.name)
        self._settings = self._own.settings if self._own else self.options
        self.follower_use = "exact in training" if self._settings.follower == "exact" else "own"

    @functools.cached_property
    def _trained(self) -> Trained | None:
        shipped = models.SHIPPED / self.name / f"{self.options.config}-{self.options.follower}"
        return self._own or (read_trained(shipped, self.name) if shipped.exists() else None)

    def declines(self, problem: Problem) -> str | None:
        if not isinstance(problem, SlicingProblem):
            return super().declines(problem)
        choosing = set() if self._own else _CHOOSING_OPTIONS
        if ignored := self._given - set(ModelOptions.model_fields) - choosing:
            return models.training_only(ignored)
        if self._trained is None:
            reason = "no shipped model has these options"
        elif size(self._trained.cell) != size(problem):
            reason = f"the model is for {size(self._trained.cell)}, not {size(problem)}"
        else:
            return None
        source = problem.group if problem.group in PRESETS else "FILE"
        return (
            f"{reason}; train one with `python -m rl.train {self.name}:"
            f"config={self._settings.config},follower={self._settings.follower} "
            f"--problem {source} --out FOLDER`, then use {self.name}:model=FOLDER"
        )

    def prepare(self) -> None:
        if self._trained:
            _allocate(self._trained, self._trained.cell)

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        assert self._trained, "declines() turns away every problem when there is no model"
        run.report(_allocate(self._trained, problem))
        run.details |= describe(self._trained.model, problem, self._trained.differences(problem))

    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        from rl.slicing.td3.matd3 import Matd3Stack

        followers = self._followers(problem, training)
        return training.run_stack(Matd3Stack(problem, self.options, training, followers))

    def _followers(self, problem: SlicingProblem, training: Training) -> list[Followers]:
        from rl.slicing.td3.dctd3 import Dctd3Stack

        options = self.options
        if options.followers is None:
            stack = Dctd3Stack(problem, options.for_followers(), training)
            trained = training.run_stack(stack, stage=DCTD3)
            return [Followers.read(arrays, options.config, problem) for arrays in trained]
        if options.follower_episodes:
            raise InputError("follower_episodes: the model in `followers` is trained already")
        model, followers = read_followers(Path(options.followers), problem)
        if followers.config != options.config:
            raise InputError(
                f"{model.folder}: expected a model of config={options.config}, "
                f"got one of config={followers.config}"
            )
        training.build_on(model.record)
        return [followers] * len(training.seeds)


class Maddpg(Matd3):
    """matd3 with one critic, and neither delayed actors nor target smoothing."""

    name = "maddpg"
    options: MaddpgSettings = MaddpgSettings.model_construct()


def _allocate(trained: Trained, problem: SlicingProblem) -> dict[str, Any]:
    leader = trained.leader(problem)
    return problem.solution(leader, trained.followers(problem, leader[np.newaxis])[0])
