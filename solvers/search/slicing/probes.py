"""Each slice's earnings alone, sampled over sub-channels and watts, and plans that join them."""

from typing import NamedTuple

import numpy as np

from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.search.slicing.knapsack import Knapsack, Offers
from solvers.search.slicing.market import Market

_POWER_STEPS = 128
_MOST_COUNT_STEPS = 300
FRESH = 0.5
ORDER = 0.7
JITTER = 0.2
TIGHT = 0.5
STARVE = 0.5
AVERSE = 1.0
DECAY = 0.5
SIZE = 0.6
FLOOR = 0.3
SPREAD = 0.6


class Samples(NamedTuple):
    owner: Integers
    held: Flags
    """Shape (samples, sub-channels)."""
    budget_w: Floats
    value: Floats


class Probes:
    def __init__(self, market: Market) -> None:
        self._market, self._rng = market, market.run.rng
        problem, cell = market.problem, market.cell
        self._slices, self._subchannels = problem.slice_count, problem.subchannel_count
        nothing = np.zeros(0)
        self._kept = Samples(
            nothing.astype(np.int64), np.zeros((0, self._subchannels), bool), nothing, nothing
        )
        self._prices = np.zeros(self._subchannels)
        self._best_edge = np.maximum.reduceat(market.edge, cell.first_user[:-1])
        self._spread = float(np.sqrt(np.mean(market.edge**2)))
        # The user whom a follower would like to give everything: the most rate for its desire.
        appeal = market.rate_mbps.mean(axis=1) / cell.desired_rate_mbps
        self._by_appeal = np.lexsort((-appeal, problem.slice_of_user))
        needed = cell.min_rate_mbps[problem.slice_of_user] / (market.rate_mbps.mean(axis=1) + 1e-300)
        self._nth_best_edge = -np.sort(-market.edge, axis=1)
        self._needed = np.minimum(needed, market.usable)
        self._knapsack = self._solve()

    def add(self, owner: Integers, held: Flags, budget_w: Floats, value: Floats) -> None:
        new = Samples(owner, held, budget_w, value)
        useful = np.isfinite(value) & held.any(axis=1)
        kept = self._knapsack.front()
        self._kept = Samples(
            *(np.concatenate([a[kept], b[useful]]) for a, b in zip(self._kept, new, strict=True))
        )
        self._knapsack = self._solve()

    def reprice(self, users: Integers) -> None:
        """From the next `add` on, charge for sub-channels what they are worth to these users."""
        self._prices = self._market.prices(users)

    def explore(self, count: int, width: float) -> None:
        """Sample anew, and near the samples whose best plan is within about `width` of the best."""
        rng, cell, usable = self._rng, self._market.cell, self._market.usable
        owner = np.arange(count) % self._slices
        covering_size, scores = self._covering(owner)
        covers = rng.random(count) < SIZE
        size = np.where(covers, covering_size, usable * rng.random(count) ** (self._slices / 2))
        near_floor = rng.random(count) < FLOOR
        level = np.where(near_floor, 0.15 * rng.random(count) ** 2, rng.uniform(0, 1.6, count))
        liking = self._liking(owner) + (covers & (rng.random(count) < TIGHT))[:, np.newaxis] * scores
        if len(self._kept.value):
            near = np.flatnonzero(rng.random(count) > FRESH)
            potentials = self._knapsack.potentials()
            weights = np.exp((potentials - potentials.max()) / width)
            parent = rng.choice(len(weights), len(near), p=weights / weights.sum())
            owner[near], held = self._kept.owner[parent], self._kept.held[parent]
            own = held.sum(axis=1)
            size[near] = own * rng.lognormal(0, 0.1, len(near)) + rng.normal(0, 0.4, len(near))
            extra_w = self._kept.budget_w[parent] - own * cell.min_power_w
            level[near] = extra_w / (own * cell.max_power_w) * rng.lognormal(0, 0.25, len(near))
            loyalty = self._spread * rng.exponential(1.5, (len(near), 1))
            liking[near] = self._liking(owner[near]) + loyalty * held
        size = np.clip(size.round(), 1, usable)
        held = _best(liking, size)
        budget_w = size * (cell.min_power_w + np.maximum(level, 0) * cell.max_power_w)
        budget_w = np.minimum(budget_w, cell.total_power_w)
        self.add(owner, held, budget_w, self._market.earn_alone(owner, held, budget_w)[0])

    def _covering(self, owner: Integers) -> tuple[Floats, Floats]:
        """Counts that just cover all of a slice's users or some, and scores that give each its best."""
        rng, market, count = self._rng, self._market, len(owner)
        members = market.problem.users_per_slice[owner, np.newaxis]
        places = np.arange(members.max())
        users = market.cell.first_user[owner, np.newaxis] + np.minimum(places, members - 1)
        needed = np.ceil(self._needed[users] * rng.uniform(0.83, 1.08, (count, 1))).astype(np.int64)
        needed = np.clip(needed, 1, self._subchannels)
        wanted = (rng.random(users.shape) < rng.uniform(0.5, 1.3, (count, 1))) & (places < members)
        keenness = rng.lognormal(0.7, 0.8, (*users.shape, 1))
        above = market.edge[users] - self._nth_best_edge[users, needed - 1, np.newaxis]
        scores = np.where(wanted[..., np.newaxis], keenness * above, -4 * self._spread).max(axis=1)
        return (needed * wanted).sum(axis=1), scores

    def _liking(self, owner: Integers) -> Floats:
        """Scores for sub-channels that court or starve one of a slice's most appealing users."""
        rng, market, count = self._rng, self._market, len(owner)
        first, members = market.cell.first_user[owner], market.problem.users_per_slice[owner]
        liking = self._best_edge[owner].copy()
        courted = self._by_appeal[first + np.minimum(rng.geometric(0.7, count), members) - 1]
        starves = rng.random((count, 1)) < STARVE
        liking += ~starves * rng.random((count, 1)) * (market.edge[courted] - liking)
        for rank in range(3):
            rival = self._by_appeal[first + np.minimum(rank, members - 1)]
            liking -= starves * rng.exponential(AVERSE * DECAY**rank, (count, 1)) * market.edge[rival]
        noise = SPREAD * self._spread * rng.random((count, 1)) * rng.normal(size=liking.shape)
        return liking + noise - self._prices

    def _solve(self) -> Knapsack:
        owner, held, budget_w, value = self._kept
        count_steps = min(self._subchannels, _MOST_COUNT_STEPS)
        offers = Offers(
            owner,
            -(-held.sum(axis=1) * count_steps // self._subchannels),
            np.rint(budget_w / self._market.cell.total_power_w * _POWER_STEPS).astype(np.int64),
            value - held @ self._prices,
        )
        return Knapsack(offers, self._slices, np.zeros(count_steps + 1), _POWER_STEPS)

    def plans(self, count: int, width: float) -> list[Samples]:
        """Up to `count` good choices of a sample for each slice, each with its own counts."""
        potentials, sizes = self._knapsack.potentials(), self._knapsack.offers.subchannels
        kinds = self._kept.owner * (self._subchannels + 1) + sizes
        luck = width * self._rng.gumbel(size=kinds.max(initial=0) + 1)
        order = np.argsort(-potentials - luck[kinds])
        firsts = order[np.sort(np.unique(kinds[order], return_index=True)[1])]
        found: dict[frozenset[int], Samples] = {}
        for first in firsts[: count * self._slices]:
            chosen = self._knapsack.choice_with(first)
            found.setdefault(frozenset(kinds[chosen]), Samples(*(c[chosen] for c in self._kept)))
            if len(found) == count:
                break
        return list(found.values())

    def realise(self, plan: Samples, tries: int, fine_per_w: float) -> Floats:
        """A leader row like the plan, whose slices may hold the same sub-channels. It may overspend.

        Slices choose in turn, first those likeliest to sit in a narrow window: the nearest to
        their floor. Each gives up what is taken bit by bit, for the best of `tries` replacements.
        """
        rng, cell = self._rng, self._market.cell
        owners, budgets_w = np.full(self._subchannels, UNASSIGNED), np.zeros(self._slices)
        per_subchannel_w = plan.budget_w / plan.held.sum(axis=1)
        order = np.argsort(per_subchannel_w * rng.lognormal(0, ORDER, len(plan.owner)))
        for owner, held, budget_w in zip(*(column[order] for column in plan[:3]), strict=True):
            lost = rng.permutation(np.flatnonzero(held & (owners >= 0)))
            steps = min(len(lost), 3 if tries > 1 and held.sum() < (owners < 0).sum() else 1)
            floor_w, takers = held.sum() * cell.min_power_w, np.full(tries, owner)
            for part in np.array_split(lost, steps) if steps else ():
                liking = np.where(held | (owners >= 0), -np.inf, self._liking(takers))
                options = held | _best(liking, len(part))
                options[:, part] = False
                factors = rng.lognormal(0.05, JITTER, tries) if tries > 1 else np.ones(1)
                asked_w = np.minimum(floor_w + (budget_w - floor_w) * factors, cell.total_power_w)
                best = 0
                if tries > 1:
                    value = self._market.earn_alone(takers, options, asked_w)[0]
                    best = np.argmax(value - options @ self._prices - fine_per_w * asked_w)
                held, budget_w = options[best], asked_w[best]
            owners[held], budgets_w[owner] = owner, budget_w
        return np.concatenate([owners, budgets_w])


def _best(liking: Floats, sizes: Integers | int) -> Flags:
    """In each row, so many of the best-liked sub-channels."""
    return np.argsort(np.argsort(-liking, axis=1), axis=1) < np.reshape(sizes, (-1, 1))
