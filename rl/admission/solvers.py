"""`ppo` and `ppo-paper` as solvers: choosing a model that fits, and playing it without torch."""

import functools
import json
from abc import abstractmethod
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from bilevel import Problem
from bilevel.admission import AdmissionProblem, Scenario
from bilevel.admission.file import AdmissionFile
from bilevel.admission.simulator import Simulation
from bilevel.errors import blaming
from bilevel.files import validate
from rl import models
from rl.admission import actor, paper_actor
from rl.admission.settings import PaperSettings, PpoSettings
from rl.models import Arrays, Model, ModelOptions
from rl.training import Training
from solvers.policy import CompiledPolicy

Player = TypeVar("Player")

_SOLVING_OPTIONS = set(ModelOptions.model_fields)
_LINK_FIELDS = ("switch_rate", "durations_known")
_CLASS_FIELDS = ("probabilities", "actual_probabilities", "arrival_rate", "service_rate", "price")


class _Trained(NamedTuple, Generic[Player]):
    model: Model
    file: AdmissionFile
    """The scenario that it was trained on."""
    player: Player


class _Fit(NamedTuple, Generic[Player]):
    trained: _Trained[Player]
    differences: list[str]
    """Between the scenario at hand and the one in training."""


class _Learned(CompiledPolicy[_Fit[Player]]):
    family = "learned"
    knows = ("durations",)
    options: ModelOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._given = None if self.options.model is None else self._load(Path(self.options.model))

    @abstractmethod
    def _player(self, weights: Arrays, trained_on: Scenario) -> Player: ...

    def _load(self, folder: Path) -> _Trained[Player]:
        model = models.load(folder, self.name)
        with blaming(folder):
            file = validate(AdmissionFile, model.record.job.problem)
            return _Trained(model, file, self._player(model.weights, Scenario(file)))

    @functools.cached_property
    def _models(self) -> list[_Trained[Player]]:
        if self._given:
            return [self._given]
        return [self._load(folder) for folder in sorted((models.SHIPPED / self.name).glob("*/"))]

    def declines(self, problem: Problem) -> str | None:
        if not isinstance(problem, AdmissionProblem):
            return super().declines(problem)
        if self._given is None and (ignored := self.options.model_fields_set - _SOLVING_OPTIONS):
            return models.training_only(ignored)
        wanted = _shape(problem.scenario.file)
        if any(_shape(trained.file) == wanted for trained in self._models):
            return None
        has = "no shipped model has"
        if self._given:
            has = f"the model in {self.options.model} has {_words(self._given.file)}, and not"
        return (
            f"{has} {_words(problem.scenario.file)}; train one with `python -m rl.train "
            f"{self.name} --problem PROBLEM --out FOLDER`, then use {self.name}:model=FOLDER"
        )

    def fit_key(self) -> Hashable:
        """The folder may hold other weights than when this process last read it."""
        return self._given and (self._given.model.folder, self._given.model.record.weights_sha256)

    def fit(self, scenario: Scenario) -> _Fit[Player]:
        fitting = [
            _Fit(trained, _differences(trained.file, scenario.file))
            for trained in self._models
            if _shape(trained.file) == _shape(scenario.file)
        ]
        return min(fitting, key=lambda fit: len(fit.differences))

    def describe(self, fitted: _Fit[Player]) -> dict[str, Any]:
        (model, file, _), differences = fitted
        return {
            "training_seconds": model.record.training_seconds,
            "model": {
                "folder": str(model.folder),
                "command": model.record.command,
                "seed": model.record.job.seed,
                "scenario": file.name,
                "weights_sha256": model.record.weights_sha256,
            },
            "model_differences": differences,
        } | ({} if file.durations_known else {"knew": []})


class Ppo(_Learned[actor.Actor]):
    """Our PPO: it reads an order-free profile of the time ahead, and the recent traffic."""

    name = "ppo"
    options: PpoSettings = PpoSettings()

    def _player(self, weights: Arrays, trained_on: Scenario) -> actor.Actor:
        return actor.build(weights, len(trained_on.classes), trained_on.durations_known)

    def play(self, state: Simulation, fitted: _Fit[actor.Actor], rng: np.random.Generator) -> None:
        actor.play(fitted.trained.player, state)

    def train(self, problem: AdmissionProblem, training: Training) -> Arrays:
        from rl.admission.ppo import PpoLearner

        return training.run(PpoLearner(problem, self.options, training.seed))


class PpoPaper(_Learned[paper_actor.Actor]):
    """The PPO of Wu et al."""

    name = "ppo-paper"
    options: PaperSettings = PaperSettings()

    def _player(self, weights: Arrays, trained_on: Scenario) -> paper_actor.Actor:
        return paper_actor.build(weights, trained_on.elastic, trained_on.durations_known)

    def play(
        self, state: Simulation, fitted: _Fit[paper_actor.Actor], rng: np.random.Generator
    ) -> None:
        paper_actor.play(fitted.trained.player, state)

    def train(self, problem: AdmissionProblem, training: Training) -> Arrays:
        from rl.admission.ppo_paper import PaperLearner

        return training.run(PaperLearner(problem, self.options, training.seed))


def _shape(file: AdmissionFile) -> tuple[float, list[list[float]]]:
    """A model fits the scenarios that have the same shape as its own."""
    return file.capacity, [slice_class.levels for slice_class in file.classes]


def _words(file: AdmissionFile) -> str:
    capacity, levels = _shape(file)
    listed = " ".join("[" + ", ".join(f"{level:.12g}" for level in own) + "]" for own in levels)
    return f"capacity {capacity:.12g} and levels {listed}"


def _differences(trained: AdmissionFile, given: AdmissionFile) -> list[str]:
    pairs = [(field, getattr(trained, field), getattr(given, field)) for field in _LINK_FIELDS]
    pairs += [
        (f"{now.name}: {field}", getattr(then, field), getattr(now, field))
        for then, now in zip(trained.classes, given.classes, strict=True)
        for field in _CLASS_FIELDS
    ]
    found = [
        f"{what} is {json.dumps(now)}, and was {json.dumps(then)} in training"
        for what, then, now in pairs
        if then != now
    ]
    if _training_traces(trained) != _training_traces(given):
        found.append("it was not trained on this problem's training traces")
    return found


def _training_traces(file: AdmissionFile) -> list[str]:
    return file.traces.train if file.traces else []
