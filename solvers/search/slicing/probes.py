"""Guessing which sub-channels and budgets make a follower do what the leader wants."""

import numpy as np

from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.search.slicing.market import Market
from solvers.search.slicing.samples import Samples

_COVERING, _NEAR_FLOOR, _STARVING = 0.6, 0.3, 0.5
"""The shares of guesses that just cover some users, have almost no spare power, and starve rivals."""
_RIVALS = 3
_MOST_REPLACEMENT_STEPS = 3


class Prober:
    def __init__(self, market: Market) -> None:
        self._market, self._rng = market, market.rng
        problem, cell = market.problem, market.cell
        self._best_edge = np.maximum.reduceat(market.edge, cell.first_user[:-1])
        self._nth_best_edge = -np.sort(-market.edge, axis=1)
        mean_rate_mbps = market.rate_mbps.mean(axis=1) + 1e-300
        # A follower would like to give everything to the user with the most rate for its desire.
        self._by_appeal = np.lexsort(
            (cell.desired_rate_mbps / mean_rate_mbps, problem.slice_of_user)
        )
        needed = cell.min_rate_mbps[problem.slice_of_user] / mean_rate_mbps
        self._needed = np.minimum(needed, market.usable)
        """Sub-channels, to cover each user."""

    def probe(self, fresh: int, parents: Samples) -> Samples:
        """So many new samples, and one near each parent."""
        guesses = self._fresh(fresh), self._near(parents)
        owner, size, level, liking = map(np.concatenate, zip(*guesses, strict=True))
        cell, size = self._market.cell, np.clip(size.round(), 1, self._market.usable)
        budget_w = size * (cell.min_power_w + np.maximum(level, 0) * cell.max_power_w)
        budget_w, held = np.minimum(budget_w, cell.total_power_w), _best_liked(liking, size)
        return Samples(owner, held, budget_w, self._market.earn_alone(owner, held, budget_w))

    def _fresh(self, count: int) -> tuple[Integers, Floats, Floats, Floats]:
        """Slices, counts, spare power over the highest power, and scores for the sub-channels."""
        rng, slices = self._rng, self._market.problem.slice_count
        owner = (rng.integers(slices) + np.arange(count)) % slices
        covering_size, covering_liking = self._covering(owner)
        covers = rng.random(count) < _COVERING
        any_size = self._market.usable * rng.random(count) ** (slices / 2)
        near_floor = rng.random(count) < _NEAR_FLOOR
        level = np.where(near_floor, 0.15 * rng.random(count) ** 2, rng.uniform(0, 1.6, count))
        covering_liking[~covers | (rng.random(count) < 0.5)] = 0.0
        size = np.where(covers, covering_size, any_size)
        return owner, size, level, self._liking(owner) + covering_liking

    def _near(self, parents: Samples) -> tuple[Integers, Floats, Floats, Floats]:
        rng, cell, count = self._rng, self._market.cell, len(parents.owner)
        own = parents.held.sum(axis=1)
        size = own * rng.lognormal(0, 0.1, count) + rng.normal(0, 0.4, count)
        level = (parents.budget_w / own - cell.min_power_w) / cell.max_power_w
        loyalty = self._market.spread * rng.exponential(1.5, (count, 1))
        liking = self._liking(parents.owner) + loyalty * parents.held
        return parents.owner, size, level * rng.lognormal(0, 0.25, count), liking

    def _covering(self, owner: Integers) -> tuple[Integers, Floats]:
        """Counts that just cover some of a slice's users, and scores that give each its best."""
        rng, market, count = self._rng, self._market, len(owner)
        members = market.problem.users_per_slice[owner, np.newaxis]
        places = np.arange(members.max(initial=1))
        users = market.cell.first_user[owner, np.newaxis] + np.minimum(places, members - 1)
        # Power and good sub-channels lift a rate above its mean, so fewer may do.
        needed = np.ceil(self._needed[users] * rng.uniform(0.83, 1.08, (count, 1)))
        needed = np.clip(needed, 1, market.usable).astype(np.int64)
        wanted = (rng.random(users.shape) < rng.uniform(0.5, 1.3, (count, 1))) & (places < members)
        keenness = rng.lognormal(0.7, 0.8, (*users.shape, 1))
        above = market.edge[users] - self._nth_best_edge[users, needed - 1, np.newaxis]
        scores = np.where(wanted[..., np.newaxis], keenness * above, -4 * market.spread)
        return (needed * wanted).sum(axis=1), scores.max(axis=1)

    def _liking(self, owner: Integers) -> Floats:
        """Scores that court an appealing user, or starve those who would crowd the others out."""
        rng, market, count = self._rng, self._market, len(owner)
        first, members = market.cell.first_user[owner], market.problem.users_per_slice[owner]
        liking, starves = self._best_edge[owner], rng.random((count, 1)) < _STARVING
        courted = self._by_appeal[first + np.minimum(rng.geometric(0.7, count), members) - 1]
        liking += ~starves * rng.random((count, 1)) * (market.edge[courted] - liking)
        for rank in range(_RIVALS):
            rival = self._by_appeal[first + np.minimum(rank, members - 1)]
            liking -= starves * rng.exponential(0.5**rank, (count, 1)) * market.edge[rival]
        noise = market.spread * rng.uniform(0, 0.6, (count, 1)) * rng.normal(size=liking.shape)
        return liking + noise - market.prices

    def realise(self, plan: Samples, tries: int, fine_per_w: float) -> Floats:
        """A leader row like the plan, in which no sub-channel is given twice. It may overspend.

        Slices choose in turn, first those likeliest to sit in a narrow window: the nearest to
        their floor. Each gives up what is taken bit by bit, for the best of `tries` replacements.
        """
        rng, market = self._rng, self._market
        owners = np.full(market.problem.subchannel_count, UNASSIGNED)
        budgets_w = np.zeros(market.problem.slice_count)
        turns = plan.budget_w / plan.held.sum(axis=1) * rng.lognormal(0, 0.7, len(plan.owner))
        for owner, held, budget_w, _ in zip(*plan.at(np.argsort(turns)), strict=True):
            lost, takers = (
                rng.permutation(np.flatnonzero(held & (owners >= 0))),
                np.full(tries, owner),
            )
            has_choice = tries > 1 and held.sum() < (owners < 0).sum()
            steps = min(len(lost), _MOST_REPLACEMENT_STEPS if has_choice else 1)
            floor_w = held.sum() * market.cell.min_power_w
            for part in np.array_split(lost, steps) if steps else ():
                liking = np.where(held | (owners >= 0), -np.inf, self._liking(takers))
                options = held | _best_liked(liking, len(part))
                options[:, part] = False
                held = options[0]
                if tries > 1:
                    asked_w = floor_w + max(budget_w - floor_w, 0) * rng.lognormal(0.05, 0.2, tries)
                    asked_w = np.minimum(asked_w, market.cell.total_power_w)
                    value = market.earn_alone(takers, options, asked_w)
                    best = np.argmax(value - options @ market.prices - fine_per_w * asked_w)
                    held, budget_w = options[best], asked_w[best]
            owners[held], budgets_w[owner] = owner, budget_w
        return np.concatenate([owners, budgets_w])


def _best_liked(liking: Floats, sizes: Floats | int) -> Flags:
    return np.argsort(np.argsort(-liking, axis=1), axis=1) < np.reshape(sizes, (-1, 1))
