"""The loop that every learner shares: progress, validation, curves, and resuming after a kill."""

import json
import math
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from bilevel.errors import InputError, blaming
from rl import models
from rl.models import Arrays

CHECKPOINT_FILE = "checkpoint.safetensors"
VALIDATION = "validation value"
"""The name of the curve that picks the model."""

_SECONDS_BETWEEN_CHECKPOINTS = 2.0


def _cpu_seconds() -> float:
    """Of all threads and finished children: a cost that a busy machine does not inflate."""
    return sum(os.times()[:4])


class Learner(ABC):
    """An algorithm in the middle of training."""

    iterations: int
    validation_interval: int = 1

    @abstractmethod
    def iterate(self, iteration: int, rng: np.random.Generator) -> dict[str, float]:
        """Learn a little, and give figures for the curves. Draw only from `rng`."""

    @abstractmethod
    def validate(self) -> float:
        """How good `weights` are on validation instances. More is better."""

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of what solving needs."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that `iterate` changes."""

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...


@dataclass
class History:
    iterations_done: int = 0
    seconds: float = 0.0
    chosen_iteration: int | None = None
    chosen_value: float = -math.inf
    curves: dict[str, list[list[float]]] = field(default_factory=dict)
    """For each figure, its [iteration, value] points."""


class Training:
    """What `rl.train` hands to a solver's `train`, beside the problem."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        """The model's folder, which exists."""
        self.seed = seed
        self.history = History()
        self._started_at = _cpu_seconds()

    @property
    def seconds(self) -> float:
        """The CPU time spent so far, in earlier runs of the same command too."""
        return _cpu_seconds() - self._started_at

    def run(self, learner: Learner) -> Arrays:
        """Train to the end from the last checkpoint, and give the weights that validated best."""
        best = self._resume(learner)
        history, saved_at_s = self.history, self.seconds
        columns = (
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[best]}"),
        )
        with Progress(*columns, console=Console(stderr=True)) as progress:
            done = history.iterations_done
            bar = progress.add_task("Training", total=learner.iterations, completed=done, best="")
            for iteration in range(done + 1, learner.iterations + 1):
                figures = learner.iterate(iteration, np.random.default_rng([self.seed, iteration]))
                if iteration % learner.validation_interval == 0 or iteration == learner.iterations:
                    figures[VALIDATION] = value = learner.validate()
                    if value >= history.chosen_value:
                        history.chosen_iteration, history.chosen_value = iteration, value
                        best = learner.weights()
                        progress.update(bar, best=f"best in validation {value:.6g}")
                self._log(iteration, figures)
                progress.advance(bar)
                if self.seconds - saved_at_s >= _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_checkpoint(learner, best)
                    saved_at_s = self.seconds
        return best

    def _log(self, iteration: int, figures: dict[str, float]) -> None:
        self.history.iterations_done = iteration
        for name, value in figures.items():
            if not math.isfinite(value):
                raise FloatingPointError(f"{name} is {value} in iteration {iteration}")
            self.history.curves.setdefault(name, []).append([iteration, float(f"{value:.6g}")])

    def _save_checkpoint(self, learner: Learner, best: Arrays) -> None:
        self.history.seconds = self.seconds
        history = np.frombuffer(json.dumps(vars(self.history)).encode(), np.uint8)
        arrays = models.prefixed("learner", learner.state()) | models.prefixed("best", best)
        models.write_whole(
            self.folder / CHECKPOINT_FILE, models.encode(arrays | {"history": history})
        )

    def _resume(self, learner: Learner) -> Arrays:
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            return {}
        with blaming(f"{path} (delete it to start again)"):
            arrays = models.decode(models.read_bytes(path))
            try:
                self.history = History(**json.loads(arrays["history"].tobytes()))
                learner.restore(models.under("learner", arrays))
            except (KeyError, ValueError, TypeError, RuntimeError) as error:
                raise InputError(f"damaged, or from another release: {error}") from None
        self._started_at -= self.history.seconds
        Console(stderr=True).print(f"Resuming after iteration {self.history.iterations_done}.")
        return models.under("best", arrays)
