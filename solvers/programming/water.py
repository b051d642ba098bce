"""Water-filling for the relaxation: its tangents, and the best powers for an assignment.

At water level L, a sub-channel gets L − 1/(SNR per watt), within its limits. A user's rate then
rises by bandwidth / (L · ln 2) for each further watt. An infinite level fills everything.
"""

import math

import numpy as np

from bilevel.compiled import fused_kernel, inner_kernel, kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.formulas import rate_mbps, saturation_snr
from bilevel.variables import Flags, Floats, Integers

_LOWEST_LEVEL_W, _HIGHEST_LEVEL_W = 1e-100, 1e100
_BISECTIONS = 64
_POWER_PRECISION = 1e-10


@fused_kernel
def filled_w(cell: Cell, user: int, subchannel: int, level_w: float) -> float:
    snr_per_w = cell.snr_per_w[user, subchannel]
    useful_w = min(cell.max_power_w, saturation_snr(cell) / snr_per_w)
    return max(min(level_w - 1.0 / snr_per_w, useful_w), cell.min_power_w)


@fused_kernel
def slope_mbps_per_w(cell: Cell, level_w: float) -> float:
    return cell.bandwidth_mhz / (level_w * math.log(2.0))


@kernel
def tangent(cell: Cell, user: int, level_w: float) -> tuple[float, Floats]:
    """A slope, and for each sub-channel the least intercept with rate ≤ intercept + slope · p."""
    slope = slope_mbps_per_w(cell, level_w)
    intercepts = np.empty(cell.snr_per_w.shape[1])
    for subchannel in range(len(intercepts)):
        power_w = filled_w(cell, user, subchannel, level_w)
        rate = rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
        intercepts[subchannel] = rate - slope * power_w
    return slope, intercepts


@inner_kernel
def _least_level_w(cell: Cell, users: Integers, user: int, needed_mbps: float) -> float:
    """The level at which `user` reaches a rate on its sub-channels, or the highest level."""
    low, high = _LOWEST_LEVEL_W, _HIGHEST_LEVEL_W
    for _ in range(_BISECTIONS):
        middle, rate = math.sqrt(low * high), 0.0
        for subchannel in range(len(users)):
            if users[subchannel] == user:
                power_w = filled_w(cell, user, subchannel, middle)
                rate += rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
        low, high = (low, middle) if rate >= needed_mbps else (middle, high)
    return high


@inner_kernel
def _pour(cell: Cell, users: Integers, level_w: Floats, power_w: Floats) -> float:
    """Fill `power_w` to each user's level, and give the total."""
    total_w = 0.0
    for subchannel in range(len(users)):
        user = users[subchannel]
        if user >= 0:
            power_w[subchannel] = filled_w(cell, user, subchannel, level_w[user])
            total_w += power_w[subchannel]
    return total_w


@kernel
def best_powers(
    cell: Cell, users: Integers, price: Floats, needed_mbps: Floats, covered: Flags
) -> tuple[Floats, Floats, Floats]:
    """The powers that earn most when sub-channel k serves `users[k]` and `covered` users are.

    Also gives each user's level, and the least level that covers it. Where the power does not
    cover them all, those who need the highest level are dropped.
    """
    cover_level_w, power_w = np.zeros(len(price)), np.zeros(len(users))
    floor_w, level_w = np.zeros(len(price)), np.zeros(len(price))
    for user in range(len(price)):
        if covered[user]:
            cover_level_w[user] = _least_level_w(cell, users, user, needed_mbps[user])
            floor_w[user] = cover_level_w[user]
    for _ in range(len(price)):
        if _pour(cell, users, floor_w, power_w) > cell.total_power_w:
            floor_w[floor_w.argmax()] = 0.0

    # At the optimum a further watt earns the same everywhere, so levels are in ratio to prices.
    low, high = _LOWEST_LEVEL_W, _HIGHEST_LEVEL_W
    for step in range(_BISECTIONS + 1):
        middle = math.sqrt(low * high) if step < _BISECTIONS else low
        for user in range(len(price)):
            level_w[user] = max(floor_w[user], price[user] * middle)
        fits = _pour(cell, users, level_w, power_w) <= cell.total_power_w
        low, high = (middle, high) if fits else (low, middle)
    return power_w, level_w, cover_level_w


@inner_kernel
def level_for_power_w(cell: Cell, user: int, subchannels: Integers, power_w: float) -> float:
    """The level at which a user's sub-channels take `power_w`; infinite if they take no more."""
    low, high, level_w, useful_w = math.inf, 0.0, power_w / len(subchannels), 0.0
    for subchannel in subchannels:
        noise_w = 1.0 / cell.snr_per_w[user, subchannel]
        low, high = min(low, noise_w), max(high, noise_w + cell.max_power_w)
        level_w += noise_w / len(subchannels)
        useful_w += filled_w(cell, user, subchannel, math.inf)
    if useful_w <= power_w:
        return math.inf
    for _ in range(_BISECTIONS):
        missing_w = power_w
        for subchannel in subchannels:
            missing_w -= filled_w(cell, user, subchannel, level_w)
        if abs(missing_w) <= _POWER_PRECISION * power_w:
            return level_w
        low, high = (level_w, high) if missing_w > 0 else (low, level_w)
        level_w = 0.5 * (low + high)
    return low
