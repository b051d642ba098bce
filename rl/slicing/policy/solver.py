"""`policy` as a solver: one pass of the network, then samples that the exact follower checks."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.problem import sign
from bilevel.slicing import SlicingProblem
from bilevel.slicing.repair import affordable_subchannels
from bilevel.variables import Floats
from rl import models
from rl.models import Arrays, Model, array
from rl.slicing import instances
from rl.slicing.policy import features, network, objective, variety
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.settings import Settings, SolvingOptions
from rl.training import Training
from solvers import Run, Solver
from solvers.rehearsal import rehearse

SHIPPED = models.SHIPPED / "policy" / "paper"

_SAMPLES_A_DRAW = 16
_MOST_BARREN_DRAWS = 50
"""After so many draws in a row with nothing new, a small problem has been sampled out."""
_GAINS_A_CHECK = 1500
"""Small cells are checked in batches, which saves calls. Large ones would overrun the budget."""
_LARGEST_WEIGHT = 100.0
"""Far above what training gives, and too small to overflow the network."""


class Policy(Solver):
    """One network for any number of slices, users and sub-channels."""

    name = "policy"
    family = "learned"
    accepts = (SlicingProblem,)
    options: Settings = Settings()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        single_pass = self.options.samples == 0
        self.follower_use = "exact in training" if single_pass else "exact in solving"
        if self.options.model is not None:
            self._model = _load(Path(self.options.model))

    @functools.cached_property
    def _model(self) -> Model:
        return _load(SHIPPED)

    def declines(self, problem: Problem) -> str | None:
        if ignored := self.options.model_fields_set - set(SolvingOptions.model_fields):
            return models.training_only(ignored)
        if isinstance(problem, SlicingProblem):
            return objective.refusal(problem)
        return super().declines(problem)

    def prepare(self) -> None:
        stand_in = Policy(samples=0 if self.options.samples == 0 else 1)
        stand_in._model = self._model
        rehearse(stand_in)

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        weights = self._model.weights
        decoder = objective.decoder_for(weights, problem, run.evaluate)
        first = decoder.best()
        run.report(problem.solution(first))
        differences = variety.differences(weights["ranges"], problem.cell)
        differences += [] if problem.is_standard else [objective.CAVEAT]
        run.details.update(instances.describe(self._model, problem, differences))
        if (samples := self.options.samples) != 0:
            candidates = _distinct(first, decoder, run)
            _check(problem, run, itertools.islice(candidates, samples and samples + 1))

    def train(self, problem: SlicingProblem, training: Training) -> Arrays:
        if reason := objective.refusal(problem):
            raise InputError(reason)
        if not affordable_subchannels(problem.cell):
            raise InputError("total_power_w pays for no sub-channel, so there is nothing to learn")
        from rl.slicing.policy.learner import PolicyLearner

        return training.run(PolicyLearner(problem, self.options, training.seed))


def _distinct(first: Floats, decoder: Decoder, run: Run) -> Iterator[Floats]:
    """`first`, and then samples that have not come before."""
    yield first
    seen, barren_draws = {hash(first.tobytes())}, 0
    while barren_draws < _MOST_BARREN_DRAWS and run.remaining > 0:
        barren_draws += 1
        for row in decoder.sample(_SAMPLES_A_DRAW, run.rng):
            if (key := hash(row.tobytes())) not in seen:
                seen.add(key)
                barren_draws = 0
                yield row


def _check(problem: SlicingProblem, run: Run, candidates: Iterator[Floats]) -> None:
    """Report each candidate that the follower's answer shows to be the best so far."""
    size = max(_GAINS_A_CHECK // problem.cell.snr_per_w.size, 1)
    best = -math.inf
    while run.remaining > 0 and (batch := list(itertools.islice(candidates, size))):
        rows = np.array(batch)
        values = sign(problem.sense) * run.evaluate(rows, run.respond(rows)).value
        if values.max() > best:
            best = values.max()
            run.report(problem.solution(rows[values.argmax()]))


def _load(folder: Path) -> Model:
    model = models.load(folder, Policy.name)
    with blaming(folder):
        array(model.weights, "ranges", len(variety.TRAITS), 2)
        width = array(model.weights, "in", features.SIZE, None).shape[1]
        for key, shape in network.shapes(width).items():
            matrix = array(model.weights, key, *shape)
            if matrix.dtype != np.float32 or np.abs(matrix).max() > _LARGEST_WEIGHT:
                raise InputError(f"damaged: expected {key} as float32 within ±{_LARGEST_WEIGHT:g}")
    return model
