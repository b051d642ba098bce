"""One slice's follower by exhaustive search. It shares no code with the product."""

import functools
import itertools
import math

import numpy as np
from scipy.optimize import brentq


class BruteForce:
    def __init__(self, document, budget_w):
        (self.slice,) = document["slices"]
        self.weight, self.budget_w = document["coverage_weight"], budget_w
        self.low, self.high = document["min_power_w"], document["max_power_w"]
        self.mhz = document["subchannel_bandwidth_hz"] / 1e6
        self.cap = document.get("max_spectral_efficiency", math.inf)
        noise_w = 10 ** (document["noise_dbm_per_hz"] / 10) / 1000 * self.mhz * 1e6
        self.snr = 10 ** (np.array([u["gain_db"] for u in self.slice["users"]]) / 10) / noise_w
        self.desired = [u["desired_rate_mbps"] for u in self.slice["users"]]
        self.need = self.slice["min_rate_mbps"] * (1 - 1e-9)
        self.spare = max(budget_w - self.low * self.snr.shape[1], 0)
        self.curve = functools.cache(self._curve)

    def rate(self, snr):
        return self.mhz * np.minimum(np.log1p(snr) / np.log(2), self.cap)

    def score(self, users, powers):
        """(follower's value, leader's value) of a response, straight from the definitions."""
        users, powers = np.array(users), np.array(powers)
        follower = leader = 0.0
        for user, desired in enumerate(self.desired):
            mine = users == user
            rate = self.rate(self.snr[user, mine] * powers[mine]).sum()
            leader += self.slice["price"] * rate
            if rate >= self.need:
                follower += (rate / desired) ** (powers[mine].sum() / self.budget_w)
                leader += self.weight
        return follower, leader

    def _curve(self, snr):
        """The best rate as a function of extra power, its kinks, and the least that covers."""
        snr = np.array(snr)
        top = np.clip((2**self.cap - 1) / snr, self.low, self.high)
        levels = np.unique([self.low + 1 / snr, top + 1 / snr])
        powers = np.clip(levels[:, None] - 1 / snr, self.low, top)
        powers[0], powers[-1] = self.low, top
        kinks = (powers - self.low).sum(axis=1)

        def rate(extra):
            spread = np.array([np.interp(extra, kinks, column) for column in powers.T])
            return self.rate(spread.T * snr).T.sum(axis=0)

        most = min(len(snr) * (self.high - self.low), self.spare)
        if rate(most) < self.need:
            return rate, kinks, None, most
        covered = rate(0.0) >= self.need
        least = 0.0 if covered else brentq(lambda e: rate(e) - self.need, 0, most, xtol=1e-15)
        return rate, kinks, least, most

    def _best_powers(self, held, zooms):
        """Grid search, with each user in turn also taking exactly what the others leave."""
        curves = [self.curve(snr) for _, snr in held]
        best = (-math.inf, None)
        for taker in [None, *range(len(held))]:
            ranges, found = [(least, most) for _, _, least, most in curves], None
            for _ in range(zooms):
                axes = [
                    np.r_[np.linspace(low, high, 13), kinks[(low < kinks) & (kinks < high)]]
                    if index != taker
                    else [0.0]
                    for index, ((low, high), (_, kinks, _, _)) in enumerate(
                        zip(ranges, curves, strict=True)
                    )
                ]
                extra = np.array(np.meshgrid(*axes)).reshape(len(held), -1)
                if taker is not None:
                    extra[taker] = np.minimum(self.spare - extra.sum(axis=0), curves[taker][3])
                    extra = extra[:, extra[taker] >= curves[taker][2]]
                extra = extra[:, extra.sum(axis=0) <= self.spare * (1 + 1e-14)]
                if not extra.size:
                    break
                value = sum(
                    (curve[0](e) / self.desired[user])
                    ** ((e + len(snr) * self.low) / self.budget_w)
                    for (user, snr), curve, e in zip(held, curves, extra, strict=True)
                )
                found = extra[:, value.argmax()]
                if value.max() > best[0]:
                    best = (value.max(), found)
                ranges = [
                    (max(least, at - (high - low) / 6), min(most, at + (high - low) / 6))
                    for at, (low, high), (_, _, least, most) in zip(
                        found, ranges, curves, strict=True
                    )
                ]
        return best

    def _choices(self):
        """Every assignment with every set of users to cover: (covered users' gains, the rest's)."""
        users, subchannels = self.snr.shape
        choices = set()
        for owners in itertools.product(range(users), repeat=subchannels):
            gains = {u: tuple(sorted(self.snr[u, np.equal(owners, u)])) for u in set(owners)}
            able = [u for u in gains if self.curve(gains[u])[2] is not None]
            for size in range(len(able) + 1):
                for covered in itertools.combinations(able, size):
                    rest = sorted(g for u in gains if u not in covered for g in gains[u])
                    choices.add((tuple((u, gains[u]) for u in covered), tuple(rest)))
        return choices

    def solve(self):
        """The follower's optimum, and the leader's best value among the responses that tie."""
        choices = self._choices()
        rough = {held: self._best_powers(held, 1)[0] for held in {c[0] for c in choices} if held}
        close = 0.99 * max(rough.values(), default=0.0)
        exact = {
            held: self._best_powers(held, 16) for held in rough if rough[held] >= max(close, 0)
        }
        exact[()] = (0.0, [])
        optimum = max(value for value, _ in exact.values())
        earnings = []
        for held, rest in choices:
            value, extra = exact.get(held, (-math.inf, None))
            if value >= optimum - 1e-9 * max(1, optimum):
                rate = sum(self.curve(snr)[0](e) for (_, snr), e in zip(held, extra, strict=True))
                rate += self.curve(rest)[0](self.spare - sum(extra)) if rest else 0.0
                earnings.append(self.slice["price"] * rate + self.weight * len(held))
        return optimum, max(earnings)


