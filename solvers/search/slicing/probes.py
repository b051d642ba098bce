"""Guessing which sub-channels and budgets make a follower do what the leader wants."""

from typing import Any

import numpy as np

from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.search.slicing.market import Market
from solvers.search.slicing.samples import Pool, Samples

Guesses = tuple[Integers, Integers, Floats, Floats]
"""Slices, counts, spare power over the highest power, and scores for the sub-channels."""

_FRESH = 0.8
"""The share of probes that are not near a known sample."""
_HOPES_A_GUESS = 10
_JUST_COVERING, _NEAR_FLOOR = 0.5, 0.4
"""The shares of hopes with no sub-channel to spare, and with almost no power to spare."""
_STARVING, _TIGHT = 0.5, 0.5
"""The shares of guesses that starve rivals, and that give each user its best sub-channels."""
_LUCK_BELS = 0.9
_DULL = 2.0
"""A hope that the pool already matches is kept less often, by this power of e."""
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
        places, members = np.arange(problem.users_per_slice.max()), problem.users_per_slice[:, None]
        self._users = cell.first_user[:-1, np.newaxis] + np.minimum(places, members - 1)
        usual_snr_per_w = np.exp(np.log(cell.snr_per_w).mean(axis=1))
        self._usual_snr_per_w = usual_snr_per_w[self._users] * (places < members)
        """By slice and member, and 0 for the members that a slice lacks."""

    def probe(self, count: int, pool: Pool, width: float) -> Samples:
        """New samples, where the pool suggests that they may come within `width` of its best."""
        parents = pool.promising(int(count * (1 - _FRESH)), width)
        guesses: tuple[Any, Any] = (
            self._fresh(count - len(parents.owner), pool, width),
            self._near(parents),
        )
        owner, size, level, liking = map(np.concatenate, zip(*guesses, strict=True))
        budget_w, held = self._budget_w(size, level), _best_liked(liking, size)
        return Samples(owner, held, budget_w, self._market.earn_alone(owner, held, budget_w))

    def _budget_w(self, size: Integers, level: Floats) -> Floats:
        cell = self._market.cell
        return np.minimum(size * (cell.min_power_w + level * cell.max_power_w), cell.total_power_w)

    def _fresh(self, count: int, pool: Pool, width: float) -> Guesses:
        """Hopes that a follower will cover some of its users: the likeliest to matter, of many."""
        rng, market, cell = self._rng, self._market, self._market.cell
        slices, hopes = market.problem.slice_count, int(count * _HOPES_A_GUESS)
        owner = rng.integers(slices, size=hopes)
        near_floor = rng.random(hopes) < _NEAR_FLOOR
        level = np.where(near_floor, 0.2 * rng.random(hopes) ** 2, rng.uniform(0, 1.6, hopes))
        power_w = np.minimum(cell.min_power_w + level * cell.max_power_w, cell.max_power_w)
        users, snr = self._users[owner], self._usual_snr_per_w[owner] * power_w[:, np.newaxis]
        # With its best sub-channels and a mate's power, a user may do with fewer.
        luck = 10 ** rng.uniform(-0.1, _LUCK_BELS, snr.shape)
        lucky_mbps = subchannel_rates_mbps(cell._replace(snr_per_w=snr * luck), 1.0)
        needed = np.ceil(cell.min_rate_mbps[owner, np.newaxis] / (lucky_mbps + 1e-100))
        wanted = rng.random(snr.shape) < rng.uniform(0.4, 1.3, (hopes, 1))
        needed = np.where(wanted & (needed <= market.usable), needed, 0).astype(np.int64)
        extra = (
            (rng.random(hopes) > _JUST_COVERING) * market.usable * rng.random(hopes) ** (slices / 2)
        )
        size = needed.sum(axis=1) + extra.astype(np.int64)
        fits = (size > 0) & (size <= market.usable)
        size = np.clip(size, 1, market.usable)

        usual_mbps = subchannel_rates_mbps(cell._replace(snr_per_w=2 * snr), 1.0)
        rate_mbps = (needed * usual_mbps).sum(axis=1) + extra.astype(np.int64) * usual_mbps.max(
            axis=1
        )
        hoped = cell.price[owner] * rate_mbps + cell.coverage_weight * (needed > 0).sum(axis=1)
        lead, novelty = pool.appraise(owner, size, self._budget_w(size, level), hoped)
        score = (
            np.clip(lead / width, -30, 0) + np.clip(novelty / width - 1, -_DULL, 0) - 100 * ~fits
        )
        kept = np.argsort(-score - rng.gumbel(size=hopes))[:count]
        liking = self._liking(owner[kept]) + self._covering_liking(users[kept], needed[kept])
        return owner[kept], size[kept], level[kept], liking

    def _covering_liking(self, users: Integers, needed: Integers) -> Floats:
        """For half of the guesses, scores that give each user its own best sub-channels."""
        rng, market = self._rng, self._market
        above = market.edge[users] - self._nth_best_edge[users, needed - 1, np.newaxis]
        above *= rng.lognormal(0.7, 0.8, (*users.shape, 1))
        above[needed == 0] = -4 * market.spread
        return above.max(axis=1) * (rng.random((len(users), 1)) < _TIGHT)

    def _near(self, parents: Samples) -> Guesses:
        rng, market, count = self._rng, self._market, len(parents.owner)
        own = parents.held.sum(axis=1)
        size = np.rint(own * rng.lognormal(0, 0.1, count) + rng.normal(0, 0.4, count))
        level = np.maximum(parents.budget_w / own - market.cell.min_power_w, 0.0)
        level *= rng.lognormal(0, 0.25, count) / market.cell.max_power_w
        loyalty = market.spread * rng.exponential(1.5, (count, 1))
        liking = self._liking(parents.owner) + loyalty * parents.held
        return parents.owner, np.clip(size, 1, market.usable).astype(np.int64), level, liking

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


def _best_liked(liking: Floats, sizes: Integers | int) -> Flags:
    return np.argsort(np.argsort(-liking, axis=1), axis=1) < np.reshape(sizes, (-1, 1))
