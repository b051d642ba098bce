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
        return Samples(*(column[places] for column in self))


class Pool:
    """The best sample for each slice, count and budget, after paying for its sub-channels."""

    def __init__(self, market: Market) -> None:
        self._market = market
        held = np.zeros((0, market.problem.subchannel_count), bool)
        self._keep(Samples(np.zeros(0, np.int64), held, np.zeros(0), np.zeros(0)))

    def add(self, *parts: Samples) -> None:
        joined = map(
            np.concatenate, zip(self._kept.at(self._knapsack.front()), *parts, strict=True)
        )
        samples = Samples(*joined)
        self._keep(samples.at(np.isfinite(samples.value) & samples.held.any(axis=1)))

    def _keep(self, samples: Samples) -> None:
        market, subchannels = self._market, samples.held.shape[1]
        count_steps = min(subchannels, _MOST_COUNT_STEPS)
        offers = Offers(
            samples.owner,
            -(-samples.held.sum(axis=1) * count_steps // subchannels),
            np.rint(samples.budget_w / market.cell.total_power_w * _POWER_STEPS).astype(np.int64),
            samples.value - samples.held @ market.prices,
        )
        self._kept = samples
        self._knapsack = Knapsack(
            offers, market.problem.slice_count, np.zeros(count_steps + 1), _POWER_STEPS
        )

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
