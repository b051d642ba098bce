"""A box's bound: the Lagrangian dual of its linear program.

For any multipliers ≥ 0, the best outcome splits into a transportation problem for the sub-channels
and a knapsack for the shares, and its value is a valid bound. So the search for them may be rough.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel, lean_kernel
from bilevel.slicing import Cell
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.follower.transport import assign, find_detours, forcing_loss
from bilevel.variables import Floats
from solvers.programming.exact.boxes import (
    DEVIATIONS,
    FIRST_COVER,
    FIRST_CUT,
    ROWS,
    VALUE,
    is_settled,
    may_hold,
    narrow_shares,
)
from solvers.programming.exact.desk import Desk
from solvers.programming.exact.deviations import write_cut
from solvers.programming.exact.envelope import write_own_rows

_LATEST, _BREAKS, _KEEPS = range(3)
"""The desk's points: the latest, and those on either side of the row that is being searched."""
_SEARCHES, _STEPS = 4, 5
_MOST_MULTIPLIER = 1e4
"""In units of the problem's value. It keeps rounding errors near 1e-11 of that."""


@fused_kernel
def _has_row(box: Record, row: int) -> bool:
    if row < FIRST_CUT:
        return row == VALUE or box.covered[row - FIRST_COVER] > 0
    size = 0
    for member in range(box.users):
        size += box.deviation_count[row - FIRST_CUT, member]
    return size > 0


@fused_kernel
def activity(box: Record, row: int, desk: Desk, point: int) -> float:
    total = desk.constant[row]
    for subchannel in range(len(desk.places)):
        if desk.holder[point, subchannel] < box.users:
            total += desk.per_holding[row, desk.holder[point, subchannel], subchannel]
    for member in range(box.users):
        total += desk.per_share[row, member] * desk.share[point, member]
    return total


@inner_kernel
def _maximise(box: Record, desk: Desk) -> float:
    """The Lagrangian's maximum at the desk's multipliers. Its point becomes the latest."""
    subchannels, weight, spare = len(desk.places), desk.market.weight, 1.0
    for member in range(box.users + 1):
        desk.numbers[member] = 0.0
        for subchannel in range(subchannels):
            weight[member, subchannel] = 0.0 if may_hold(box, member, subchannel) else -math.inf
    for member in range(box.users):
        for row in range(ROWS):
            multiplier = desk.multiplier[row]
            if multiplier > 0.0:
                desk.numbers[member] += multiplier * desk.per_share[row, member]
                for subchannel in range(subchannels):
                    weight[member, subchannel] += (
                        multiplier * desk.per_holding[row, member, subchannel]
                    )
        desk.share[_LATEST, member] = box.low_share[member]
        spare -= box.low_share[member]
    for seat in range(box.users + 1):
        # Prices at which the previous holders would nearly keep their sub-channels.
        price = math.inf
        for subchannel in range(subchannels):
            if desk.holder[_LATEST, subchannel] == seat and not is_settled(box, subchannel):
                price = min(price, weight[seat, subchannel])
        desk.market.stops[seat].price = price if abs(price) < math.inf else 0.0
    if assign(desk.task[0], desk.market, desk.seats[: box.users + 1]) == -math.inf:
        return -math.inf

    while spare > 0.0:
        keenest = 0
        for member in range(box.users):
            keenest = member if desk.numbers[member] > desk.numbers[keenest] else keenest
        if not desk.numbers[keenest] > 0.0:
            break
        more = min(spare, box.high_share[keenest] - box.low_share[keenest])
        desk.share[_LATEST, keenest] += more
        desk.numbers[keenest], spare = 0.0, spare - more
    value = 0.0
    for row in range(ROWS):
        desk.activity[_LATEST, row] = (
            activity(box, row, desk, _LATEST) if _has_row(box, row) else 0.0
        )
        value += desk.multiplier[row] * desk.activity[_LATEST, row]
    box.bound = min(box.bound, value)
    return value


@fused_kernel
def _copy_point(desk: Desk, source: int, target: int) -> None:
    for row in range(ROWS):
        desk.activity[target, row] = desk.activity[source, row]
    for member in range(desk.share.shape[1]):
        desk.share[target, member] = desk.share[source, member]
    for subchannel in range(len(desk.places)):
        desk.holder[target, subchannel] = desk.holder[source, subchannel]


@fused_kernel
def _without(desk: Desk, point: int, row: int) -> float:
    """A point's Lagrangian if this row had no multiplier."""
    value = 0.0
    for other in range(ROWS):
        value += desk.multiplier[other] * desk.activity[point, other] * (other != row)
    return value


