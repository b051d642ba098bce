"""Which sub-channels each slice gets, once the network has forecast who will use how many."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bilevel.compiled import kernel
from bilevel.slicing import Cell
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import UNASSIGNED, Floats, Integers

_BLOCK = 256
"""A matching takes cubic time, so more sub-channels than this are matched in several blocks."""


def match(cell: Cell, counts: Integers, shares: Floats, favours: Floats) -> Floats:
    """The slice of each sub-channel, for a batch of decisions.

    `counts` is by decision and slice; `shares` and `favours` by decision and user. Each user gets
    seats by its share, and the matching maximises the sum of (price + favour) × rate over all
    seats, with prices as shares of the highest.
    """
    subchannels = cell.snr_per_w.shape[1]
    power_w = np.clip(cell.total_power_w / subchannels, cell.min_power_w, cell.max_power_w)
    rates = subchannel_rates_mbps(cell, float(power_w))
    slice_of_user = np.arange(len(cell.price)).repeat(np.diff(cell.first_user))
    keenness = favours + cell.price[slice_of_user] / (cell.price.max() or 1.0)
    seated = _seat(cell.first_user, counts, shares)
    owners = np.full((len(counts), subchannels), float(UNASSIGNED))
    by_strength, blocks = np.argsort(rates.sum(axis=0)), -(-subchannels // _BLOCK)
    for block in range(blocks):
        columns = by_strength[block::blocks]
        block_rates = rates[:, columns]
        for row, users in enumerate(seated[:, block::blocks]):
            worth = keenness[row, users, None] * block_rates[users]
            _, taken = linear_sum_assignment(worth, maximize=True)
            owners[row, columns[taken]] = slice_of_user[users]
    return owners


@kernel
def _seat(first_user: Integers, counts: Integers, shares: Floats) -> Integers:
    """The user of each seat, by largest remainder. All rows of `counts` have the same sum."""
    seats = 0
    for count in counts[0]:
        seats += count
    seated, owed = np.empty((len(counts), seats), np.int64), np.empty(shares.shape[1])
    for row in range(len(counts)):
        seat = 0
        for owner in range(counts.shape[1]):
            first, end = first_user[owner], first_user[owner + 1]
            for user in range(first, end):
                owed[user] = shares[row, user] * counts[row, owner]
            for _ in range(counts[row, owner]):
                neediest = first
                for user in range(first, end):
                    if owed[user] > owed[neediest]:
                        neediest = user
                seated[row, seat] = neediest
                owed[neediest] -= 1.0
                seat += 1
    return seated
