"""A training's CPU time, and fitting its schedule into a limit on that."""

import os
import time
from dataclasses import dataclass

from numba.core import event


class _Compiling(event.Listener):
    """Adds up the CPU time in which Numba compiles or loads kernels."""

    depth, seconds = 0, 0.0

    def on_start(self, _: event.Event) -> None:
        self.seconds -= 0 if self.depth else _all_cpu_seconds()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        self.seconds += 0 if self.depth else _all_cpu_seconds()


event.register("numba:compiler_lock", _compiling := _Compiling())


def cpu_seconds() -> float:
    """A cost that neither a busy machine nor an empty cache of kernels inflates."""
    return _all_cpu_seconds() - _compiling.seconds


def _all_cpu_seconds() -> float:
    """Of all threads and finished children."""
    return time.process_time() + sum(os.times()[2:4])


@dataclass
class Pace:
    """How many iterations end at a deadline. Times are those of `Training.seconds`."""

    deadline_s: float
    iterations: int
    iterating_s: float = 0.0
    """Without the first iteration, which may hold a warm-up."""
    validation_s: float = 0.0
    """What the latest validation took."""

    def plan(self, done: int, took_s: float, now_s: float, validation_interval: int) -> int:
        """Call it after each iteration and before its validation. Gives the schedule's length."""
        spare_s = self.deadline_s - now_s - self.validation_s
        self.iterating_s += took_s if done > 1 else 0.0
        if spare_s <= 0:
            self.iterations = done
        elif self.iterating_s > 0:
            each_s = self.iterating_s / (done - 1) + self.validation_s / validation_interval
            self.iterations = done + round(spare_s / each_s)
        else:
            self.iterations = max(self.iterations, done + 1)
        return self.iterations
