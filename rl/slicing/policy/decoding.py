"""From one pass of the network to leader decisions: the best one, or samples."""

import numpy as np
from scipy.special import expit

from bilevel.slicing import Cell
from bilevel.slicing.repair import affordable_subchannels, repair_leader
from bilevel.variables import Floats
from rl.models import Arrays
from rl.slicing.policy import features, knapsack, matching, network
from rl.slicing.policy.features import LEVELS
from solvers.rules.slicing import subchannel_counts

_MOST_COUNT_STEPS = 64
_POWER_STEPS = 96
SPREAD = 1.5
NOISE = 0.01
KEEN = 0.5


class Decoder:
    """The network's forecast for one cell, on a grid of counts and of power above the floor."""

    def __init__(self, weights: Arrays, cell: Cell) -> None:
        self._cell = cell
        self._members = np.diff(cell.first_user)
        self._subchannels = subchannels = affordable_subchannels(cell)
        steps = min(subchannels, _MOST_COUNT_STEPS)
        counts = np.linspace(0, subchannels, steps + 1).round().astype(np.int64)
        spare_w = max(cell.total_power_w - subchannels * cell.min_power_w, 0.0)
        usable_w = min(spare_w, subchannels * cell.max_power_w * LEVELS[-1])
        self._extra_w = np.linspace(0, usable_w, _POWER_STEPS + 1)

        inputs = features.read(cell, np.tile(counts, (len(cell.price), 1)))
        forecast = network.forecast(weights, cell, inputs)
        level = self._extra_w / (np.maximum(counts, 1)[:, None] * cell.max_power_w)
        self._place = np.interp(level, LEVELS, np.arange(len(LEVELS)))
        self._share, self._favour = forecast.share, forecast.favour
        self._cover_logit = self._on_grid(forecast.cover_logit)
        rate_mbps = np.add.reduceat(forecast.rate_mbps, cell.first_user[:-1])
        self._income = cell.price[:, None, None] * self._on_grid(rate_mbps)

    def _on_grid(self, by_level: Floats) -> Floats:
        below = np.minimum(self._place.astype(np.int64), len(LEVELS) - 2)
        index = below + len(LEVELS) * np.arange(len(below))[:, None]
        flat = by_level.reshape(len(by_level), -1)
        low, high = flat.take(index, axis=1), flat.take(index + 1, axis=1)
        return low + (self._place - below).astype(np.float32) * (high - low)

    def best(self) -> Floats:
        """The leader row with the highest expected value."""
        values = self._values(expit(self._cover_logit))
        return self._rows(values, np.zeros((1, *values.shape[:2])), 0.0)[0]

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Leader rows that are good if the cliffs lie where one draw from the forecast has them."""
        users, counts, _ = self._cover_logit.shape
        luck = SPREAD * rng.logistic(size=(len(self._members), counts, 1)).repeat(
            self._members, axis=0
        )
        values = self._values(self._cover_logit > luck.astype(np.float32))
        noise = NOISE * values.max() * rng.gumbel(size=(size, *values.shape[:2]))
        return self._rows(values, noise, rng.normal(0.0, KEEN, (size, users)))

    def _values(self, covered: Floats) -> Floats:
        users = np.array([p.sum(axis=0) for p in np.split(covered, self._cell.first_user[1:-1])])
        values = self._income + self._cell.coverage_weight * users
        values[:, 0] = 0.0
        return values

    def _rows(self, values: Floats, noise: Floats, whim: Floats | float) -> Floats:
        cell, members = self._cell, self._members
        count_steps, power_steps = knapsack.choose(values, noise)
        counts = count_steps
        if self._subchannels > _MOST_COUNT_STEPS:
            counts = np.array([subchannel_counts(cell, steps) for steps in count_steps])
        level = self._place[count_steps, power_steps].round().astype(np.int64)
        users = np.arange(len(self._share))
        option = users, count_steps.repeat(members, 1), level.repeat(members, 1)
        shares, favours = self._share[option].astype(float, "C"), self._favour[option] + whim
        owners = matching.match(cell, counts, shares, favours)
        rows = np.hstack([owners, counts * cell.min_power_w + self._extra_w[power_steps]])
        repair_leader(cell, rows)
        return rows
