"""Cuts: an outcome is possible only if its follower likes it as much as some change of it.

A deviation is a rule that turns every outcome of a box into another feasible response. It names the
taker of some sub-channels, passes others on at random to reach its counts, and sets the shares.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing import Cell
from bilevel.slicing.follower.task import TIE, Record
from bilevel.slicing.formulas import cover_rate_mbps, rate_mbps, satisfaction
from bilevel.variables import Floats
from solvers.programming.exact.boxes import (
    DEVIATIONS,
    FIRST_CUT,
    SLIP,
    extreme_sum,
    is_settled,
    may_hold,
)
from solvers.programming.exact.desk import Desk
from solvers.programming.exact.envelope import clear_row
from solvers.programming.water import filled_w, level_for_power_w

_INDIFFERENCE = 10 * TIE
"""What an outcome may lose against a deviation, relative."""
_RAISES = 3


@inner_kernel
def record(box: Record, response: Floats, budget_w: float, desk: Desk) -> int:
    """Keep the follower's response to the box's outcome as a deviation, and give its slot."""
    subchannels, slot, least_use = len(desk.places), 0, math.inf
    for member in range(box.users):
        desk.seats[member].wanted, desk.seats[member].power_w = 0, 0.0
    for subchannel in range(subchannels):
        if response[subchannel] >= 0:
            seat = desk.seats[int(response[subchannel])]
            seat.wanted += 1
            seat.power_w += response[subchannels + subchannel]
    for other in range(DEVIATIONS):
        alike, used = True, False
        for member in range(box.users):
            alike &= box.deviation_count[other, member] == desk.seats[member].wanted
            used |= box.deviation_count[other, member] > 0
        use = box.multiplier[FIRST_CUT + other] + 1e-30 * (used - 2 * alike)
        if use < least_use:
            slot, least_use = other, use
    box.multiplier[FIRST_CUT + slot] = 0.0
    for member in range(box.users):
        box.deviation_count[slot, member] = desk.seats[member].wanted
        box.deviation_share[slot, member] = desk.seats[member].power_w / budget_w
    for subchannel in range(subchannels):
        taker = int(response[subchannel]) if is_settled(box, subchannel) else -1
        box.deviation_taker[slot, subchannel] = taker
    return slot


@fused_kernel
def _fit_powers(cell: Cell, box: Record, slot: int, desk: Desk) -> None:
    """Give each seat a power near the deviation's share, feasible for the box's lowest budget."""
    spare_w, asked_w = box.low_w - box.subchannels * cell.min_power_w, 0.0
    for member in range(box.users):
        count, power_w = (
            box.deviation_count[slot, member],
            box.deviation_share[slot, member] * box.low_w,
        )
        extra_w = min(power_w, count * cell.max_power_w) - count * cell.min_power_w
        desk.seats[member].power_w = max(extra_w, 0.0)
        asked_w += max(extra_w, 0.0)
    for member in range(box.users):
        seat = desk.seats[member]
        if asked_w > max(spare_w, 0.0):
            seat.power_w *= max(spare_w, 0.0) / asked_w
        seat.power_w += box.deviation_count[slot, member] * cell.min_power_w


@fused_kernel
def _count_pools(box: Record, slot: int, desk: Desk) -> None:
    """How many sub-channels with no named taker each user has, and how many it is to have."""
    for member in range(box.users):
        seat = desk.seats[member]
        seat.pool, seat.wanted = box.count[member], box.deviation_count[slot, member]
    for subchannel in range(len(desk.places)):
        if box.deviation_taker[slot, subchannel] >= 0:
            taker = desk.seats[box.deviation_taker[slot, subchannel]]
            taker.wanted -= 1
            for member in range(box.users):
                seat = desk.seats[member]
                seat.pool -= may_hold(box, member, subchannel)


@fused_kernel
def chance(box: Record, giver: int, taker: int, desk: Desk) -> float:
    """That a sub-channel in the giver's pool goes to the taker."""
    source, target = desk.seats[giver], desk.seats[taker]
    if source.pool == 0 or giver == taker:
        return min(source.wanted, source.pool) / max(source.pool, 1)
    moving = 0
    for member in range(box.users):
        moving += max(desk.seats[member].wanted - desk.seats[member].pool, 0)
    moved = max(source.pool - source.wanted, 0) * max(target.wanted - target.pool, 0)
    return moved / (max(moving, 1) * source.pool)


