"""The followers' episodes, under one leader decision for each row.

All slices step together, but each sees and changes only its own. States and actions are padded to
the largest slice and to all the cell's sub-channels, with zeros for what a slice does not have.
"""

import numpy as np

from bilevel.compiled import kernel, lean_kernel
from bilevel.slicing import Cell, SlicingProblem
from bilevel.variables import UNASSIGNED, Floats, Integers
from rl.slicing.episodes.base import Episodes, Singles, normalised_db, penalised
from rl.slicing.episodes.claims import claims_of, ranked_users, take_turns

POWER_STEP_W = 0.05


class FollowerEpisodes(Episodes):
    """They start with users in rotation, and with each budget spread evenly."""

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        self.problem, self.leader = problem, leader
        cell, subchannels = problem.cell, problem.subchannel_count
        self._places = int(problem.users_per_slice.max())
        self._place_of_user = np.arange(problem.user_count) - cell.first_user[problem.slice_of_user]
        self._owned = leader[:, :subchannels] == np.arange(problem.slice_count)[:, None, None]
        self._counts = self._owned.sum(axis=2, keepdims=True)
        self._budgets_w = leader[:, subchannels:].T[..., None]
        users = (self._owned.cumsum(axis=2) - 1) % problem.users_per_slice[:, None, None]
        even_w = self._budgets_w / np.maximum(self._counts, 1)
        powers_w = even_w.clip(cell.min_power_w, cell.max_power_w)
        self._rows = np.hstack(
            [
                np.where(self._owned, users, UNASSIGNED).max(axis=0),
                (self._owned * powers_w).sum(axis=0),
            ]
        )

    def decisions(self) -> Floats:
        rows = self._rows.copy()
        self.problem.repair_follower(self.leader, rows)
        return rows

    def rewards(self) -> Floats:
        values, _ = self.problem.evaluate_followers(self.leader, self.decisions())
        _, violation_w = self.problem.evaluate_followers(self.leader, self._rows)
        return penalised(self.problem.follower, values, violation_w)

    def _padded(self, per_user: Floats) -> Floats:
        """From shape (users, entries) to (slices, 1, places, entries)."""
        padded = np.zeros((self.problem.slice_count, 1, self._places, per_user.shape[1]))
        padded[self.problem.slice_of_user, 0, self._place_of_user] = per_user
        return padded

    def _side_by_side(self, *parts: Floats) -> Singles:
        """States from parts whose first axes are slices and either rows or 1."""
        shape = self._owned.shape[:2]
        whole = [np.broadcast_to(part, shape + part.shape[2:]) for part in parts]
        return np.concatenate([part.reshape(*shape, -1) for part in whole], 2, dtype=np.float32)


class PaperFollowers(FollowerEpisodes):
    """The state is the assignment, the powers, the gains, the desired rates and the budget.

    The action is a score for each user and sub-channel, and a step for each sub-channel's power.
    """

    steps = 30

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        super().__init__(problem, leader)
        cell = problem.cell
        self.action_sizes = ((self._places + 1) * problem.subchannel_count,)
        self._states = self._side_by_side(
            np.zeros((1, 1, *self.action_sizes)),
            self._padded(normalised_db(cell.snr_per_w)) * self._owned[:, :, None],
            self._padded(cell.desired_rate_mbps[:, None]) / cell.min_rate_mbps[:, None, None, None],
            self._budgets_w / (problem.subchannel_count * cell.max_power_w),
        )

    def observe(self) -> Singles:
        states = self._states.copy()
        _show(self.leader, self._rows, self._places, self.problem.cell.max_power_w, states)
        return states

    def act(self, actions: Singles) -> None:
        cell, users = self.problem.cell, self.problem.users_per_slice
        _step(self.leader, actions, users, cell.min_power_w, cell.max_power_w, self._rows)


