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
    seated = seat(cell, counts, shares)
    owners = np.full((len(counts), subchannels), float(UNASSIGNED))
    by_strength, blocks = np.argsort(rates.sum(axis=0)), -(-subchannels // _BLOCK)
    for block in range(blocks):
        columns = by_strength[block::blocks]
        block_rates = rates[:, columns]
        for row, seats in enumerate(seated[:, block::blocks]):
            users = seats[seats != UNASSIGNED]
            worth = keenness[row, users, None] * block_rates[users]
            _, taken = linear_sum_assignment(worth, maximize=True)
            owners[row, columns[taken]] = slice_of_user[users]
    return owners


@kernel
def seat(cell: Cell, counts: Integers, shares: Floats) -> Integers:
    """The user of each seat, by largest remainder. There are as many seats as sub-channels."""
    users, subchannels = cell.snr_per_w.shape
    seated, owed = np.full((len(counts), subchannels), UNASSIGNED), np.empty(users)
    for row in range(len(counts)):
        place = 0
        for owner in range(counts.shape[1]):
            first, end = cell.first_user[owner], cell.first_user[owner + 1]
            for user in range(first, end):
                owed[user] = shares[row, user] * counts[row, owner]
            for _ in range(counts[row, owner]):
                neediest = first
                for user in range(first, end):
                    if owed[user] > owed[neediest]:
                        neediest = user
                seated[row, place] = neediest
                owed[neediest] -= 1.0
                place += 1
    return seated
