"""The objectives of the proportional-fair and max-min followers."""

import math

import numpy as np

from bilevel.compiled import inner_kernel, kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.formulas import user_totals
from bilevel.variables import Floats

OFFSET_SHARE = 1e-3
"""Of the promised rate. Proportional fairness adds it to each rate, so that 0 has a logarithm."""


@inner_kernel
def utility(rate: float, offset: float) -> float:
    """A user's term under proportional fairness."""
    return math.log1p(rate / offset)


@kernel
def follower_values(cell: Cell, leader: Floats, follower: Floats, is_max_min: bool) -> Floats:
    """Each slice's objective, shape (batch, slices)."""
    users, subchannels = cell.snr_per_w.shape
    values = np.zeros((len(leader), len(cell.price)))
    rate, power = np.empty(users), np.empty(users)
    for row in range(len(leader)):
        user_totals(cell, leader[row], follower[row], rate, power)
        for owner in range(len(cell.price)):
            given, served, least, total = 0, 0, math.inf, 0.0
            for subchannel in range(subchannels):
                given += int(leader[row, subchannel]) == owner
            first, end = cell.first_user[owner], cell.first_user[owner + 1]
            for user in range(first, end):
                if rate[user] > 0.0 and is_max_min:
                    served += 1
                    least = min(least, rate[user] / cell.desired_rate_mbps[user])
                elif not is_max_min:
                    total += utility(rate[user], OFFSET_SHARE * cell.min_rate_mbps[owner])
            values[row, owner] = least if served >= max(min(end - first, given), 1) else total
    return values