@lean_kernel
def _show(leader: Floats, follower: Floats, places: int, most_w: float, states: Singles) -> None:
    """Write the assignment, one-hot, and then the powers at the start of the states."""
    subchannels = follower.shape[1] // 2
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            owner, user = int(leader[row, subchannel]), int(follower[row, subchannel])
            if owner != UNASSIGNED:
                power = follower[row, subchannels + subchannel] / most_w
                states[owner, row, user * subchannels + subchannel] = 1.0
                states[owner, row, places * subchannels + subchannel] = power


@lean_kernel
def _step(
    leader: Floats,
    actions: Singles,
    users: Integers,
    least_w: float,
    most_w: float,
    follower: Floats,
) -> None:
    subchannels = follower.shape[1] // 2
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if owner != UNASSIGNED:
                column = actions[owner, row, subchannel::subchannels]
                best = 0
                for user in range(users[owner]):
                    if column[user] > column[best]:
                        best = user
                power_w = follower[row, subchannels + subchannel] + POWER_STEP_W * column[-1]
                follower[row, subchannel] = best
                follower[row, subchannels + subchannel] = min(max(power_w, least_w), most_w)


class TunedFollowers(FollowerEpisodes):
    """The state is the users' mean gains and appeals, the sub-channel count and the budget.

    The action is each user's claim to sub-channels, and then each user's power level. Both list
    the users by falling appeal.
    """

    steps = 1

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        super().__init__(problem, leader)
        cell = problem.cell
        self.action_sizes = (2 * self._places,)
        self._order, features = ranked_users(problem)
        self._strength = cell.snr_per_w[self._order]
        floor_w = np.maximum(self._counts, 1) * cell.min_power_w
        budgets_w = np.maximum(self._budgets_w, floor_w)
        self._states = self._side_by_side(
            self._padded(features),
            self._counts > np.arange(problem.subchannel_count),
            floor_w / budgets_w,
            np.minimum(floor_w * (cell.max_power_w / cell.min_power_w) / budgets_w, 2.0),
        )

    def observe(self) -> Singles:
        return self._states

    def act(self, actions: Singles) -> None:
        cell, claims = self.problem.cell, claims_of(actions)
        _share(cell, self.leader, self._order, self._strength, claims, self._rows)
        self.problem.repair_follower(self.leader, self._rows)


@kernel
def _share(
    cell: Cell, leader: Floats, order: Integers, strength: Floats, claims: Floats, follower: Floats
) -> None:
    subchannels, places = strength.shape[1], claims.shape[2] // 2
    takers, taken = np.empty(subchannels), np.empty(places)
    for row in range(len(leader)):
        for owner in range(len(claims)):
            first, end = cell.first_user[owner], cell.first_user[owner + 1]
            for subchannel in range(subchannels):
                takers[subchannel] = np.nan if leader[row, subchannel] == owner else UNASSIGNED
            take_turns(strength[first:end], claims[owner, row, : end - first], taken, takers)
            for subchannel in range(subchannels):
                place = int(takers[subchannel])
                if place != UNASSIGNED:
                    level = claims[owner, row, places + place]
                    power_w = cell.min_power_w + level * (cell.max_power_w - cell.min_power_w)
                    follower[row, subchannel] = order[first + place] - first
                    follower[row, subchannels + subchannel] = min(power_w, cell.max_power_w)


FOLLOWERS: dict[str, type[FollowerEpisodes]] = {"paper": PaperFollowers, "tuned": TunedFollowers}


def random_decisions(problem: SlicingProblem, rng: np.random.Generator, count: int) -> Floats:
    """Feasible leader rows in which every split of the sub-channels is as likely as any other.

    So is every split of the power, until the repair lifts budgets to their floors.
    """
    shares, budgets = rng.dirichlet(np.ones(problem.slice_count), (2, count))
    draws = rng.random((count, problem.subchannel_count, 1))
    owners = (draws > shares.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    leader = np.hstack([owners, budgets * problem.cell.total_power_w])
    problem.repair_leader(leader)
    return leader
