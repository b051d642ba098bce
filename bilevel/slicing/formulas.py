"""The slicing model's formulas, each written once: scalars first, then batches of rows.

With K sub-channels, a leader row is K slice indices and then each slice's budget. A follower row
is K user indices, counted within the slice, and then K powers.
"""

import math

import numpy as np

from bilevel.compiled import kernel, lean_kernel
from bilevel.slicing.cell import Cell
from bilevel.variables import Floats

TOLERANCE = 1e-9
"""Relative, for coverage and for the power constraints."""


@lean_kernel
def shannon_mbps(bandwidth_mhz: float, snr: float) -> float:
    # Only small values need `log1p`, which takes three times as long.
    return bandwidth_mhz / math.log(2.0) * (math.log(1.0 + snr) if snr > 1.0 else math.log1p(snr))


@lean_kernel
def rate_mbps(cell: Cell, snr: float) -> float:
    """The rate of one sub-channel."""
    capped_mbps = cell.bandwidth_mhz * cell.max_spectral_efficiency
    return min(shannon_mbps(cell.bandwidth_mhz, snr), capped_mbps)


@lean_kernel
def saturation_snr(cell: Cell) -> float:
    """The SNR from which the cap holds the rate still."""
    return math.expm1(cell.max_spectral_efficiency * math.log(2.0))


@lean_kernel
def cover_rate_mbps(min_rate_mbps: float) -> float:
    """The least rate that covers a user."""
    return min_rate_mbps * (1.0 - TOLERANCE)


@lean_kernel
def satisfaction(rate: float, desired_rate: float, power_w: float, budget_w: float) -> float:
    """A covered user's term in its follower's objective."""
    return (rate / desired_rate) ** (power_w / budget_w)


@lean_kernel
def earnings(price: float, coverage_weight: float, rate: float, covered_users: int) -> float:
    """What the leader earns from users of one slice with this rate in all."""
    return price * rate + coverage_weight * covered_users


@kernel
def subchannel_rates_mbps(cell: Cell, power_w: float) -> Floats:
    """Every user's rate on every sub-channel at one power, shape (users, sub-channels)."""
    rates = np.empty_like(cell.snr_per_w)
    for user in range(rates.shape[0]):
        for subchannel in range(rates.shape[1]):
            rates[user, subchannel] = rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
    return rates


@lean_kernel
def user_totals(cell: Cell, leader: Floats, follower: Floats, rate: Floats, power: Floats) -> None:
    """Fill `rate` and `power` with each user's totals, for one row of each level."""
    subchannels = cell.snr_per_w.shape[1]
    rate[:] = 0.0
    power[:] = 0.0
    for subchannel in range(subchannels):
        owner, member = int(leader[subchannel]), int(follower[subchannel])
        if 0 <= owner < len(cell.price):
            user = cell.first_user[owner] + member
            if member >= 0 and user < cell.first_user[owner + 1]:
                power_w = max(follower[subchannels + subchannel], 0.0)
                rate[user] += rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
                power[user] += power_w


@kernel
def leader_values(cell: Cell, leader: Floats, follower: Floats) -> Floats:
    """The leader's objective, shape (batch,)."""
    values = np.zeros(len(leader))
    rate, power = np.empty(len(cell.snr_per_w)), np.empty(len(cell.snr_per_w))
    for row in range(len(leader)):
        user_totals(cell, leader[row], follower[row], rate, power)
        for owner in range(len(cell.price)):
            for user in range(cell.first_user[owner], cell.first_user[owner + 1]):
                covered = int(rate[user] >= cover_rate_mbps(cell.min_rate_mbps[owner]))
                values[row] += earnings(
                    cell.price[owner], cell.coverage_weight, rate[user], covered
                )
    return values


@kernel
def follower_values(cell: Cell, leader: Floats, follower: Floats) -> Floats:
    """Each slice's objective, shape (batch, slices)."""
    users, subchannels = cell.snr_per_w.shape
    values = np.zeros((len(leader), len(cell.price)))
    rate, power = np.empty(users), np.empty(users)
    for row in range(len(leader)):
        user_totals(cell, leader[row], follower[row], rate, power)
        for owner in range(len(cell.price)):
            budget_w = leader[row, subchannels + owner]
            for user in range(cell.first_user[owner], cell.first_user[owner + 1]):
                if rate[user] >= cover_rate_mbps(cell.min_rate_mbps[owner]):
                    desired = cell.desired_rate_mbps[user]
                    values[row, owner] += satisfaction(rate[user], desired, power[user], budget_w)
    return values


@kernel
def floor_shortfall_w(cell: Cell, leader: Floats) -> Floats:
    """How far each budget is below what its sub-channels need, shape (batch, slices)."""
    subchannels = cell.snr_per_w.shape[1]
    shortfall = np.empty((len(leader), len(cell.price)))
    for row in range(len(leader)):
        for owner in range(len(cell.price)):
            shortfall[row, owner] = -leader[row, subchannels + owner]
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if 0 <= owner < len(cell.price):
                shortfall[row, owner] += cell.min_power_w * (1.0 - TOLERANCE)
    return shortfall


UNSERVED, POWER_RANGE, OVERSPENT = range(3)


@kernel
def follower_excess(cell: Cell, leader: Floats, follower: Floats) -> Floats:
    """By how much each slice breaks each of its three constraints, shape (3, batch, slices)."""
    subchannels = cell.snr_per_w.shape[1]
    excess = np.zeros((3, len(leader), len(cell.price)))
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if 0 <= owner < len(cell.price):
                members = cell.first_user[owner + 1] - cell.first_user[owner]
                power_w = follower[row, subchannels + subchannel]
                excess[UNSERVED, row, owner] += not 0 <= follower[row, subchannel] < members
                excess[POWER_RANGE, row, owner] += max(
                    cell.min_power_w * (1.0 - TOLERANCE) - power_w,
                    power_w - cell.max_power_w * (1.0 + TOLERANCE),
                    0.0,
                )
                excess[OVERSPENT, row, owner] += power_w
        for owner in range(len(cell.price)):
            allowed_w = leader[row, subchannels + owner] * (1.0 + TOLERANCE)
            excess[OVERSPENT, row, owner] = max(excess[OVERSPENT, row, owner] - allowed_w, 0.0)
    return excess
