"""What a solver has reported, kept in memory that survives the solver's process.

There is one slot for each checkpoint. A report overwrites the slot of the first checkpoint at or
after its time, so a million reports take no more room than one. Each slot has two halves, and the
switch between them is written last: a kill in the middle of a report leaves the one before whole.
"""

import bisect
import math
import mmap
from typing import NamedTuple

import numpy as np

_FIRST_CHECKPOINT_S = 1e-4
_CHECKPOINTS_PER_DECADE = 5
_LAST_CHECKPOINT_S = 1e7

SILENCE_LIMIT_S = 2.0
"""A solver with no budget is stopped when its journal's pulse stands still for this long."""


def checkpoints_s(budget_s: float) -> list[float]:
    """The times at which a solver's latest recommendation counts, ending with the budget."""
    times: list[float] = []
    while True:
        time_s = _FIRST_CHECKPOINT_S * 10 ** (len(times) / _CHECKPOINTS_PER_DECADE)
        if time_s >= min(budget_s, _LAST_CHECKPOINT_S) * (1 - 1e-9):
            return [*times, budget_s]
        times.append(time_s)


class Counts(NamedTuple):
    """What a solver has asked of the problem."""

    leader_evaluations: int
    follower_evaluations: int
    """Each is one follower's objective at one point."""
    responses: int
    """Leader decisions passed to `run.respond`."""


class Entry(NamedTuple):
    seconds: float
    packed: bytes
    counts: Counts


class Journal:
    """A process that forks after creating it reads whatever the child writes."""

    def __init__(self, budget_s: float, packed_size_bytes: int) -> None:
        self.checkpoints_s = checkpoints_s(budget_s)
        slots = len(self.checkpoints_s)
        layout = np.dtype(
            [
                ("counts", np.int64, len(Counts._fields)),
                ("pulse", np.int64, 1),
                ("bound", np.float64, (slots, 2)),
                ("half", np.int64, slots),  # 0 while the slot is empty, then 1 or 2.
                ("seconds", np.float64, (slots, 2)),
                ("counts_then", np.int64, (slots, 2, len(Counts._fields))),
                ("packed", np.uint8, (slots, 2, packed_size_bytes)),
            ],
            align=True,
        )
        self._memory = np.ndarray((), layout, mmap.mmap(-1, layout.itemsize))
        self._memory["bound"] = math.nan
        self.counters = self._memory["counts"].data
        """The running `Counts`, by position. A memoryview updates faster than an array."""
        self.pulse = self._memory["pulse"].data
        """`pulse[0]` keeps rising while an admission policy makes decisions."""

    def add_solution(self, seconds: float, packed: bytes) -> None:
        slot = bisect.bisect_left(self.checkpoints_s, seconds)
        if slot < len(self.checkpoints_s):
            half = self._memory["half"][slot] % 2
            self._memory["seconds"][slot, half] = seconds
            self._memory["counts_then"][slot, half] = self._memory["counts"]
            self._memory["packed"][slot, half] = np.frombuffer(packed, np.uint8)
            self._memory["half"][slot] = half + 1

    def add_bound(self, seconds: float, bound: float) -> None:
        slot = bisect.bisect_left(self.checkpoints_s, seconds)
        if slot < len(self.checkpoints_s):
            self._memory["bound"][slot] = seconds, bound

    def counts(self) -> Counts:
        return Counts(*self.counters)

    def solutions(self) -> list[Entry]:
        """The last report before each checkpoint, in time order."""
        return [
            Entry(
                float(self._memory["seconds"][slot, half - 1]),
                self._memory["packed"][slot, half - 1].tobytes(),
                Counts(*self._memory["counts_then"][slot, half - 1].tolist()),
            )
            for slot, half in enumerate(self._memory["half"])
            if half
        ]

    def bounds(self) -> list[tuple[float, float]]:
        """(seconds, bound) for the last bound before each checkpoint, in time order."""
        return [(time, bound) for time, bound in self._memory["bound"].tolist() if bound == bound]
