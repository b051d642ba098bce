"""From one pass of the network to leader decisions: the best one, or samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bilevel.slicing import Cell
from bilevel.slicing.repair import affordable_subchannels, repair_leader
from bilevel.variables import Floats, Integers
from rl.models import Arrays
from rl.slicing.policy import features, knapsack, matching, network
from rl.slicing.policy.features import LEVELS, Singles, by_slice
from solvers.rules.slicing import subchannel_counts

_MOST_COUNT_STEPS = 64
_MOST_NETWORK_ROWS = 80_000
"""A row is a user at a count. Cells of thousands of users get fewer counts, which bounds memory."""
_POWER_STEPS = 96

_CLIFF_SPREAD = 1.5
"""At 1, samples would cover users as often as forecast. More finds more narrow windows."""
_COUNT_NOISE = 0.01
"""As a share of the most that one slice can earn."""
_FAVOUR_SPREAD = 0.5
_BOLD_USERS = 9
"""Larger cells are sampled with less noise, or every sample would lose a bet somewhere."""


class Plans(NamedTuple):
    """How much each slice gets, by decision and slice, before any sub-channel is named."""

    count_step: Integers
    level: Integers
    """The one of LEVELS that is nearest to the budget."""
    budget_w: Floats


class Decoder:
    """The network's forecast for one cell, on a grid of counts and of power above the floor."""

    def __init__(self, weights: Arrays, cell: Cell) -> None:
        self.cell = cell
        self.members = np.diff(cell.first_user)
        subchannels = affordable_subchannels(cell)
        steps = min(subchannels, _MOST_COUNT_STEPS, _MOST_NETWORK_ROWS // len(cell.snr_per_w))
        self.counts = np.linspace(0, subchannels, steps + 1).round().astype(np.int64)
        spare_w = max(cell.total_power_w - subchannels * cell.min_power_w, 0.0)
        usable_w = min(spare_w, subchannels * cell.max_power_w * LEVELS[-1])
        self.extra_w = np.linspace(0, usable_w, _POWER_STEPS + 1)

        self.inputs = features.read(cell, self.counts)
        self.forecast = network.forecast(weights, cell, self.inputs)
        level = self.extra_w / (np.maximum(self.counts, 1)[:, None] * cell.max_power_w)
        self._place = np.interp(level, LEVELS, np.arange(len(LEVELS)))
        self._cover_logit = self._on_grid(self.forecast.cover_logit)
        rate_mbps = by_slice(np.add, self.forecast.rate_mbps, cell.first_user)
        self.income = cell.price[:, None, None] * self._on_grid(rate_mbps)
        """All that the leader earns but for coverage, by slice, count step and power step."""

    def _on_grid(self, by_level: Singles) -> Singles:
        below = np.minimum(self._place.astype(np.int64), len(LEVELS) - 2)
        index = below + len(LEVELS) * np.arange(len(below))[:, None]
        flat = by_level.reshape(len(by_level), -1)
        low, high = flat.take(index, axis=1), flat.take(index + 1, axis=1)
        return low + (self._place - below).astype(np.float32) * (high - low)

    def best(self) -> Floats:
        """The leader row with the highest expected value."""
        values = self._values(expit(self._cover_logit))
        noise = np.zeros((1, *values.shape[:2]))
        return self.rows(self.plans(*knapsack.choose(values, noise)), 0.0)[0]

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Leader rows that are worth a check by the follower."""
        users = len(self._cover_logit)
        boldness = min(_BOLD_USERS / users, 1.0) ** 0.5
        whims = rng.normal(0.0, boldness * _FAVOUR_SPREAD, (size, users))
        return self.rows(self.sample_plans(size, rng, boldness), whims)

    def sample_plans(self, size: int, rng: np.random.Generator, boldness: float = 1.0) -> Plans:
        """Plans that are good if the followers drop users where one draw from the forecast says."""
        luck = boldness * _CLIFF_SPREAD * rng.logistic(size=(*self.income.shape[:2], 1))
        values = self._values(self._cover_logit > luck.astype(np.float32).repeat(self.members, 0))
        noise = rng.gumbel(size=(size, *values.shape[:2])) * (_COUNT_NOISE * np.ptp(values))
        return self.plans(*knapsack.choose(values, boldness * noise))

    def _values(self, covered: NDArray[np.float32 | np.bool_]) -> Floats:
        covered_users = by_slice(np.add, covered.astype(np.float32), self.cell.first_user)
        values = self.income + self.cell.coverage_weight * covered_users
        values[:, 0] = 0.0
        return values

    def plans(self, count_step: Integers, power_step: Integers) -> Plans:
        level = self._place[count_step, power_step].round().astype(np.int64)
        floor_w = self.whole_counts(count_step) * self.cell.min_power_w
        return Plans(count_step, level, floor_w + self.extra_w[power_step])

    def whole_counts(self, count_step: Integers) -> Integers:
        steps = len(self.counts) - 1
        if steps == self.counts[-1]:
            return count_step
        with_unused = np.column_stack([count_step, steps - count_step.sum(axis=1)]).astype(float)
        return np.array([subchannel_counts(self.cell, each)[:-1] for each in with_unused])

    def at(self, plans: Plans, by_level: Singles) -> Singles:
        """The entries of an array by user, count step and level: by decision and user."""
        step, level = (each.repeat(self.members, axis=1) for each in plans[:2])
        return by_level[np.arange(len(by_level)), step, level]

    def shares(self, plans: Plans) -> Floats:
        return self.at(plans, self.forecast.share).astype(float, "C")

    def rows(self, plans: Plans, whims: Floats | float) -> Floats:
        """Feasible leader rows. `whims` are added to the favours, by decision and user."""
        favours = self.at(plans, self.forecast.favour).astype(float) + whims
        counts = self.whole_counts(plans.count_step)
        owners = matching.match(self.cell, counts, self.shares(plans), favours)
        rows = np.hstack([owners, plans.budget_w])
        repair_leader(self.cell, rows)
        return rows
