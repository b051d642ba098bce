"""The followers' episodes, under one leader decision for each row.

All slices step together, but each sees and changes only its own. States and actions are padded to
the largest slice and to all the cell's sub-channels, with zeros for what a slice does not have.
"""

import numpy as np

from bilevel.compiled import kernel
from bilevel.slicing import Cell, SlicingProblem
from bilevel.variables import UNASSIGNED, Floats, Integers
from rl.slicing.episodes import paper_steps
from rl.slicing.episodes.base import Episodes, Layers, Singles, actions_of, normalised_db, penalised
from rl.slicing.episodes.claims import claims_of, ranked_users, take_turns


class FollowerEpisodes(Episodes):
    _rows: Floats

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        self.problem, self.leader = problem, leader
        self._places = max(problem.users_per_slice.tolist())

    def play(self, actors: Layers) -> None:
        """Go through the whole episode with an actor for each slice."""
        for _ in range(self.steps):
            self.act(actions_of(actors, self.observe()))

    def decisions(self) -> Floats:
        rows = self._rows.copy()
        self.problem.repair_follower(self.leader, rows)
        return rows

    def rewards(self) -> Floats:
        values, _ = self.problem.evaluate_followers(self.leader, self.decisions())
        _, violation_w = self.problem.evaluate_followers(self.leader, self._rows)
        return penalised(self.problem.follower, values, violation_w)


class PaperFollowers(FollowerEpisodes):
    """The state is the assignment, the powers, the gains, the desired rates and the budget.

    The action is a score for each user and sub-channel, and a step for each sub-channel's power.
    They start with users in rotation, and with each budget spread evenly.
    """

    steps = 30

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        super().__init__(problem, leader)
        self.action_sizes = ((self._places + 1) * problem.subchannel_count,)
        gains = normalised_db(problem.cell.snr_per_w)
        self._rows, self._states = paper_steps.begin(problem.cell, gains, leader, self._places)

    def observe(self) -> Singles:
        states = self._states.copy()
        paper_steps.show(
            self.leader, self._rows, self._places, self.problem.cell.max_power_w, states
        )
        return states

    def act(self, actions: Singles) -> None:
        cell, users = self.problem.cell, self.problem.users_per_slice
        paper_steps.step(
            self.leader, actions, users, cell.min_power_w, cell.max_power_w, self._rows
        )

    def play(self, actors: Layers) -> None:
        """Compiled, since a leader in training asks for an episode at each of its own steps."""
        cell, users = self.problem.cell, self.problem.users_per_slice
        limits_w, layers = (cell.min_power_w, cell.max_power_w), tuple(actors)
        paper_steps.play(self.leader, self._states, layers, users, limits_w, self.steps, self._rows)


class TunedFollowers(FollowerEpisodes):
    """The state is the users' mean gains and appeals, the sub-channel count and the budget.

    The action is each user's claim to sub-channels, and then each user's power level. Both list
    the users by falling appeal. They start with the first users, at the least power.
    """

    steps = 1

    def __init__(self, problem: SlicingProblem, leader: Floats) -> None:
        super().__init__(problem, leader)
        cell, subchannels, slices = problem.cell, problem.subchannel_count, problem.slice_count
        self.action_sizes = (2 * self._places,)
        self._rows = problem.followers(leader).lower
        self._order, features = ranked_users(problem)
        self._strength = cell.snr_per_w[self._order]
        owned = leader[:, :subchannels] == np.arange(slices)[:, None, None]
        counts = owned.sum(axis=2, keepdims=True)
        floor_w = np.maximum(counts, 1) * cell.min_power_w
        budgets_w = np.maximum(leader[:, subchannels:].T[..., None], floor_w)
        users = np.zeros((slices, len(leader), self._places, features.shape[1]))
        places = np.arange(problem.user_count) - cell.first_user[problem.slice_of_user]
        users[problem.slice_of_user, :, places] = features[:, None]
        parts = [
            users.reshape(slices, len(leader), -1),
            counts > np.arange(subchannels),
            floor_w / budgets_w,
            np.minimum(floor_w * (cell.max_power_w / cell.min_power_w) / budgets_w, 2.0),
        ]
        self._states = np.concatenate(parts, axis=2, dtype=np.float32)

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
