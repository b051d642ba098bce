"""Linear functions that lie above each user's rate and follower term, throughout a box."""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing import Cell
from bilevel.slicing.follower.task import Record
from bilevel.slicing.formulas import cover_rate_mbps, rate_mbps, satisfaction
from bilevel.variables import Floats
from solvers.programming.exact.boxes import (
    FIRST_COVER,
    SLIP,
    VALUE,
    extreme_sum,
    is_settled,
    may_hold,
)
from solvers.programming.exact.desk import Desk
from solvers.programming.water import filled_w, level_for_power_w, slope_mbps_per_w


@fused_kernel
def needed_mbps(cell: Cell, box: Record) -> float:
    return cover_rate_mbps(cell.min_rate_mbps[box.owner]) * (1.0 - SLIP)


@fused_kernel
def list_held(box: Record, member: int, desk: Desk) -> int:
    """Put the user's sub-channels in the box's outcome, or else any it may hold, in `places`."""
    size = 0
    for subchannel in range(len(desk.places)):
        if size < box.count[member] and (box.holder[subchannel] == member or box.holder[0] < 0):
            desk.places[size] = subchannel
            size += 1
    return size


@inner_kernel
def _cover_rate(cell: Cell, box: Record, member: int, desk: Desk) -> float:
    """Fill in the rate's tangent, and give X for the box's outcome."""
    user, count, seat = cell.first_user[box.owner] + member, box.count[member], desk.seats[member]
    low_w, high_w = box.low_share[member] * box.high_w, box.high_share[member] * box.high_w
    ceiling_w, held = count * cell.max_power_w, desk.places[: list_held(box, member, desk)]
    # Where most of the range lies past the highest power, no slope is the better fit.
    level_w = math.inf
    if low_w + high_w < 2 * ceiling_w:
        touch_w = min(max(box.share[member] * box.high_w, 0.6 * high_w, low_w), high_w)
        level_w = level_for_power_w(cell, user, held, min(touch_w, ceiling_w * (1 - 1e-9)))
    slope = slope_mbps_per_w(cell, level_w)
    seat.rate_per_share = slope * box.high_w
    sure_mbps, missing, free, present_mbps = 0.0, count, 0, 0.0
    for subchannel in range(len(desk.places)):
        top_mbps = 0.0
        if may_hold(box, member, subchannel) or box.holder[subchannel] == member:
            power_w = filled_w(cell, user, subchannel, level_w)
            top_mbps = rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
            top_mbps += slope * (high_w / count - power_w)
        if may_hold(box, member, subchannel):
            if is_settled(box, subchannel):
                sure_mbps, missing = sure_mbps + top_mbps, missing - 1
            else:
                desk.numbers[free] = top_mbps
                free += 1
        desk.top_rate_mbps[member, subchannel] = top_mbps
    for subchannel in held:
        present_mbps += desk.top_rate_mbps[member, subchannel]
    seat.top_mbps = sure_mbps + extreme_sum(desk.numbers, free, missing, 1.0)
    seat.least_mbps = sure_mbps + extreme_sum(desk.numbers, free, missing, -1.0)
    return present_mbps


@inner_kernel
def _tangent(
    seat: Record, desired: float, share: float, drop: float, at: float
) -> tuple[float, float]:
    """The term's bound at one share and X = `at`, and its slope in X, where it is concave."""
    height = satisfaction(at, desired, share, 1.0) * math.exp(-share * drop / seat.top_mbps)
    return height, height * share / at


@inner_kernel
def _cover_term(cell: Cell, box: Record, member: int, seat: Record, present_mbps: float) -> None:
    """A chord in the share, in which the bound is convex, between two tangents in X."""
    desired = cell.desired_rate_mbps[cell.first_user[box.owner] + member]
    low, high = box.low_share[member], box.high_share[member]
    at = min(max(present_mbps, seat.least_mbps), seat.top_mbps)
    at_low, low_slope = _tangent(seat, desired, low, seat.rate_per_share * (high - low), at)
    at_high, high_slope = _tangent(seat, desired, high, 0.0, at)
    width = max(high - low, SLIP)
    lean = min(max((box.share[member] - low) / width, 0.0), 1.0)
    seat.term_per_mbps = slope = low_slope + lean * (high_slope - low_slope)
    below, above = seat.least_mbps - at, seat.top_mbps - at
    at_low += max((low_slope - slope) * below, (low_slope - slope) * above)
    at_high += max((high_slope - slope) * below, (high_slope - slope) * above)
    seat.term_per_share = (at_high - at_low) / width
    seat.term_at_zero = at_low - slope * at - seat.term_per_share * low


@fused_kernel
def clear_row(box: Record, row: int, desk: Desk) -> None:
    desk.constant[row] = 0.0
    for member in range(box.users):
        desk.per_share[row, member] = 0.0
        for subchannel in range(len(desk.places)):
            desk.per_holding[row, member, subchannel] = 0.0


@fused_kernel
def _add_rate(box: Record, member: int, weight: float, row: int, desk: Desk) -> None:
    desk.per_share[row, member] += weight * desk.seats[member].rate_per_share
    desk.constant[row] -= weight * desk.seats[member].rate_per_share * box.high_share[member]
    for subchannel in range(len(desk.places)):
        desk.per_holding[row, member, subchannel] += weight * desk.top_rate_mbps[member, subchannel]


@inner_kernel
def write_own_rows(cell: Cell, prices: Floats, box: Record, desk: Desk) -> bool:
    """The value and cover rows, and each seat's bound on its term. False if a cover must fail."""
    needed = needed_mbps(cell, box)
    clear_row(box, VALUE, desk)
    for member in range(box.users):
        seat, row = desk.seats[member], FIRST_COVER + member
        seat.term_at_zero = seat.term_per_mbps = seat.term_per_share = 0.0
        clear_row(box, row, desk)
        if box.count[member] == 0:
            continue
        present_mbps = _cover_rate(cell, box, member, desk)
        _add_rate(box, member, cell.price[box.owner], VALUE, desk)
        for subchannel in range(len(prices)):
            desk.per_holding[VALUE, member, subchannel] -= prices[subchannel]
        if box.covered[member]:
            if seat.top_mbps < needed:
                return False
            if seat.rate_per_share > 0.0:
                least = box.high_share[member] - (seat.top_mbps - needed) / seat.rate_per_share
                box.low_share[member] = max(box.low_share[member], least)
            seat.least_mbps = max(seat.least_mbps, needed)
            _cover_term(cell, box, member, seat, present_mbps)
            _add_rate(box, member, 1.0 / needed, row, desk)
            desk.constant[row] -= 1.0
            desk.constant[VALUE] += cell.coverage_weight
    return True
