"""The search's rounds: probe the slices, join them into plans, and race annealing chains."""

import numpy as np

from bilevel.slicing import SlicingProblem
from bilevel.variables import UNASSIGNED, Floats
from solvers.rules.slicing import Demand, Equal, MaxRate
from solvers.run import Run
from solvers.search.slicing import moves
from solvers.search.slicing.market import Market, match
from solvers.search.slicing.moves import Chains, joined, picked
from solvers.search.slicing.probes import Probes, Samples

FIRST = 12
FINE = 0.12
RAMP = 8
COOL = 0.15
TRIES = 0.1
GROWTH = 1.7
MOST = 6000
HEAT = 0.015
PROBE = 1.0
RACE = 1.0
WIDTH = 0.4
LUCK = 0.1
PLANS = 0.4


class Rounds:
    """Each round works harder than the last, up to a limit. Better decisions are reported at once."""

    def __init__(self, problem: SlicingProblem, run: Run) -> None:
        self._problem, self._run = problem, run
        starts = [rule().decide(problem, run.rng) for rule in (MaxRate, Demand, Equal)]
        problem.repair_leader(rows := np.array(starts))
        run.report(problem.solution(rows[0]))
        self.market = Market(problem, run)
        self._probes = Probes(self.market)
        self._effort = float(FIRST)
        self.value = -np.inf
        self.best = picked(self._assess(rows[:1]), np.zeros(1, np.int64))
        self._unplayed = rows[1:]

    def learn(self, samples: list[Samples]) -> None:
        """Take in samples from elsewhere."""
        if samples:
            self._probes.add(*map(np.concatenate, zip(*samples, strict=True)))

    def adopt(self, plan: Samples) -> None:
        """Try a plan from elsewhere, and polish it."""
        chains = self._assess(self._probes.realise(plan, 1, 0.0)[np.newaxis])
        self._race(joined(chains, chains), FIRST * 10, HEAT * self._worth / 10)

    @property
    def _worth(self) -> float:
        """Of one sub-channel, roughly: the unit of all temperatures."""
        return max(self.value, 1e-300) / self.market.usable

    @property
    def _per_watt(self) -> float:
        return self.value / self.market.cell.total_power_w

    def play(self, effort: float | None = None) -> None:
        probes, slices, worth = self._probes, self._problem.slice_count, self._worth
        if effort is None:
            effort, self._effort = self._effort, min(self._effort * GROWTH, MOST)
        probes.reprice(self.best.users[0])
        waves = 1 + min(int(effort // 60), 7)
        for _ in range(waves):
            probes.explore(int(PROBE * effort * slices / waves), WIDTH * worth)
        plans = probes.plans(max(int(PLANS * effort**0.5), 1), LUCK * worth)
        tries = min(1 + int(effort * TRIES), 8)
        if not self._run.remaining:
            return
        starts = [probes.realise(plan, tries, FINE * self._per_watt)[np.newaxis] for plan in plans]
        chains = joined(self.best, *map(self._assess, starts))
        if len(self._unplayed):
            chains, self._unplayed = joined(chains, self._assess(self._unplayed)), chains.rows[:0]
        self._race(self._rematched(chains), int(RACE * effort * slices / 3), HEAT * worth)

    def _assess(self, rows: Floats) -> Chains:
        slices, subchannels = self._problem.slice_count, self._problem.subchannel_count
        alone = rows.repeat(slices, axis=0)
        owners = alone[:, :subchannels]
        owners[owners != np.tile(np.arange(slices), len(rows))[:, np.newaxis]] = UNASSIGNED
        earned, users = self.market.earn(alone)
        users = users.reshape(len(rows), slices, subchannels).max(axis=1)
        chains = Chains(rows, earned.reshape(len(rows), slices), users)
        self._note(chains)
        return chains

    def _note(self, chains: Chains) -> None:
        value, top = moves.best_feasible(self.market.cell, chains)
        if value > self.value:
            self.value, self.best = value, picked(chains, np.array([top]))
            self._run.report(self._problem.solution(chains.rows[top]))

    def _rematched(self, chains: Chains) -> Chains:
        """Give the users of each response the sub-channels that earn most, where that pays."""
        rows = chains.rows.copy()
        for row, users in zip(rows, chains.users, strict=True):
            users = match(self.market.income, users[users >= 0])
            row[: len(users)] = np.where(users < 0, UNASSIGNED, self._problem.slice_of_user[users])
        both = joined(chains, self._assess(rows))
        better = both.earned.sum(axis=1).reshape(2, -1).argmax(axis=0)
        return picked(both, better * len(rows) + np.arange(len(rows)))

    def _race(self, chains: Chains, moves_a_stage: int, heat: float) -> None:
        """Anneal all chains, then the better half for longer, and so on. The last stage is cold."""
        while self._run.remaining:
            count = len(chains.rows)
            self._anneal(chains, max(moves_a_stage // max(count, 2), 1), heat)
            self._learn_from(chains)
            if count <= 2:
                break
            budgets_w = chains.rows[:, self._problem.subchannel_count :].sum(axis=1)
            over_w = np.maximum(budgets_w - self.market.cell.total_power_w, 0)
            values = chains.earned.sum(axis=1) - FINE * RAMP * self._per_watt * over_w
            chains = picked(chains, np.argsort(-values, kind="stable")[: (count + 1) // 2])
        over = chains.rows.copy()
        self._problem.repair_leader(over)
        self._assess(over)
        self._anneal(joined(self.best, self.best), max(moves_a_stage // 6, 1), heat / 30)

    def _anneal(self, chains: Chains, steps: int, heat: float) -> None:
        market, rng, count = self.market, self._run.rng, len(chains.rows)
        trials, parties = chains.rows.copy(), np.empty((count, 2), np.int64)
        alone = trials.repeat(2, axis=0)
        for progress in np.linspace(0, 1, steps).tolist():
            temperature, fine = heat * COOL**progress, FINE * self._per_watt * RAMP**progress
            if not self._run.remaining:
                return
            least_gains = rng.standard_exponential(count) * -temperature
            draws = rng.random((count, moves.DRAWS))
            moves.propose(
                market.cell, market.income, chains, least_gains, draws, trials, parties, alone
            )
            moves.settle(market.cell, fine, chains, least_gains, trials, parties, *market.earn(alone))
            self._note(chains)

    def _learn_from(self, chains: Chains) -> None:
        subchannels, slices = self._problem.subchannel_count, self._problem.slice_count
        owner = np.tile(np.arange(slices), len(chains.rows))
        held = chains.rows[:, :subchannels].repeat(slices, axis=0) == owner[:, np.newaxis]
        self._probes.add(owner, held, chains.rows[:, subchannels:].ravel(), chains.earned.ravel())
