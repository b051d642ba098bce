"""The leader's episodes. Its first agent assigns the sub-channels and its second the power."""

from collections.abc import Callable

import numpy as np

from bilevel.compiled import kernel, lean_kernel
from bilevel.slicing import SlicingProblem
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import Floats
from rl.slicing.episodes.base import Episodes, Singles, normalised_db, penalised
from rl.slicing.episodes.claims import claims_of, ranked_users, take_turns

POWER_STEP_W = 0.1

Responder = Callable[[SlicingProblem, Floats], Floats]
"""Gives the followers' rows for a batch of feasible leader rows."""


def exact_response(problem: SlicingProblem, leader: Floats) -> Floats:
    return problem.respond(leader).rows


class LeaderEpisodes(Episodes):
    """They start with slices in rotation and equal budgets. Only `rewards` asks the followers."""

    def __init__(
        self, problem: SlicingProblem, rows: int = 1, respond: Responder = exact_response
    ) -> None:
        self.problem, self._respond = problem, respond
        self._rows = np.empty((rows, problem.leader.space.size))
        self._owners = self._rows[:, : problem.subchannel_count]
        self._budgets_w = self._rows[:, problem.subchannel_count :]
        self._owners[:] = np.arange(problem.subchannel_count) % problem.slice_count
        self._budgets_w[:] = problem.cell.total_power_w / problem.slice_count

    def decisions(self) -> Floats:
        rows = self._rows.copy()
        self.problem.repair_leader(rows)
        return rows

    def rewards(self) -> Floats:
        problem, leader = self.problem, self.decisions()
        follower = self._respond(problem, leader)
        values = problem.leader.values(*problem.blocks(leader, follower))
        violation_w = problem.leader.violation(*problem.blocks(self._rows, follower))
        return penalised(problem.leader, values, violation_w)

    def _slice_means(self, per_user: Floats) -> Floats:
        sums = np.add.reduceat(per_user, self.problem.cell.first_user[:-1])
        return sums / self.problem.users_per_slice[:, None]

    def _membership(self) -> Floats:
        """Which sub-channels each slice has, shape (rows, slices, sub-channels)."""
        return self._owners[:, None] == np.arange(self.problem.slice_count)[:, None]


class PaperLeader(LeaderEpisodes):
    """The state is the slices' mean gains and shares of demand, the assignment and the budgets.

    The actions are a score for each slice and sub-channel, and a step for each budget.
    """

    steps = 50

    def __init__(
        self, problem: SlicingProblem, rows: int = 1, respond: Responder = exact_response
    ) -> None:
        super().__init__(problem, rows, respond)
        cell = problem.cell
        self.action_sizes = (problem.slice_count * problem.subchannel_count, problem.slice_count)
        gains = normalised_db(self._slice_means(cell.snr_per_w))
        demand = np.bincount(problem.slice_of_user, cell.desired_rate_mbps)
        changing = np.zeros(sum(self.action_sizes))
        state = np.concatenate([gains.ravel(), demand / demand.sum(), changing], dtype=np.float32)
        self._states = np.tile(state, (1, rows, 1))

    def observe(self) -> Singles:
        states = self._states.copy()
        _show(self._rows, self.problem.slice_count, self.problem.cell.total_power_w or 1.0, states)
        return states

    def act(self, actions: Singles) -> None:
        _step(actions, self.problem.slice_count, self.problem.cell.total_power_w, self._rows)


@lean_kernel
def _show(leader: Floats, slices: int, total_w: float, states: Singles) -> None:
    """Write the assignment, one-hot, and then the budgets at the end of the states."""
    subchannels = leader.shape[1] - slices
    first = states.shape[2] - slices * (subchannels + 1)
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            states[0, row, first + int(leader[row, subchannel]) * subchannels + subchannel] = 1.0
        for owner in range(slices):
            states[0, row, owner - slices] = leader[row, subchannels + owner] / total_w


@lean_kernel
def _step(actions: Singles, slices: int, total_w: float, leader: Floats) -> None:
    subchannels = leader.shape[1] - slices
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            scores, best = actions[0, row, subchannel::subchannels], 0
            for owner in range(slices):
                if scores[owner] > scores[best]:
                    best = owner
            leader[row, subchannel] = best
        for owner in range(slices):
            step_w = POWER_STEP_W * actions[0, row, owner - slices]
            budget_w = leader[row, subchannels + owner] + step_w
            leader[row, subchannels + owner] = min(max(budget_w, 0.0), total_w)


class TunedLeader(LeaderEpisodes):
    """The state is the users' mean gains and appeals, and the cost of each slice's cheapest user.

    The actions are the share of each slice's users to give enough sub-channels for, cheapest
    first, and the power for each sub-channel. The slice that pays most gets those left over.
    """

    steps = 1

    def __init__(
        self, problem: SlicingProblem, rows: int = 1, respond: Responder = exact_response
    ) -> None:
        super().__init__(problem, rows, respond)
        self.action_sizes = (problem.slice_count, problem.slice_count)
        cell, subchannels = problem.cell, problem.subchannel_count
        firsts, owners = cell.first_user[:-1], problem.slice_of_user
        order, features = ranked_users(problem)
        gains = normalised_db(cell.snr_per_w)
        # A follower gives most sub-channels to its first user, which so counts as much as all.
        self._strength = self._slice_means(gains) + gains[order[firsts]]

        even_w = min(max(cell.total_power_w / subchannels, cell.min_power_w), cell.max_power_w)
        rates_mbps = subchannel_rates_mbps(cell, even_w).mean(axis=1)
        self._best_payer = np.argmax(cell.price * rates_mbps[order[firsts]])
        needs = np.ceil(cell.min_rate_mbps[owners] / rates_mbps).clip(max=subchannels)
        self._needed_so_far = np.append(0.0, needs[np.lexsort((needs, owners))].cumsum())

        strongest = np.maximum.reduceat(features[:, 0], firsts)
        cheapest = 2 * np.log2(np.minimum.reduceat(needs, firsts)) - 2
        state = np.concatenate([features.ravel(), strongest, cheapest], dtype=np.float32)
        self._states = np.tile(state, (1, rows, 1))

    def observe(self) -> Singles:
        return self._states

    def act(self, actions: Singles) -> None:
        problem, cell = self.problem, self.problem.cell
        shares, levels = np.split(claims_of(actions[0]), 2, axis=1)
        firsts, users = cell.first_user[:-1], np.rint(shares * problem.users_per_slice).astype(int)
        counts = self._needed_so_far[firsts + users] - self._needed_so_far[firsts]
        counts[:, self._best_payer] += np.maximum(problem.subchannel_count - counts.sum(axis=1), 0)
        _assign(self._strength, counts, self._rows)
        # Up to twice what can be spent, since a budget left unspent changes the follower's answer.
        each_w = cell.min_power_w + levels * 2 * cell.max_power_w
        self._budgets_w[:] = self._membership().sum(axis=2) * each_w
        problem.repair_leader(self._rows)


@kernel
def _assign(strength: Floats, counts: Floats, leader: Floats) -> None:
    slices, subchannels = strength.shape
    taken = np.empty(slices)
    for row in range(len(leader)):
        leader[row, :subchannels] = np.nan
        take_turns(strength, counts[row], taken, leader[row, :subchannels])


LEADERS: dict[str, type[LeaderEpisodes]] = {"paper": PaperLeader, "tuned": TunedLeader}