@inner_kernel
def _search_row(box: Record, desk: Desk, row: int, floor: float, unit: float) -> float:
    """Lower the bound by one multiplier, starting from the point `_KEEPS`, where it also ends.

    Gives the weight of the point `_BREAKS` in the mixture of the two that just meets the row.
    """
    has_keeper = desk.activity[_KEEPS, row] >= 0.0
    has_breaker = not has_keeper
    _copy_point(desk, _KEEPS, _BREAKS)
    for _ in range(_STEPS):
        breaker, breach = _without(desk, _BREAKS, row), -desk.activity[_BREAKS, row]
        multiplier, expected = 0.0, -math.inf
        if not has_keeper:
            multiplier = (1.1 * (breaker - floor) + 1e-9 * unit) / breach
        elif has_breaker:
            multiplier = (breaker - _without(desk, _KEEPS, row)) / (
                desk.activity[_KEEPS, row] + breach
            )
            expected = breaker - multiplier * breach
        desk.multiplier[row] = min(max(multiplier, 0.0), _MOST_MULTIPLIER * unit)
        value = _maximise(box, desk)
        keeps = desk.activity[_LATEST, row] >= 0.0
        _copy_point(desk, _LATEST, _KEEPS if keeps else _BREAKS)
        has_keeper, has_breaker = has_keeper or keeps, has_breaker or not keeps
        if value <= floor or value - expected <= 0.01 * (value - floor) or not has_breaker:
            break
    if not (has_keeper and has_breaker):
        return 0.0
    return desk.activity[_KEEPS, row] / (desk.activity[_KEEPS, row] - desk.activity[_BREAKS, row])


@inner_kernel
def _rule_out_holders(box: Record, desk: Desk, floor: float) -> None:
    """Forbid each holding that would, at the latest multipliers, bring the bound to the floor."""
    margin = _without(desk, _LATEST, -1) - floor
    find_detours(desk.task[0], desk.market, box.users + 1)
    box.is_fixed = True
    for subchannel in range(len(desk.places)):
        for seat in range(box.users + 1):
            if (
                may_hold(box, seat, subchannel)
                and forcing_loss(desk.market, seat, subchannel) > margin
            ):
                box.allowed[subchannel] -= 1 << seat
        box.is_fixed &= is_settled(box, subchannel)


@inner_kernel
def _solve(box: Record, desk: Desk, floor: float, unit: float) -> None:
    for row in range(ROWS):
        desk.multiplier[row] = 1.0 if row == VALUE else box.multiplier[row] * _has_row(box, row)
    for member in range(box.users):
        desk.seats[member].count = box.count[member]
    desk.seats[box.users].count = len(desk.places) - box.subchannels
    for subchannel in range(len(desk.places)):
        desk.holder[_LATEST, subchannel] = box.holder[subchannel]
    if _maximise(box, desk) == -math.inf:
        box.bound = -math.inf
    _copy_point(desk, _LATEST, _KEEPS)
    _copy_point(desk, _LATEST, _BREAKS)
    searched, mixture = VALUE, 0.0
    for _ in range(_SEARCHES):
        chosen, urgency = VALUE, 0.02 * (box.bound - floor)
        for row in range(FIRST_COVER, ROWS):
            level = desk.activity[_KEEPS, row]
            own = desk.multiplier[row] * level if level >= -1e-12 else unit * (1.0 - level)
            if own > urgency and row != searched:
                chosen, urgency = row, own
        if chosen == VALUE or box.bound <= floor:
            break
        searched, mixture = chosen, _search_row(box, desk, chosen, floor, unit)
    if box.bound <= floor:
        return
    for row in range(ROWS):
        box.multiplier[row] = desk.multiplier[row]
    for member in range(box.users):
        kept, broken = desk.share[_KEEPS, member], desk.share[_BREAKS, member]
        box.share[member] = kept + mixture * (broken - kept)
    _rule_out_holders(box, desk, floor)
    point = _KEEPS
    for subchannel in range(len(desk.places)):
        point = point if may_hold(box, desk.holder[_KEEPS, subchannel], subchannel) else _LATEST
    for subchannel in range(len(desk.places)):
        box.holder[subchannel] = desk.holder[point, subchannel]
        box.rival_differs[subchannel] = desk.holder[_BREAKS, subchannel] != box.holder[subchannel]


@lean_kernel
def bound_boxes(
    cell: Cell,
    prices: Floats,
    floors: Floats,
    step_w: float,
    unit: float,
    boxes: Records,
    desk: Desk,
) -> None:
    """Bound the stale boxes. `floors` is what a box must earn to matter, by its steps of power."""
    for box in boxes:
        if not box.is_stale:
            continue
        box.is_stale, box.slack = False, math.inf
        own_floors = floors[box.owner, box.subchannels]
        step = int(box.low_w / step_w)
        floor = own_floors[step]
        if not (narrow_shares(cell, box) and write_own_rows(cell, prices, box, desk)):
            box.bound = -math.inf
            continue
        for slot in range(DEVIATIONS):
            if _has_row(box, FIRST_CUT + slot):
                write_cut(cell, box, slot, desk)
        _solve(box, desk, floor, unit)
        while (
            step < len(own_floors) and own_floors[step] < box.bound and step * step_w < box.high_w
        ):
            step += 1
        box.high_w = max(min(box.high_w, step * step_w), box.low_w)