@inner_kernel
def _rates(
    cell: Cell, box: Record, slot: int, taker: int, desk: Desk
) -> tuple[float, float, float]:
    """The taker's rate from its named sub-channels, and the least and the most in all.

    Its rate on each other one that it may get is left in `rates_mbps`.
    """
    user, seat, named, sources = cell.first_user[box.owner] + taker, desk.seats[taker], 0, 0
    for giver in range(box.users):
        sources |= (chance(box, giver, taker, desk) > 0.0) << giver
    even_w, free = seat.power_w / box.deviation_count[slot, taker], 0
    for subchannel in range(len(desk.places)):
        desk.rates_mbps[subchannel] = 0.0
        if box.deviation_taker[slot, subchannel] == taker:
            desk.places[named] = subchannel
            named += 1
        elif box.deviation_taker[slot, subchannel] < 0 and box.allowed[subchannel] & sources:
            rate = rate_mbps(cell, cell.snr_per_w[user, subchannel] * even_w)
            desk.rates_mbps[subchannel] = desk.numbers[free] = rate
            free += 1
    named_mbps = 0.0
    if named:
        level_w = level_for_power_w(cell, user, desk.places[:named], named * even_w)
        for subchannel in desk.places[:named]:
            power_w = filled_w(cell, user, subchannel, level_w)
            named_mbps += rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
    least_mbps = named_mbps + extreme_sum(desk.numbers, free, seat.wanted, -1.0)
    return named_mbps, least_mbps, named_mbps + extreme_sum(desk.numbers, free, seat.wanted, 1.0)


@inner_kernel
def _raise_power(cell: Cell, box: Record, slot: int, taker: int, factor: float, desk: Desk) -> bool:
    """Multiply the taker's power, out of what is unspent and then from the richest other user."""
    unspent_w, donor, most_w = box.low_w, taker, 0.0
    for member in range(box.users):
        power_w = desk.seats[member].power_w
        unspent_w -= power_w
        extra_w = power_w - box.deviation_count[slot, member] * cell.min_power_w
        if member != taker and extra_w > most_w:
            donor, most_w = member, extra_w
    seat, ceiling_w = desk.seats[taker], box.deviation_count[slot, taker] * cell.max_power_w
    more_w = min(seat.power_w * factor, ceiling_w) - seat.power_w
    if not 0.0 < more_w <= max(unspent_w, 0.0) + most_w:
        return False
    giver = desk.seats[donor]
    giver.power_w -= max(more_w - max(unspent_w, 0.0), 0.0)
    seat.power_w += more_w
    return True


@inner_kernel
def write_cut(cell: Cell, box: Record, slot: int, desk: Desk) -> None:
    """The outcome's follower value from above, less the deviation's from below."""
    row, first_user = FIRST_CUT + slot, cell.first_user[box.owner]
    needed = cover_rate_mbps(cell.min_rate_mbps[box.owner]) * (1.0 + SLIP)
    clear_row(box, row, desk)
    _count_pools(box, slot, desk)
    _fit_powers(cell, box, slot, desk)
    # A term counts only if its user is covered on the worst sub-channels that it may get.
    for taker in range(box.users):
        for _ in range(_RAISES if box.deviation_count[slot, taker] else 0):
            _, least_mbps, most_mbps = _rates(cell, box, slot, taker, desk)
            if least_mbps >= needed or most_mbps < 0.9 * needed:
                break
            bits = (needed - least_mbps) / (box.deviation_count[slot, taker] * cell.bandwidth_mhz)
            factor = 2.0**bits * needed / least_mbps * (1.0 + 1e-7)
            if not _raise_power(cell, box, slot, taker, factor, desk):
                break

    size = 1.0
    for taker in range(box.users):
        count = box.deviation_count[slot, taker]
        named_mbps, least_mbps, most_mbps = (
            _rates(cell, box, slot, taker, desk) if count else (0.0, 0.0, 0.0)
        )
        if least_mbps < needed:
            continue
        # Powers grow with the budget until they reach their ceiling, and only then do shares fall.
        share = desk.seats[taker].power_w / box.low_w
        lowest = min(share, count * cell.max_power_w / box.high_w)
        desired = cell.desired_rate_mbps[first_user + taker]
        at_least = satisfaction(least_mbps, desired, lowest if least_mbps > desired else share, 1.0)
        at_most = satisfaction(most_mbps, desired, lowest if most_mbps > desired else share, 1.0)
        slope = (at_most - at_least) / max(most_mbps - least_mbps, SLIP * most_mbps)
        size += at_most
        desk.constant[row] -= at_least + slope * (named_mbps - least_mbps)
        for giver in range(box.users):
            weight = slope * chance(box, giver, taker, desk)
            for subchannel in range(len(desk.places)):
                desk.per_holding[row, giver, subchannel] -= weight * desk.rates_mbps[subchannel]

    desk.constant[row] += _INDIFFERENCE * size
    for member in range(box.users):
        seat = desk.seats[member]
        desk.constant[row] += seat.term_at_zero
        desk.per_share[row, member] = seat.term_per_share
        for subchannel in range(len(desk.places)):
            top_mbps = desk.top_rate_mbps[member, subchannel]
            desk.per_holding[row, member, subchannel] += seat.term_per_mbps * top_mbps
