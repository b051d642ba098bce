"""Annealing's steps, on many chains at once. A move changes two slices, or one alone."""

import math
from typing import NamedTuple

from bilevel.compiled import fused_kernel, inner_kernel, lean_kernel
from bilevel.slicing import Cell
from bilevel.variables import Floats, Integers

DRAWS = 72
"""Uniform numbers for one move."""
_SWAPS, _TRANSFERS = 0.5, 0.93
"""The shares of swaps, and of swaps and transfers of power. The rest give a sub-channel away."""
_UNSCREENED, _WITH_POWER = 0.1, 0.35
"""The shares of swaps that are tried however poor they look, and that move power too."""
_ALONE, _TO_NOBODY = 0.6, 0.03
"""The shares of transfers and of gifts that have no second slice."""
_EXACTLY = 1e-12
_FIRST_TRY = 8


class Chains(NamedTuple):
    rows: Floats
    """Leader rows."""
    earned: Floats
    """By each slice."""
    users: Integers
    """Of each sub-channel, in the followers' response."""


@fused_kernel
def _replacement_gain(
    income: Floats, row: Floats, users: Integers, leaving: int, coming: int
) -> float:
    """What a slice gains if its users keep their counts, and up to two change a sub-channel."""
    user = users[leaving]
    if user < 0:
        return 0.0
    best = income[user, coming]
    for other in range(len(users)):
        if row[other] == row[leaving]:
            mate = users[other]
            best = max(best, income[user, other] + income[mate, coming] - income[mate, other])
    return best - income[user, leaving]


@inner_kernel
def _pick_swap(
    income: Floats, row: Floats, users: Integers, least_gain: float, draws: Floats
) -> tuple[int, int]:
    """The first random pair that may gain enough, which spares most calls of the follower."""
    best_gain, best = -math.inf, (0, 0)
    for place in range(_FIRST_TRY, DRAWS, 2):
        one, other = int(draws[place] * len(users)), int(draws[place + 1] * len(users))
        if row[one] != row[other]:
            gain = _replacement_gain(income, row, users, one, other)
            gain += _replacement_gain(income, row, users, other, one)
            if gain > best_gain:
                best_gain, best = gain, (one, other)
            if gain >= least_gain:
                break
    return best


@fused_kernel
def _unused_w(cell: Cell, row: Floats) -> float:
    unused_w = cell.total_power_w
    for place in range(cell.snr_per_w.shape[1], len(row)):
        unused_w -= row[place]
    return unused_w


@inner_kernel
def _transfer(cell: Cell, row: Floats, giver: int, taker: int, power_w: float) -> None:
    """Move as near to `power_w` as the floors allow. Using up the power exactly ends a move."""
    subchannels, unused_w = cell.snr_per_w.shape[1], _unused_w(cell, row)
    if min(giver, taker) < 0 and abs(unused_w) > _EXACTLY * cell.total_power_w:
        exact_w = unused_w if giver < 0 else -unused_w
        power_w = exact_w if power_w / exact_w > 1.0 else power_w
    for owner, change_w in ((giver, -power_w), (taker, power_w)):
        if owner >= 0:
            floor_w = 0.0
            for subchannel in range(subchannels):
                floor_w += cell.min_power_w * (row[subchannel] == owner)
            budget_w = min(row[subchannels + owner] + change_w, cell.total_power_w)
            row[subchannels + owner] = max(budget_w, floor_w) if floor_w else 0.0


@inner_kernel
def _move(
    cell: Cell, income: Floats, row: Floats, users: Integers, least_gain: float, draws: Floats
) -> tuple[int, int]:
    """Change `row`, and give the two parties. They are the same if no move was made."""
    subchannels, slices = len(users), len(cell.price)
    power_w = cell.total_power_w / slices * math.copysign(0.4 * 2e-3 ** draws[1], draws[2] - 0.5)
    if draws[0] < _SWAPS:
        least_gain = -math.inf if draws[3] < _UNSCREENED else least_gain
        one, other = _pick_swap(income, row, users, least_gain, draws)
        giver, taker = int(row[one]), int(row[other])
        row[one], row[other] = taker, giver
        power_w *= draws[4] < _WITH_POWER
    else:
        subchannel = int(draws[3] * subchannels)
        giver = int(row[subchannel]) if draws[0] >= _TRANSFERS else int(draws[3] * slices)
        taker = (giver + 1 + int(draws[4] * (slices - (giver >= 0)))) % slices
        if draws[5] < (_ALONE if draws[0] < _TRANSFERS else _TO_NOBODY) or taker == giver:
            taker = -1
        if draws[0] >= _TRANSFERS:
            row[subchannel] = taker
            power_w += cell.max_power_w * draws[6] ** 2
    _transfer(cell, row, giver, taker, power_w)
    return giver, taker


@lean_kernel
def propose(
    cell: Cell,
    income: Floats,
    chains: Chains,
    least_gains: Floats,
    trials: Floats,
    parties: Integers,
    draws: Floats,
    alone: Floats,
) -> None:
    """Fill in each chain's trial row, its two parties, and a row for each of them alone."""
    subchannels = chains.users.shape[1]
    for chain in range(len(trials)):
        row = trials[chain]
        for place in range(len(row)):
            row[place] = chains.rows[chain, place]
        pair = _move(cell, income, row, chains.users[chain], least_gains[chain], draws[chain])
        for side in range(2):
            owner = parties[chain, side] = pair[side] if pair[0] != pair[1] else -1
            for place in range(len(row)):
                unowned = place < subchannels and row[place] != owner
                alone[2 * chain + side, place] = -1.0 if unowned else row[place]


@lean_kernel
def settle(
    cell: Cell,
    fine_per_w: float,
    chains: Chains,
    least_gains: Floats,
    trials: Floats,
    parties: Integers,
    earned: Floats,
    users: Integers,
) -> None:
    """Take each trial that gains enough. `earned` and `users` belong to the rows of `alone`."""
    for chain in range(len(trials)):
        before_w, after_w = _unused_w(cell, chains.rows[chain]), _unused_w(cell, trials[chain])
        gain, pair = fine_per_w * (min(after_w, 0.0) - min(before_w, 0.0)), parties[chain]
        for side in range(2):
            if pair[side] >= 0:
                gain += earned[2 * chain + side] - chains.earned[chain, pair[side]]
        if pair[0] == pair[1] or not gain >= least_gains[chain]:
            continue
        for place in range(trials.shape[1]):
            chains.rows[chain, place] = trials[chain, place]
        for side in range(2):
            if pair[side] >= 0:
                chains.earned[chain, pair[side]] = earned[2 * chain + side]
            for subchannel in range(users.shape[1]):
                if trials[chain, subchannel] == pair[side]:
                    chains.users[chain, subchannel] = users[2 * chain + side, subchannel]


@lean_kernel
def best_feasible(cell: Cell, chains: Chains) -> tuple[float, int]:
    """The highest value of a chain that keeps to the total power, and that chain."""
    best, top = -math.inf, 0
    for chain in range(len(chains.rows)):
        value = 0.0
        for earned in chains.earned[chain]:
            value += earned
        if value > best and _unused_w(cell, chains.rows[chain]) >= -_EXACTLY * cell.total_power_w:
            best, top = value, chain
    return best, top
