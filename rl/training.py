"""The loop that every learner shares: progress, validation, curves, and resuming after a kill."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bilevel.errors import InputError
from bilevel.files import check_format
from rl import models, progress
from rl.clock import Pace, cpu_seconds
from rl.history import Curves, History
from rl.models import Arrays, Record

CHECKPOINT_FILE = "checkpoint.safetensors"
VALIDATION = "validation value"
"""The name of the curve that picks the model."""

_SECONDS_BETWEEN_CHECKPOINTS = 2.0
_USUAL_CHECKPOINT_BYTES = 5e6
"""Larger checkpoints are rarer in proportion, so that writing them costs no more."""
_STAGE_SHARE = 1 / 3
"""Of the time that is left. DCTD3's own schedule takes about this much of MATD3's whole."""


class FolderError(InputError):
    """The fault lies with a training's folder, and not with its solver or problem."""


class Learner(ABC):
    """An algorithm in the middle of training."""

    iterations: int
    """A time limit changes this between iterations, so anneal on it in `iterate`."""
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


class Stack(ABC):
    """A Learner for several seeds at once. A member is a seed's place in `Training.seeds`."""

    iterations: int
    validation_interval: int = 1

    @abstractmethod
    def iterate(
        self, iteration: int, rngs: Sequence[np.random.Generator]
    ) -> list[dict[str, float]]: ...

    @abstractmethod
    def validate(self, member: int) -> dict[str, float]:
        """Figures for the curves, with VALIDATION among them."""

    @abstractmethod
    def weights(self, member: int) -> Arrays: ...

    @abstractmethod
    def state(self) -> Arrays: ...

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...

    def resize(self, iterations: int) -> None:
        """Make the schedule this long, with as much work in each iteration as before."""
        self.iterations = iterations


class _StackOfOne(Stack):
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.iterations, self.validation_interval = learner.iterations, learner.validation_interval

    def iterate(
        self, iteration: int, rngs: Sequence[np.random.Generator]
    ) -> list[dict[str, float]]:
        return [self._learner.iterate(iteration, *rngs)]

    def validate(self, member: int) -> dict[str, float]:
        return {VALIDATION: self._learner.validate()}

    def weights(self, member: int) -> Arrays:
        return self._learner.weights()

    def state(self) -> Arrays:
        return self._learner.state()

    def restore(self, state: Arrays) -> None:
        self._learner.restore(state)

    def resize(self, iterations: int) -> None:
        self.iterations = self._learner.iterations = iterations


