"""Annealing whole decisions on the exact follower, and keeping the best one seen.

Good decisions put every slice at the edge of a cliff, where the least change loses a covered user.
So a chain may overspend the total power, for a fine that rises as it cools.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bilevel.variables import UNASSIGNED, Floats, Integers
from solvers.search.slicing import moves
from solvers.search.slicing.market import Market
from solvers.search.slicing.moves import Chains
from solvers.search.slicing.samples import Samples

_COOLING = 0.15
_FIRST_FINE, _FINE_GROWTH = 0.12, 8.0
"""For a watt, in units of the best value over the total power."""


class Annealer:
    def __init__(self, market: Market, start: Floats) -> None:
        self._market, self._problem, self._run = market, market.problem, market.run
        self.value = -np.inf
        self.best = self.assess(start[np.newaxis])
        """One chain: the best feasible decision, which has been reported."""

    @property
    def fine_per_w(self) -> float:
        return _FIRST_FINE * max(self.value, 0.0) / self._market.cell.total_power_w

    def assess(self, rows: Floats) -> Chains:
        slices, subchannels = self._problem.slice_count, self._problem.subchannel_count
        alone = rows.repeat(slices, axis=0)
        owners = alone[:, :subchannels]
        owners[owners != np.tile(np.arange(slices), len(rows))[:, np.newaxis]] = UNASSIGNED
        earned, users = self._market.earn(alone)
        users = users.reshape(len(rows), slices, subchannels).max(axis=1)
        chains = Chains(rows, earned.reshape(len(rows), slices), users)
        self._note(chains)
        return chains

    def _note(self, chains: Chains) -> None:
        value, top = moves.best_feasible(self._market.cell, chains)
        if value > self.value:
            self.value, self.best = value, picked(chains, np.array([top]))
            self._run.report(self._problem.solution(chains.rows[top]))

    def assess_repaired(self, chains: Chains) -> None:
        """Offer what overspending chains earn when their budgets are cut to fit."""
        rows = chains.rows.copy()
        self._problem.repair_leader(rows)
        if (changed := (rows != chains.rows).any(axis=1)).any():
            self.assess(rows[changed])

    def rematched(self, chains: Chains) -> Chains:
        """Give the users of each response the sub-channels that earn most, where that pays."""
        rows = chains.rows.copy()
        for row, users in zip(rows, chains.users, strict=True):
            if self._run.remaining:
                takers = users[users >= 0]
                seats, taken = linear_sum_assignment(self._market.edge[takers], maximize=True)
                row[: len(users)] = UNASSIGNED
                row[taken] = self._problem.slice_of_user[takers[seats]]
        both = joined(chains, self.assess(rows))
        better = both.earned.sum(axis=1).reshape(2, -1).argmax(axis=0)
        return picked(both, better * len(rows) + np.arange(len(rows)))

    def anneal(self, chains: Chains, steps: int, heat: float) -> None:
        """Change `chains` in place, from the temperature `heat` down."""
        market, rng, count = self._market, self._market.rng, len(chains.rows)
        trials, parties = chains.rows.copy(), np.empty((count, 2), np.int64)
        alone = trials.repeat(2, axis=0)
        for progress in np.linspace(0, 1, steps).tolist():
            if not self._run.remaining:
                return
            least_gains = rng.standard_exponential(count) * (-heat * _COOLING**progress)
            draws = rng.random((count, moves.DRAWS))
            state = chains, least_gains, trials, parties
            moves.propose(market.cell, market.income, *state, draws, alone)
            fine_per_w = self.fine_per_w * _FINE_GROWTH**progress
            moves.settle(market.cell, fine_per_w, *state, *market.earn(alone))
            self._note(chains)

    def better_half(self, chains: Chains) -> Chains:
        budgets_w = chains.rows[:, self._problem.subchannel_count :].sum(axis=1)
        over_w = np.maximum(budgets_w - self._market.cell.total_power_w, 0)
        values = chains.earned.sum(axis=1) - self.fine_per_w * _FINE_GROWTH * over_w
        return picked(chains, np.argsort(-values, kind="stable")[: (len(values) + 1) // 2])

    def samples(self, chains: Chains) -> Samples:
        subchannels, slices = self._problem.subchannel_count, self._problem.slice_count
        owner = np.tile(np.arange(slices), len(chains.rows))
        held = chains.rows[:, :subchannels].repeat(slices, axis=0) == owner[:, np.newaxis]
        return Samples(owner, held, chains.rows[:, subchannels:].ravel(), chains.earned.ravel())


def joined(*parts: Chains) -> Chains:
    return Chains(*map(np.concatenate, zip(*parts, strict=True)))


def picked(chains: Chains, places: Integers) -> Chains:
    return Chains._make(column[places] for column in chains)
