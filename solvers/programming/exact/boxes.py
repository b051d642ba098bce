"""A box: a set of one slice's possible outcomes, with a bound on what the leader earns from them.

Its outcomes agree on each user's number of sub-channels and on who is covered. They range over
intervals of the budget and of each user's share of it, and over who may hold each sub-channel.
"""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing import Cell, SlicingProblem
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import Floats, Integers
from solvers.programming.limits import Limits
from solvers.search.slicing.knapsack import Offers

MOST_USERS: Final = 6
"""Of one slice."""
MOST_SUBCHANNELS: Final = 40
MOST_SLICES: Final = 20
MOST_PATTERNS: Final = 1_000_000
MOST_BOXES: Final = 300_000
DEVIATIONS: Final = 3
VALUE, FIRST_COVER, FIRST_CUT = 0, 1, 1 + MOST_USERS
ROWS: Final = FIRST_CUT + DEVIATIONS
"""A box's linear program has the leader's value, a cover row for each user, and the cuts."""
SLIP: Final = 1e-11
"""Shares may break their limits by this much before rounding is ruled out as the cause."""

BOX: Final = np.dtype(
    [
        ("low_w", "f8"),
        ("high_w", "f8"),
        ("low_share", "f8", MOST_USERS),
        ("high_share", "f8", MOST_USERS),
        ("bound", "f8"),  # On the leader's earnings, less the prices of the sub-channels.
        ("slack", "f4"),  # How far the bound is above an outcome that the follower has granted.
        ("multiplier", "f4", ROWS),
        # The outcome that the bound rests on: `share` and `holder`. A rival nearly ties with it.
        ("share", "f8", MOST_USERS),
        ("deviation_share", "f4", (DEVIATIONS, MOST_USERS)),
        ("owner", "i2"),
        ("users", "i1"),
        ("subchannels", "i1"),
        ("is_stale", "?"),
        ("is_fixed", "?"),  # Whether each sub-channel has one possible holder left.
        ("cuts_since_split", "i1"),
        ("count", "i1", MOST_USERS),
        ("covered", "i1", MOST_USERS),
        # A bit for each user who may hold the sub-channel. The next bit is for all other slices.
        ("allowed", "u1", MOST_SUBCHANNELS),
        ("holder", "i1", MOST_SUBCHANNELS),
        ("rival_differs", "i1", MOST_SUBCHANNELS),
        ("deviation_count", "i1", (DEVIATIONS, MOST_USERS)),
        ("deviation_taker", "i1", (DEVIATIONS, MOST_SUBCHANNELS)),
    ],
    align=True,
)


class OutOfReachError(Exception):
    """The problem is past what boxes can describe or list."""