@functools.cache
def splits(subchannels):
    """Every (set, subset) of the sub-channels as bit masks, sorted by set."""
    sets = subsets = np.zeros(1, int)
    for bit in 1 << np.arange(subchannels):
        sets, subsets = np.r_[sets, sets + bit, sets + bit], np.r_[subsets, subsets, subsets + bit]
    order = np.argsort(sets)
    return sets[order], subsets[order]


def value_with_ample_power(brute_force):
    """A value that the follower can reach, and nearly its best, if its budget never binds.

    Users then share only the sub-channels, so a dynamic program over their sets goes further than
    `solve`. A user tries each kink of its water-filling, its cover threshold and its ceiling.
    """
    subchannels = brute_force.snr.shape[1]
    held = (np.arange(2**subchannels)[:, None] >> np.arange(subchannels)) & 1
    sets, subsets = splits(subchannels)
    best = np.zeros(len(held))
    for snr, desired in zip(brute_force.snr, brute_force.desired, strict=True):
        top = np.clip((2**brute_force.cap - 1) / snr, brute_force.low, brute_force.high)

        def totals(level, snr=snr, top=top):
            powers = np.clip(level[:, None] - 1 / snr, brute_force.low, top)
            return (held * brute_force.rate(snr * powers)).sum(axis=1), (held * powers).sum(axis=1)

        kinks = np.r_[brute_force.low + 1 / snr, top + 1 / snr]
        low, high = np.full(len(held), kinks.min()), np.full(len(held), kinks.max())
        for _ in range(35):
            middle = (low + high) / 2
            covered = totals(middle)[0] >= brute_force.need
            low, high = np.where(covered, low, middle), np.where(covered, middle, high)
        options = [totals(level) for level in (high, *kinks[:, None])]
        options.append((totals(kinks.max(keepdims=True))[0], held.sum(axis=1) * brute_force.high))
        own = np.max(
            [
                (rate >= brute_force.need) * (rate / desired) ** (power / brute_force.budget_w)
                for rate, power in options
            ],
            axis=0,
        )
        starts = np.searchsorted(sets, np.arange(len(held)))
        best = np.maximum.reduceat(own[subsets] + best[sets - subsets], starts)
    return best[-1]
