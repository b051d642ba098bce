"""`policy` as a solver: one pass of the network, then samples that the exact follower checks."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl import models
from rl.admission.layers import array
from rl.models import Arrays, Model
from rl.slicing import instances
from rl.slicing.policy import features, network, variety
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.settings import Settings, SolvingOptions
from rl.training import Training
from solvers import Run, Solver
from solvers.rehearsal import rehearse

_SHIPPED = models.SHIPPED / "policy" / "paper"
_SAMPLES_A_DRAW = 16
_MOST_BARREN_DRAWS = 50
"""After so many draws in a row with nothing new, a small problem has been sampled out."""


class Policy(Solver):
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
        return _load(_SHIPPED)

    def declines(self, problem: Problem) -> str | None:
        if ignored := self.options.model_fields_set - set(SolvingOptions.model_fields):
            return f"{', '.join(sorted(ignored))}: for rl.train only; train, then give model=FOLDER"
        return super().declines(problem)

    def prepare(self) -> None:
        stand_in = Policy(samples=0 if self.options.samples == 0 else 1)
        stand_in._model = self._model
        rehearse(stand_in)

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        decoder = Decoder(self._model.weights, problem.cell)
        first = decoder.best()
        run.report(problem.solution(first))
        differences = variety.differences(self._model.weights["ranges"], problem.cell)
        run.details.update(instances.describe(self._model, problem, differences))
        if self.options.samples != 0:
            self._improve(problem, run, decoder, first)

    def _improve(self, problem: SlicingProblem, run: Run, decoder: Decoder, first: Floats) -> None:
        checks_left = 1 + (self.options.samples or math.inf)
        best_value, barren_draws = -math.inf, 0
        seen: set[int] = set()
        rows = first[np.newaxis]
        while run.remaining > 0 and checks_left and barren_draws < _MOST_BARREN_DRAWS:
            barren_draws += 1
            for row in rows:
                if (key := hash(row.tobytes())) in seen or not (run.remaining and checks_left):
                    continue
                seen.add(key)
                checks_left, barren_draws = checks_left - 1, 0
                value = run.evaluate(row, run.respond(row)).value
                if value > best_value:
                    best_value = value
                    run.report(problem.solution(row))
            rows = decoder.sample(_SAMPLES_A_DRAW, run.rng)

    def train(self, problem: SlicingProblem, training: Training) -> Arrays:
        from rl.slicing.policy.learner import PolicyLearner

        return training.run(PolicyLearner(problem, self.options, training.seed))


def _load(folder: Path) -> Model:
    model = models.load(folder)
    with blaming(folder):
        if (solver := model.record.job.solver) != Policy.name:
            raise InputError(f"expected a model of {Policy.name}, got one of {solver}")
        width = array(model.weights, "in", features.SIZE, None).shape[1]
        for key, shape in (network.shapes(width) | {"ranges": (len(variety.TRAITS), 2)}).items():
            array(model.weights, key, *shape)
    return model
