"""What slices earn alone, and the plans that join one such sample from each."""

from typing import NamedTuple

import numpy as np

from bilevel.variables import Flags, Floats, Integers
from solvers.search.slicing.knapsack import Knapsack, Offers
from solvers.search.slicing.market import Market

_POWER_STEPS = 128
_MOST_COUNT_STEPS = 300


class Samples(NamedTuple):
    owner: Integers
    held: Flags
    """Shape (samples, sub-channels)."""
    budget_w: Floats
    value: Floats

    def at(self, places: Integers | Flags) -> "Samples":
        return Samples(
            self.owner[places], self.held[places], self.budget_w[places], self.value[places]
        )


class Pool:
    """The best sample for each slice, count and budget, after paying for its sub-channels."""

    def __init__(self, market: Market) -> None:
        self._market = market
        self._count_steps = min(market.problem.subchannel_count, _MOST_COUNT_STEPS)
        held = np.zeros((0, market.problem.subchannel_count), bool)
        self._keep(Samples(np.zeros(0, np.int64), held, np.zeros(0), np.zeros(0)))

    def add(self, *parts: Samples) -> None:
        joined = map(
            np.concatenate, zip(self._kept.at(self._knapsack.front()), *parts, strict=True)
        )
        samples = Samples(*joined)
        # A chain that overspends may give one slice more than the whole cell has.
        affordable = samples.budget_w <= self._market.cell.total_power_w * (1 + 1e-8)
        self._keep(samples.at(affordable & np.isfinite(samples.value) & samples.held.any(axis=1)))

    def _offers(self, owner: Integers, size: Integers, budget_w: Floats, value: Floats) -> Offers:
        count_steps = -(-size * self._count_steps // self._market.problem.subchannel_count)
        power_steps = np.rint(budget_w / self._market.cell.total_power_w * _POWER_STEPS)
        return Offers(owner, count_steps, power_steps.astype(np.int64), value)

    def _keep(self, samples: Samples) -> None:
        owner, held, budget_w, value = self._kept = samples
        offers = self._offers(owner, held.sum(axis=1), budget_w, value - held @ self._market.prices)
        slices, no_bonus = self._market.problem.slice_count, np.zeros(self._count_steps + 1)
        self._knapsack = Knapsack(offers, slices, no_bonus, _POWER_STEPS)

    def appraise(
        self, owner: Integers, size: Integers, budget_w: Floats, value: Floats
    ) -> tuple[Floats, Floats]:
        """By how much such samples would beat the best plan, and the best that cost no more."""
        places, knapsack = self._offers(owner, size, budget_w, value)[:3], self._knapsack
        known = np.zeros_like(knapsack.rest)
        np.maximum.at(known, knapsack.offers[:3], knapsack.offers.value)
        lead = value + knapsack.rest[places] - knapsack.potentials().max(initial=0.0)
        return lead, value - np.maximum.accumulate(known, axis=2)[places]

    def promising(self, count: int, width: float) -> Samples:
        """Random samples, mostly of those whose best plan is within `width` of the best of all."""
        potentials = self._knapsack.potentials()
        if not len(potentials):
            return self._kept
        weights = np.exp((potentials - potentials.max()) / width)
        return self._kept.at(
            self._market.rng.choice(len(weights), count, p=weights / weights.sum())
        )

    def plans(self, count: int, width: float) -> list[Samples]:
        """Up to `count` plans with different counts: the best, give or take `width` of luck."""
        problem, offers = self._market.problem, self._knapsack.offers
        kinds = offers.owner * (problem.subchannel_count + 1) + offers.subchannels
        luck = width * self._market.rng.gumbel(size=kinds.max(initial=0) + 1)
        order = np.argsort(-self._knapsack.potentials() - luck[kinds])
        best_of_kind = order[np.sort(np.unique(kinds[order], return_index=True)[1])]
        found: dict[frozenset[int], Samples] = {}
        for first in best_of_kind[: count * problem.slice_count]:
            chosen = np.array(self._knapsack.choice_with(first))
            found.setdefault(frozenset(kinds[chosen]), self._kept.at(chosen))
            if len(found) == count or not self._market.run.remaining:
                break
        return list(found.values())