class Training:
    """What `rl.train` hands to a solver's `train` or `train_seeds`, beside the problem."""

    def __init__(
        self, folder: Path, seed: int, *more_seeds: int, limit_s: float | None = None
    ) -> None:
        self.folder = folder
        """The first seed's folder, which exists."""
        self.seed, self.seeds = seed, [seed, *more_seeds]
        self.histories = [History(seed) for seed in self.seeds]
        self._earlier_curves: list[Curves] = [{} for _ in self.seeds]
        self._inherited_seconds, self._resumed_seconds = 0.0, 0.0
        self._limit_s = math.inf if limit_s is None else limit_s
        self._pace: Pace | None = None
        self._started_at = cpu_seconds()

    @property
    def seconds(self) -> float:
        """The CPU time spent so far on all seeds, in earlier runs of the same command too."""
        return self._resumed_seconds + cpu_seconds() - self._started_at

    @property
    def remaining(self) -> float:
        """The CPU seconds left for all seeds together. Infinite without a limit."""
        return max((self._limit_s - self._inherited_seconds) * len(self.seeds) - self.seconds, 0.0)

    def run(self, learner: Learner) -> Arrays:
        """Train to the end from the last checkpoint, and give the weights that validated best."""
        return self.run_stack(_StackOfOne(learner))[0]

    def run_stack(self, stack: Stack, stage: str = "") -> list[Arrays]:
        """The same for each seed. A named `stage` trains a part that the model itself needs."""
        path = self.folder / (f"{stage}-{CHECKPOINT_FILE}" if stage else CHECKPOINT_FILE)
        self.histories = [History(seed) for seed in self.seeds]
        if math.isfinite(self._limit_s):
            allowed_s = self.remaining * (_STAGE_SHARE if stage else 1.0)
            self._pace = Pace(self.seconds + allowed_s, stack.iterations)
        best = self._resume(stack, path) if path.exists() else [{} for _ in self.seeds]
        done, save_at_s = self.histories[0].iterations_done, self.seconds
        save_at_s += _SECONDS_BETWEEN_CHECKPOINTS
        with progress.shown(f"Training {stage}".strip(), done, stack.iterations) as advance:
            while done < stack.iterations:
                self._iterate(stack, done := done + 1, best)
                advance([history.chosen_value for history in self.histories], stack.iterations)
                if self.seconds >= save_at_s or (stage and done == stack.iterations):
                    rarity = max(self._save(stack, best, path) / _USUAL_CHECKPOINT_BYTES, 1.0)
                    save_at_s = self.seconds + _SECONDS_BETWEEN_CHECKPOINTS * rarity
        if stage:
            self._keep_curves(stage, [history.curves for history in self.histories])
        return best

    def build_on(self, record: Record) -> None:
        """Count the time and the curves of a finished model that every seed here uses."""
        self._inherited_seconds += record.training_seconds
        self._keep_curves(record.job.solver, [record.curves] * len(self.seeds))

    def outcome(self, member: int) -> dict[str, Any]:
        """What one seed's record says of its training. Seeds share the time equally."""
        history = self.histories[member]
        return {
            "training_seconds": round(self._inherited_seconds + self.seconds / len(self.seeds), 2),
            "chosen_iteration": history.chosen_iteration,
            "curves": history.curves | self._earlier_curves[member],
        }

    def _keep_curves(self, stage: str, curves: list[Curves]) -> None:
        for kept, own in zip(self._earlier_curves, curves, strict=True):
            kept |= {f"{stage}: {name}": points for name, points in own.items()}

    def _iterate(self, stack: Stack, iteration: int, best: list[Arrays]) -> None:
        rngs = [np.random.default_rng([seed, iteration]) for seed in self.seeds]
        pace, interval, started_s = self._pace, stack.validation_interval, self.seconds
        figures = stack.iterate(iteration, rngs)
        iterated_s = self.seconds
        if pace:
            stack.resize(pace.plan(iteration, iterated_s - started_s, iterated_s, interval))
        # Under a limit the first is validated too, to learn how much time the last one needs.
        if iteration % interval == 0 or iteration == stack.iterations or (pace and iteration == 1):
            for member, history in enumerate(self.histories):
                figures[member] |= stack.validate(member)
                if (value := figures[member][VALIDATION]) >= history.chosen_value:
                    history.chosen_iteration, history.chosen_value = iteration, value
                    best[member] = stack.weights(member)
            if pace:
                pace.validation_s = self.seconds - iterated_s
        for history, own in zip(self.histories, figures, strict=True):
            history.log(iteration, own)
            if pace:
                history.thin()

    def _save(self, stack: Stack, best: list[Arrays], path: Path) -> int:
        """Write a checkpoint, and give its size in bytes."""
        histories = [vars(history) for history in self.histories]
        note = {"format": models.FORMAT, "seconds": self.seconds, "histories": histories}
        note |= {"pace": vars(self._pace)} if self._pace else {}
        arrays = models.prefixed("learner", stack.state())
        arrays["history"] = np.frombuffer(json.dumps(note).encode(), np.uint8)
        for member, weights in enumerate(best):
            arrays |= models.prefixed(f"best{member}", weights)
        models.write_whole(path, content := models.encode(arrays))
        return len(content)

    def _resume(self, stack: Stack, path: Path) -> list[Arrays]:
        try:
            arrays = models.decode(models.read_bytes(path))
            note = json.loads(arrays["history"].tobytes())
            check_format(note, models.FORMAT)
            self.histories = [History(**each) for each in note["histories"]]
            if (seeds := [history.seed for history in self.histories]) != self.seeds:
                raise InputError(f"it trains the seeds {seeds} together, not {self.seeds}")
            self._resumed_seconds = max(self._resumed_seconds, note["seconds"])
            stack.restore(models.under("learner", arrays))
            if self._pace:
                self._pace = Pace(**note["pace"])
                stack.resize(self._pace.iterations)
        except (KeyError, ValueError, TypeError, RuntimeError) as error:
            unnamed = "" if isinstance(error, InputError) else "damaged, or from another release: "
            raise FolderError(f"{path} (delete it to start again): {unnamed}{error}") from None
        return [models.under(f"best{member}", arrays) for member in range(len(self.seeds))]
