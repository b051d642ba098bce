"""Each slice's earnings alone, sampled over sub-channels and watts, and plans that join them."""

from typing import NamedTuple

import numpy as np

from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.search.slicing.knapsack import Knapsack, Offers
from solvers.search.slicing.market import Market, match

_POWER_STEPS = 96
_MOST_COUNT_STEPS = 300
FRESH = 0.5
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
        needed = np.where(needed <= market.usable, np.ceil(needed), 0)
        self._to_cover = np.add.reduceat(needed, cell.first_user[:-1])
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
        centre = np.where(rng.random(count) < 0.5, self._to_cover[owner], usable / self._slices)
        size = np.where(
            rng.random(count) < 0.7,
            centre * rng.lognormal(-0.1, 0.35, count),
            usable * rng.random(count) ** (self._slices / 2),
        )
        near_floor = rng.random(count) < FLOOR
        level = np.where(near_floor, 0.15 * rng.random(count) ** 2, rng.uniform(0, 1.6, count))
        liking = self._liking(owner)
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
        held = np.argsort(np.argsort(-liking, axis=1), axis=1) < size[:, np.newaxis]
        budget_w = size * (cell.min_power_w + np.maximum(level, 0) * cell.max_power_w)
        budget_w = np.minimum(budget_w, cell.total_power_w)
        rows = np.zeros((count, self._subchannels + self._slices))
        rows[:, : self._subchannels] = np.where(held, owner[:, np.newaxis], UNASSIGNED)
        rows[np.arange(count), self._subchannels + owner] = budget_w
        self.add(owner, held, budget_w, self._market.earn(rows)[0])

    def _liking(self, owner: Integers) -> Floats:
        """Scores for sub-channels that court or starve one of a slice's most appealing users."""
        rng, market, count = self._rng, self._market, len(owner)
        rank = np.minimum(rng.geometric(0.7, count), market.problem.users_per_slice[owner]) - 1
        rival = self._by_appeal[market.cell.first_user[owner] + rank]
        favour = rng.normal(0, 1, (count, 1))
        return (
            np.where(favour > 0, 1 - np.minimum(favour, 1), 1) * self._best_edge[owner]
            + np.where(favour > 0, np.minimum(favour, 1), 1.5 * favour) * market.edge[rival]
            - self._prices
            + SPREAD * self._spread * rng.random((count, 1)) * rng.normal(size=(count, self._subchannels))
        )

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

    def realise(self, plan: Samples) -> Floats:
        """A leader row like the plan. Chance decides who keeps a sub-channel that several hold."""
        rng, cell = self._rng, self._market.cell
        liking, budget_w = self._best_edge.copy(), np.zeros(self._slices)
        liking[plan.owner] += self._spread * rng.lognormal(1, 1, (len(plan.owner), 1)) * plan.held
        sizes = plan.held.sum(axis=1)
        budget_w[plan.owner] = plan.budget_w
        # A budget near its floor is the likeliest to sit in a narrow window.
        extra_w = plan.budget_w - sizes * cell.min_power_w
        budget_w[plan.owner[np.argmax(extra_w * rng.random(len(sizes)))]] += (
            cell.total_power_w - budget_w.sum()
        )
        return np.concatenate([match(liking, plan.owner.repeat(sizes)), budget_w])