class Patterns:
    """Every way to give a slice's users counts of sub-channels, and to call them covered or not."""

    def __init__(self, problem: SlicingProblem, limits: Limits, prices: Floats) -> None:
        if (objective := problem.file.follower_objective) != "paper":
            raise OutOfReachError(f"boxes hold for the paper's follower and not for {objective}")
        if problem.subchannel_count > MOST_SUBCHANNELS:
            raise OutOfReachError(f"it has over {MOST_SUBCHANNELS} sub-channels")
        if problem.slice_count > MOST_SLICES:
            raise OutOfReachError(f"it has over {MOST_SLICES} slices")
        if problem.users_per_slice.max() > MOST_USERS:
            raise OutOfReachError(f"a slice has over {MOST_USERS} users")
        self._problem, self._limits, self._prices = problem, limits, prices
        self._least_rate_mbps = subchannel_rates_mbps(limits.cell, limits.cell.min_power_w)
        parts = [self._of_slice(owner) for owner in range(problem.slice_count)]
        self._states, values = map(np.concatenate, zip(*parts, strict=True))
        owners = np.repeat(np.arange(len(parts)), [len(part) for part, _ in parts])
        sizes = (self._states // 2).sum(axis=1, dtype=np.int64)
        self.offers = Offers(owners, sizes, np.zeros_like(sizes), values)
        """Each at the highest power, and free of charge for it."""

    def _of_slice(self, owner: int) -> tuple[NDArray[np.int8], Floats]:
        """A user's state is twice its count, plus 1 if it is covered."""
        limits, cell = self._limits, self._problem.cell
        states, values = np.zeros((1, MOST_USERS), np.int8), np.zeros(1)
        counts, covered = np.divmod(np.arange(2 * limits.usable + 2), 2)
        for member, user in enumerate(range(cell.first_user[owner], cell.first_user[owner + 1])):
            gains = limits.price[user] * limits.top_rate_mbps[user] - self._prices
            own = _sums(-np.sort(-gains))[counts] + cell.coverage_weight * covered
            may_miss = _sums(np.sort(self._least_rate_mbps[user])) < cell.min_rate_mbps[owner]
            possible = np.where(covered, counts >= limits.fewest[user], may_miss[counts])
            left = limits.usable - (states // 2).sum(axis=1)
            before, state = np.nonzero(possible & (counts <= left[:, np.newaxis]))
            if len(before) * self._problem.slice_count > MOST_PATTERNS:
                raise OutOfReachError(
                    f"its users can share sub-channels in over {MOST_PATTERNS:,} ways"
                )
            states, values = states[before], values[before] + own[state]
            states[:, member] = state
        return states[states.any(axis=1)], values[states.any(axis=1)]

    def boxes(self, chosen: Integers) -> Records:
        """The widest box of each chosen pattern."""
        if len(chosen) > MOST_BOXES // 2:
            raise OutOfReachError(f"{len(chosen):,} ways to share sub-channels could be the best")
        boxes, cell = np.zeros(len(chosen), BOX), self._problem.cell
        boxes["owner"], boxes["subchannels"], _, boxes["bound"] = (c[chosen] for c in self.offers)
        boxes["users"] = self._problem.users_per_slice[boxes["owner"]]
        boxes["count"], boxes["covered"] = np.divmod(self._states[chosen], 2)
        boxes["low_w"] = boxes["subchannels"] * cell.min_power_w
        boxes["high_w"] = np.maximum(self._limits.cell.total_power_w, boxes["low_w"])
        boxes["high_share"] = boxes["share"] = 1.0
        bits = (boxes["count"] > 0) @ (1 << np.arange(MOST_USERS)) | 1 << boxes["users"]
        boxes["allowed"] = bits[:, np.newaxis]
        boxes["holder"], boxes["slack"], boxes["is_stale"] = -1, math.inf, True
        return boxes


def _sums(values: Floats) -> Floats:
    return np.concatenate([[0.0], values.cumsum()])


@fused_kernel
def may_hold(box: Record, member: int, subchannel: int) -> bool:
    return box.allowed[subchannel] >> member & 1 == 1


@fused_kernel
def is_settled(box: Record, subchannel: int) -> bool:
    return box.allowed[subchannel] & (box.allowed[subchannel] - 1) == 0


@inner_kernel
def narrow_shares(cell: Cell, box: Record) -> bool:
    """Apply the power limits to the shares. False if no outcome is left."""
    spare = 1.0
    for member in range(box.users):
        floor = box.count[member] * cell.min_power_w / box.high_w
        box.low_share[member] = max(box.low_share[member], floor)
        spare -= box.low_share[member]
    for member in range(box.users):
        low, ceiling = box.low_share[member], box.count[member] * cell.max_power_w / box.low_w
        high = min(box.high_share[member], ceiling, low + spare)
        if high < low - SLIP:
            return False
        box.high_share[member] = max(high, low)
    return True


@inner_kernel
def extreme_sum(values: Floats, size: int, wanted: int, sign: float) -> float:
    """The sum of the `wanted` highest (sign 1) or lowest (−1) of the first `size` values.

    It reorders them.
    """
    total = 0.0
    for place in range(min(wanted, size)):
        best = place
        for other in range(place + 1, size):
            if sign * values[other] > sign * values[best]:
                best = other
        values[place], values[best] = values[best], values[place]
        total += values[place]
    return total
