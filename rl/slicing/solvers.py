"""`matd3` and `maddpg` as solvers, and `dctd3`, which trains the followers that they report."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.files import validate
from bilevel.slicing import SlicingProblem
from bilevel.slicing.file import SlicingFile
from rl import models
from rl.models import Arrays, Model, ModelOptions, under
from rl.slicing.instances import describe
from rl.slicing.td3.actors import Followers, Leader
from rl.slicing.td3.settings import Dctd3Settings, MaddpgSettings, Matd3Settings, Settings
from rl.training import Training
from solvers import Run, Solver

_CHOOSING_OPTIONS = {"config", "follower"}
_SLICE_FIELDS = ("price", "min_rate_mbps")
_CELL_FIELDS = sorted(set(SlicingFile.model_fields) - {"kind", "format", "name", "slices"})


class _Td3Solver(Solver):
    family = "learned"
    accepts = (SlicingProblem,)
    options: Settings

    def train(self, problem: SlicingProblem, training: Training) -> Arrays:
        return self.train_seeds(problem, training)[0]

    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        raise NotImplementedError


class Dctd3(_Td3Solver):
    name = "dctd3"
    # Constructed unvalidated, so that the default configuration's changes do not count as given.
    options: Dctd3Settings = Dctd3Settings.model_construct()

    def declines(self, problem: Problem) -> str:
        return "dctd3 only answers a leader's decision; matd3 and maddpg run it"

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        raise InputError(self.declines(problem))

    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        from rl.slicing.td3.dctd3 import Dctd3Stack

        return training.run_stack(Dctd3Stack(problem, self.options, training))


class _Trained(NamedTuple):
    model: Model
    settings: Matd3Settings
    problem: SlicingProblem
    """The one that its training was given."""
    leader: Leader
    followers: Followers


class Matd3(_Td3Solver):
    """An episode of the leader's actors, and then one of the DCTD3 actors under their decision."""

    name = "matd3"
    options: Matd3Settings = Matd3Settings.model_construct()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._given = set(options)
        folder = self.options.model
        self._own = None if folder is None else self._load(Path(folder))
        follower = (self._own.settings if self._own else self.options).follower
        self.follower_use = "exact in training" if follower == "exact" else "own"

    def _load(self, folder: Path) -> _Trained:
        model, problem = _read(folder, self.name)
        with blaming(folder):
            settings = validate(type(self.options), model.record.job.options)
            leader = Leader.read(under("leader", model.weights), settings.config, problem)
            followers = Followers.read(under("followers", model.weights), settings.config, problem)
        return _Trained(model, settings, problem, leader, followers)

    @functools.cached_property
    def _trained(self) -> _Trained | None:
        shipped = models.SHIPPED / self.name / f"{self.options.config}-{self.options.follower}"
        return self._own or (self._load(shipped) if shipped.exists() else None)

    def declines(self, problem: Problem) -> str | None:
        if not isinstance(problem, SlicingProblem):
            return super().declines(problem)
        choosing = set() if self._own else _CHOOSING_OPTIONS
        if ignored := self._given - set(ModelOptions.model_fields) - choosing:
            return f"{', '.join(sorted(ignored))}: for rl.train only; train, then give model=FOLDER"
        if self._trained is None:
            reason = "no shipped model has these options"
        elif _size(self._trained.problem) != _size(problem):
            reason = f"the model is for {_size(self._trained.problem)}, not {_size(problem)}"
        else:
            return None
        settings = self._own.settings if self._own else self.options
        return (
            f"{reason}; train one with `python -m rl.train {self.name}:config={settings.config},"
            f"follower={settings.follower} --problem PROBLEM --out FOLDER`, "
            f"then use {self.name}:model=FOLDER"
        )

    def prepare(self) -> None:
        if self._trained:
            _allocate(self._trained, self._trained.problem)

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        assert self._trained, "declines() turns away every problem when there is no model"
        run.report(_allocate(self._trained, problem))
        differences = _differences(self._trained.problem.file, problem.file)
        run.details |= describe(self._trained.model, problem, differences)

    def train_seeds(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        from rl.slicing.td3.matd3 import Matd3Stack

        config = self.options.config
        weights = self._follower_weights(problem, training)
        followers = [Followers.read(arrays, config, problem) for arrays in weights]
        return training.run_stack(Matd3Stack(problem, self.options, training, followers))

    def _follower_weights(self, problem: SlicingProblem, training: Training) -> list[Arrays]:
        from rl.slicing.td3.dctd3 import Dctd3Stack

        config, episodes = self.options.config, self.options.follower_episodes
        if self.options.followers is None:
            changes = {"config": config} | ({"episodes": episodes} if episodes else {})
            stack = Dctd3Stack(problem, Dctd3Settings.model_validate(changes), training)
            return training.run_stack(stack, stage=Dctd3.name)
        if episodes:
            raise InputError("follower_episodes: the model in `followers` is trained already")
        model, trained_on = _read(Path(self.options.followers), Dctd3.name)
        wanted = f"config={config} for {_size(problem)}"
        found = f"config={model.record.job.options.get('config')} for {_size(trained_on)}"
        if found != wanted:
            raise InputError(f"{model.folder}: expected a model of {wanted}, got one of {found}")
        training.build_on(model.record)
        return [model.weights] * len(training.seeds)


class Maddpg(Matd3):
    """The same with one critic, and neither delayed actors nor target smoothing."""

    name = "maddpg"
    options: MaddpgSettings = MaddpgSettings.model_construct()


def _allocate(trained: _Trained, problem: SlicingProblem) -> dict[str, Any]:
    leader = trained.leader(problem)
    return problem.solution(leader, trained.followers(problem, leader[np.newaxis])[0])


def _read(folder: Path, solver: str) -> tuple[Model, SlicingProblem]:
    """A model of this solver, and the problem that its training was given."""
    model = models.load(folder)
    with blaming(folder):
        if model.record.job.solver != solver:
            raise InputError(f"expected a model of {solver}, got one of {model.record.job.solver}")
        return model, SlicingProblem(validate(SlicingFile, model.record.job.problem))


def _size(problem: SlicingProblem) -> str:
    """A model fits the problems of its own size."""
    users = ", ".join(map(str, problem.users_per_slice))
    return f"{problem.subchannel_count} sub-channels and slices of {users} users"


def _differences(trained: SlicingFile, given: SlicingFile) -> list[str]:
    pairs = [(field, getattr(trained, field), getattr(given, field)) for field in _CELL_FIELDS]
    pairs += [
        (f"{now.name}: {field}", getattr(then, field), getattr(now, field))
        for then, now in zip(trained.slices, given.slices, strict=True)
        for field in _SLICE_FIELDS
    ]
    return [
        f"{what} is {now}, and was {then} in training" for what, then, now in pairs if then != now
    ]
