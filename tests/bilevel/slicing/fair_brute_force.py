"""One slice's fair follower by listing every assignment. It shares no code with the product."""

import itertools
import math

import numpy as np
from scipy.optimize import brentq, minimize

from tests.bilevel.slicing.brute_force import BruteForce, splits


class FairBruteForce(BruteForce):
    """Rates come from the parent's water-filling, and the users' powers from SciPy."""

    def __init__(self, document, budget_w):
        super().__init__(document, budget_w)
        self.is_max_min = document["follower_objective"] == "max-min"

    def follower_value(self, rates):
        rates = np.array(rates)
        if self.is_max_min:
            return np.sort(rates / self.desired)[::-1][min(self.snr.shape) - 1]
        return np.log1p(1000 * rates / self.slice["min_rate_mbps"]).sum()

    def leader_value(self, rates):
        return sum(self.slice["price"] * rate + self.weight * (rate >= self.need) for rate in rates)

    def score(self, users, powers):
        users, powers = np.array(users), np.array(powers)
        rates = [
            self.rate(snr[users == user] * powers[users == user]).sum()
            for user, snr in enumerate(self.snr)
        ]
        return self.follower_value(rates), self.leader_value(rates)

    def _rate(self, gains, extra):
        return float(self.curve(gains)[0](extra)) if gains else 0.0

    def _least_w(self, gains, rate):
        if self._rate(gains, 0.0) >= rate:
            return 0.0
        if self._rate(gains, self.spare) < rate:
            return 2 * self.spare + 1
        most = min(self.spare, self.curve(gains)[1][-1])
        return brentq(lambda e: self._rate(gains, e) - rate, 0, most, xtol=1e-16, rtol=1e-15)

    def _most(self, held, least_w, objective):
        """The rates at which a concave objective is highest, with at least these powers."""
        free = self.spare - sum(least_w)
        rooms = [
            max(self.curve(g)[1][-1] - w, 0) if g else 0 for g, w in zip(held, least_w, strict=True)
        ]

        def rates(parts):
            return [
                self._rate(g, w + p * free) for g, w, p in zip(held, least_w, parts, strict=True)
            ]

        if free <= 1e-13 or sum(rooms) <= free:
            return rates(np.full(len(held), float(free > 1e-13)))
        start = np.array(rooms) / sum(rooms)
        unit = max(objective(rates(start)) - objective(rates(0 * start)), 1e-12)
        found = minimize(
            lambda parts: -objective(rates(parts)) / unit,
            start,
            method="SLSQP",
            jac="3-point",
            bounds=[(0, min(room / free, 1)) for room in rooms],
            constraints={"type": "ineq", "fun": lambda parts: 1 - parts.sum()},
            tol=1e-15,
        )
        return rates(found.x / max(found.x.sum(), 1))

    def _least_powers(self, held, level, lifted=()):
        return [
            self._least_w(gains, max(level * desired, self.need * (1 + 1e-12) * (user in lifted)))
            if gains
            else 0.0
            for user, (gains, desired) in enumerate(zip(held, self.desired, strict=True))
        ]

    def _follower_optimum(self, held, ceiling):
        if not self.is_max_min:
            rates = self._most(held, [0.0] * len(held), self.follower_value)
            return self.follower_value(rates), rates
        ceiling *= 1 - 1e-14

        def unspent(level):
            return self.spare - sum(self._least_powers(held, level))

        if unspent(ceiling) >= 0:
            return ceiling, None
        return brentq(unspent, 0, ceiling, xtol=1e-17, rtol=1e-15) * (1 - 1e-14), None

    def _best_for_leader(self, held, level):
        served, best = [user for user, gains in enumerate(held) if gains], -math.inf
        for size in range(len(served) + 1):
            for lifted in itertools.combinations(served, size):
                least_w = self._least_powers(held, level, lifted)
                if sum(least_w) <= self.spare + 1e-12:
                    best = max(best, self.leader_value(self._most(held, least_w, sum)))
        return best

    def solve(self):
        """The follower's optimum, and the leader's best value among the responses that tie."""
        users, subchannels = self.snr.shape
        assignments = {
            tuple(tuple(sorted(self.snr[u, np.equal(owners, u)])) for u in range(users))
            for owners in itertools.product(range(users), repeat=subchannels)
        }
        ceilings = {
            held: self.follower_value([self._rate(gains, self.spare) for gains in held])
            for held in assignments
        }
        optimum, solved = 0.0, []
        for held in sorted(assignments, key=ceilings.get, reverse=True):
            if ceilings[held] >= optimum - 1e-9 * max(1, optimum):
                solved.append((held, *self._follower_optimum(held, ceilings[held])))
                optimum = max(optimum, solved[-1][1])
        return optimum, max(
            self.leader_value(rates) if rates else self._best_for_leader(held, value)
            for held, value, rates in solved
            if value >= optimum - 1e-9 * max(1, optimum)
        )


def value_at_full_power(brute_force):
    """The follower's optimum if its budget never binds, and for max-min the leader's best tie.

    Users then share only the sub-channels, so a dynamic program over their sets finds both.
    """
    subchannels = brute_force.snr.shape[1]
    held = (np.arange(2**subchannels)[:, None] >> np.arange(subchannels)) & 1
    rates = brute_force.rate(brute_force.snr * brute_force.high) @ held.T
    sets, subsets = splits(subchannels)
    starts = np.searchsorted(sets, np.arange(len(held)))

    def best_split(terms, join):
        best = terms[0]
        for own in terms[1:]:
            best = np.maximum.reduceat(join(own[subsets], best[sets - subsets]), starts)
        return best[-1]

    if not brute_force.is_max_min:
        return best_split(np.log1p(1000 * rates / brute_force.slice["min_rate_mbps"]), np.add), None
    shares = rates / np.array(brute_force.desired)[:, None]
    optimum = best_split(shares, np.minimum)
    earned = brute_force.slice["price"] * rates + brute_force.weight * (rates >= brute_force.need)
    ties = shares >= optimum - 1e-9 * max(optimum, 1)
    return optimum, best_split(np.where(ties, earned, -np.inf), np.add)
