"""What no allocation of a cell can exceed, and the closed-form bound that follows."""

import math

import numpy as np

from bilevel.slicing import SlicingProblem
from bilevel.slicing.formulas import TOLERANCE, subchannel_rates_mbps

_LENIENT = 1 + 4 * TOLERANCE
"""Covers the referee's tolerances on the total, a slice's budget and a sub-channel, compounded."""
_PRICE_STEPS = 16


class Limits:
    """All arrays are per user. The limits hold for everything that the referee accepts."""

    def __init__(self, problem: SlicingProblem) -> None:
        cell = problem.cell
        least_w = cell.min_power_w / _LENIENT
        self.cell = cell._replace(
            total_power_w=cell.total_power_w * _LENIENT,
            min_power_w=least_w,
            max_power_w=max(min(cell.max_power_w, cell.total_power_w) * _LENIENT, least_w),
        )
        self.price = cell.price[problem.slice_of_user]
        self.needed_mbps = cell.min_rate_mbps[problem.slice_of_user] / _LENIENT
        self.top_rate_mbps = subchannel_rates_mbps(self.cell, self.cell.max_power_w)
        """On each sub-channel, at the highest power."""
        self.usable = int(min(self.cell.total_power_w / least_w, problem.subchannel_count))
        """How many sub-channels the power can pay for."""
        best_first = np.sort(self.top_rate_mbps, axis=1)[:, ::-1][:, : self.usable]
        self.fewest = 1 + (best_first.cumsum(axis=1) < self.needed_mbps[:, np.newaxis]).sum(axis=1)
        """The fewest sub-channels that could cover a user; above `usable` if none could."""
        self.coverable = self.fewest <= self.usable

    def bound(self) -> float:
        """Every sub-channel at the highest power, and a Lagrangian price on the cover cuts.

        Any subsidy ≥ 0 per user and sub-channel gives a bound, if the user's coverage reward falls
        by that subsidy times its fewest sub-channels. We try those that lift users to one income.
        """
        weight, income = self.cell.coverage_weight, self.price[:, np.newaxis] * self.top_rate_mbps
        best_income, most_subsidy = income.max(axis=1), self.coverable * weight / self.fewest
        tightest = math.inf
        for common in np.linspace(0, best_income.max(), _PRICE_STEPS):
            subsidy = np.clip(common - best_income, 0, most_subsidy)
            earned = np.sort((income + subsidy[:, np.newaxis]).max(axis=0))[::-1][: self.usable]
            tightest = min(tightest, earned.sum() + (most_subsidy - subsidy) @ self.fewest)
        return float(tightest) * _LENIENT  # Where it is tight, rounding could put it too low.
