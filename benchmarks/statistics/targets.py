"""How near each trial comes to the best value found on its instance, and how soon."""

import math

import numpy as np

from benchmarks.results.records import ROUNDING
from benchmarks.statistics.scores import Group, Standing
from bilevel.variables import Floats

TARGETS = (0.1, 0.03, 0.01, 1e-3, 1e-4)
"""Shortfalls to get within."""


class Shortfalls:
    """Relative to the larger of the two values in magnitude. No answer falls infinitely short."""

    def __init__(self, group: Group) -> None:
        self._sign = group.sign
        self._best = dict.fromkeys((instance.key for instance in group.instances), -math.inf)
        for trial, record in group.finished:
            if (value := record.verdict.value) is not None:
                key = trial.instance.key
                self._best[key] = max(self._best[key], group.sign * value)

    def over_time(self, standing: Standing) -> Floats:
        """Of the latest recommendation: a row for each trial, and a column for each checkpoint."""
        return self._of(standing, np.where(standing.answered, standing.scores, math.nan))

    def share_of_targets(self, standing: Standing) -> Floats:
        """At each checkpoint, over all pairs of a trial and a target."""
        return (self.over_time(standing)[..., np.newaxis] <= TARGETS).mean(axis=(0, 2))

    def expected_seconds(self, standing: Standing) -> tuple[Floats, Floats]:
        """For each target: the time of all trials over the number that met it, and that number.

        This is the mean time to the target if the solver is restarted after each miss.
        """
        # Each row has a trial's reports from the last back, after what a miss would cost.
        shape = len(standing.trials), 1 + max(len(each.incumbents) for each in standing.records)
        values, seconds = np.full(shape, math.nan), np.zeros(shape)
        for row, (trial, record) in enumerate(standing.trials):
            seconds[row, 0] = max(record.seconds, trial.budget_s * record.failed)
            for back, each in enumerate(reversed(record.incumbents), 1):
                values[row, back], seconds[row, back] = each.value, each.seconds
        met = self._of(standing, values[:, 1:])[..., np.newaxis] <= TARGETS
        kept = np.logical_and.accumulate(met, axis=1).sum(axis=1)
        counts, total_s = (kept > 0).sum(axis=0), np.take_along_axis(seconds, kept, 1).sum(axis=0)
        return np.where(counts > 0, total_s / np.maximum(counts, 1), math.inf), counts

    def _of(self, standing: Standing, values: Floats) -> Floats:
        best = np.array([[self._best[trial.instance.key]] for trial, _ in standing.trials])
        with np.errstate(invalid="ignore"):  # Nobody answered on some instance.
            scale = np.maximum(np.maximum(np.abs(values), np.abs(best)), ROUNDING)
            shortfalls = (best - self._sign * values) / scale
        return np.where(np.isnan(shortfalls), math.inf, shortfalls)
