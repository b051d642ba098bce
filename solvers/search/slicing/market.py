"""What sub-channels are worth to users and to slices, and what slices earn with them."""

import numpy as np

from bilevel.slicing import SlicingProblem, follower
from bilevel.slicing.formulas import leader_values, subchannel_rates_mbps
from bilevel.slicing.repair import affordable_subchannels
from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.run import Run

PROBE_WORK = 1e5
"""The follower's limit for answers that only steer. It settles most slices of the paper's size."""
_SOFTNESS = 0.3
"""How far prices are smoothed, relative to the spread of a user's income over sub-channels."""
_BALANCING_STEPS = 30
_ENTRIES_A_BATCH = 100_000
"""Users × sub-channels × rows, which keeps the time between looks at the clock short."""


class Market:
    def __init__(self, problem: SlicingProblem, run: Run) -> None:
        self.problem, self.cell, self.run, self.rng = problem, problem.cell, run, run.rng
        cell = problem.cell
        self.usable = affordable_subchannels(cell)
        power_w = min(cell.total_power_w / max(self.usable, 1), cell.max_power_w)
        price = cell.price[problem.slice_of_user, np.newaxis]
        self.rate_mbps = subchannel_rates_mbps(cell, power_w)
        self.income = price * self.rate_mbps
        """For each user and sub-channel, at an even share of the power."""
        self.edge = self.income - self.income.mean(axis=1, keepdims=True)
        self.spread = float(np.sqrt(np.mean(self.edge**2)))
        self.prices = np.zeros(problem.subchannel_count)
        """What a slice is charged for each sub-channel, with mean 0."""
        self._batch = max(_ENTRIES_A_BATCH // self.income.size, 1)

    def earn(self, rows: Floats, work: float = follower.SOLVER_WORK) -> tuple[Floats, Integers]:
        """The value of leader rows, and each sub-channel's user, numbered through all slices.

        Rows that the budget leaves no time for earn -inf.
        """
        subchannels = self.problem.subchannel_count
        values, members = np.full(len(rows), -np.inf), np.zeros((len(rows), subchannels), np.int64)
        for start in range(0, len(rows), self._batch):
            if not self.run.remaining:
                break
            part = slice(start, start + self._batch)
            response = self.problem.follower_objective.respond(self.cell, rows[part], work).rows
            self.run.count(responses=len(response))
            values[part] = leader_values(self.cell, rows[part], response)
            members[part] = response[:, :subchannels]
        owners = rows[:, :subchannels].astype(np.int64)
        return values, np.where(owners < 0, UNASSIGNED, self.cell.first_user[owners] + members)

    def earn_alone(self, owner: Integers, held: Flags, budget_w: Floats) -> Floats:
        """Roughly the value of single slices, each with the sub-channels in its row of `held`."""
        budgets_w = np.zeros((len(owner), self.problem.slice_count))
        budgets_w[np.arange(len(owner)), owner] = budget_w
        owners = np.where(held, owner[:, np.newaxis], UNASSIGNED)
        return self.earn(np.hstack([owners, budgets_w]), PROBE_WORK)[0]

    def reprice(self, users: Integers) -> None:
        """Set prices at which these users would each buy as many sub-channels as they hold.

        They are the duals of that assignment problem, smoothed so that they suit similar ones too.
        """
        held = np.bincount(users[users >= 0], minlength=len(self.edge))
        edge, held = self.edge[held > 0], held[held > 0]
        if not edge.any():
            return
        softness = _SOFTNESS * np.sqrt(np.mean(edge**2))
        liking = np.exp(np.clip(edge / softness, -30, 30))
        demand = np.ones(len(users))
        for _ in range(_BALANCING_STEPS):
            demand = (held / (liking @ (1 / demand))) @ liking
        self.prices = softness * (np.log(demand) - np.log(demand).mean())
