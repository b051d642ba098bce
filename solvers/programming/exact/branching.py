"""What to do with a box once the follower has answered its outcome: rest, cut again, or split.

Nothing here bears on the bound's validity, as long as a box's two halves cover it.
"""

import math

from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.slicing import Cell
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.formulas import rate_mbps, satisfaction
from bilevel.variables import Floats
from solvers.programming.exact.boxes import FIRST_COVER, FIRST_CUT, ROWS, VALUE, is_settled
from solvers.programming.exact.desk import Desk
from solvers.programming.exact.deviations import chance, record, write_cut
from solvers.programming.exact.dual import activity
from solvers.programming.exact.envelope import list_held, needed_mbps, write_own_rows
from solvers.programming.water import filled_w, level_for_power_w

_BUDGET, _HOLDER = -1, -2
"""What to split, if not a user's share."""
_MOST_CUTS_WITHOUT_SPLIT = 2
_NARROWEST = 1e-7
"""Narrower ranges are lost in the follower's indifference, so splitting them decides nothing."""
_DOUBT = 0.03
"""The share of a box's slack that is blamed on a range merely for being wide."""
_HOLDER_YIELD = 40.0
"""Over the sub-channels squared: what settling one gains, where halving an interval gains 1."""


@inner_kernel
def _best_rate_mbps(cell: Cell, box: Record, member: int, power_w: float, desk: Desk) -> float:
    user, held = cell.first_user[box.owner] + member, desk.places[: list_held(box, member, desk)]
    level_w, rate = (
        level_for_power_w(cell, user, held, max(power_w, len(held) * cell.min_power_w)),
        0.0,
    )
    for subchannel in held:
        power_w = filled_w(cell, user, subchannel, level_w)
        rate += rate_mbps(cell, cell.snr_per_w[user, subchannel] * power_w)
    return rate


@inner_kernel
def _measure_errors(cell: Cell, box: Record, desk: Desk) -> tuple[float, float, float, float]:
    """How far the linear rows are from the truth, at the box's outcome.

    Each seat gets the errors that its share's range causes. This gives those of the budget's
    range, in the leader's value and in the follower's, then by how much rates overstate the
    earnings, and the bound on the follower's value.
    """
    needed, price = needed_mbps(cell, box), cell.price[box.owner]
    value_error = term_error = overstated = planes = steepest = below_floors = 0.0
    for member in range(box.users):
        seat, share, count = desk.seats[member], box.share[member], box.count[member]
        seat.value_error = seat.term_error = top_mbps = 0.0
        if count == 0:
            continue
        for subchannel in desk.places[: list_held(box, member, desk)]:
            top_mbps += desk.top_rate_mbps[member, subchannel]
        line_mbps = top_mbps + seat.rate_per_share * (share - box.high_share[member])
        high_mbps = _best_rate_mbps(cell, box, member, share * box.high_w, desk)
        low_mbps = _best_rate_mbps(cell, box, member, share * box.low_w, desk)
        weight = price + box.multiplier[FIRST_COVER + member] / needed
        seat.value_error = weight * max(line_mbps - high_mbps, 0.0)
        value_error += weight * (high_mbps - low_mbps)
        overstated += price * (line_mbps - low_mbps)
        below_floors += max(count * cell.min_power_w / box.low_w - share, 0.0)
        if box.covered[member]:
            desired = cell.desired_rate_mbps[cell.first_user[box.owner] + member]
            plane = seat.term_at_zero + seat.term_per_mbps * top_mbps + seat.term_per_share * share
            term = satisfaction(high_mbps, desired, share, 1.0)
            slope = abs(term * math.log(high_mbps / desired))
            planes, steepest = planes + plane, max(steepest, slope)
            seat.term_error = max(plane - term, 0.0)
            term_error += term - satisfaction(low_mbps, desired, share, 1.0)
            term_error += slope * max(share - count * cell.max_power_w / box.high_w, 0.0)
    return value_error, term_error + steepest * below_floors, overstated, planes


@inner_kernel
def _share_width(box: Record, member: int) -> float:
    return math.log(box.high_share[member] / box.low_share[member]) if box.count[member] else 0.0


@inner_kernel
def _blame(
    cell: Cell, box: Record, cut: int, follower_value: float, watt_price: float, desk: Desk
) -> int:
    """Which range lets the bound stray furthest: `_BUDGET`, `_HOLDER` or a user's share.

    Every score falls with its range's width, so no range is split for ever while others are wide.
    """
    budget_value, budget_term, overstated, planes = _measure_errors(cell, box, desk)
    # What the deviation loses against the follower's optimum, by its budget and by leaving to luck.
    margin = activity(box, cut, desk, 0)
    lost = max(follower_value - planes + margin, 0.0)
    holder_term = max(lost - 2 * budget_term, 0.0) + 3 * max(-margin, 0.0)
    budget_term += min(lost, 2 * budget_term)
    mixing = max(box.bound - activity(box, VALUE, desk, 0), 0.0)
    terms = budget_term + holder_term * (not box.is_fixed) + 1e-6 * follower_value + 1e-300
    width = math.log(box.high_w / box.low_w)
    widest = max(width, _NARROWEST)
    for member in range(box.users):
        widest = max(widest, _share_width(box, member))
        terms += desk.seats[member].term_error
        mixing += box.slack * (activity(box, FIRST_COVER + member, desk, 0) < -1e-6)
    # What a unit of the follower's value is worth: the multipliers, and the slack that is left.
    worth = max(box.slack - mixing - overstated, 0.0) / terms
    for row in range(FIRST_CUT, ROWS):
        worth += box.multiplier[row]

    choice, most, doubt = _HOLDER, -1.0, _DOUBT * box.slack
    if not box.is_fixed:
        most = _HOLDER_YIELD * (mixing + worth * holder_term + doubt) / len(desk.places) ** 2
    # A bound that mixes the two ends of a range shows no error at either: blame the widest.
    doubt += mixing * (0.5 if box.is_fixed else 0.05) / widest
    score = budget_value + watt_price * (box.high_w - box.low_w) + worth * budget_term
    if width > _NARROWEST and score + doubt * width > most:
        choice, most = _BUDGET, score + doubt * width
    for member in range(box.users):
        seat, width = desk.seats[member], _share_width(box, member)
        score = seat.value_error + worth * seat.term_error + doubt * width
        if width > _NARROWEST and score > most:
            choice, most = member, score
    return choice


@inner_kernel
def _doubtful_subchannel(box: Record, response: Floats, desk: Desk) -> int:
    """One whose taker the latest deviation leaves to luck, or on which a rival outcome differs."""
    choice, most = -1, 0.0
    for subchannel in range(len(desk.places)):
        holder = box.holder[subchannel]
        if holder < box.users and not is_settled(box, subchannel):
            doubt = 1.0 * box.rival_differs[subchannel] + 1.0 / box.count[holder]
            doubt += 3.0 * max(1.0 - chance(box, holder, int(response[subchannel]), desk), 0.0)
            if doubt > most:
                choice, most = subchannel, doubt
    return choice


@inner_kernel
def _halve(first: Record, second: Record, choice: int, subchannel: int) -> None:
    if choice == _HOLDER:
        first.allowed[subchannel] = 1 << first.holder[subchannel]
        second.allowed[subchannel] -= first.allowed[subchannel]
    elif choice == _BUDGET:
        first.high_w = second.low_w = math.sqrt(first.low_w * first.high_w)
    else:
        middle = math.sqrt(first.low_share[choice] * first.high_share[choice])
        first.high_share[choice] = second.low_share[choice] = middle


@lean_kernel
def branch(
    cell: Cell,
    prices: Floats,
    boxes: Records,
    twins: Records,
    answers: tuple[Floats, Floats, Floats],
    watt_price: float,
    tolerance: float,
    must_fix: bool,
    desk: Desk,
) -> None:
    """Change `boxes` in place. The twin of one that is split becomes its other half, and is stale.

    `answers` holds the budgets that the follower was asked about, its responses, and their values.
    """
    budgets_w, responses, follower_values = answers
    for place in range(len(boxes)):
        box, response, choice = boxes[place], responses[place], _HOLDER
        if box.slack > tolerance:
            box.is_stale = True
            slot = record(box, response, budgets_w[place], desk)
            if not write_own_rows(cell, prices, box, desk):
                continue
            write_cut(cell, box, slot, desk)
            for subchannel in range(len(prices)):
                desk.holder[0, subchannel] = box.holder[subchannel]
            for member in range(box.users):
                desk.share[0, member] = box.share[member]
            bites = activity(box, FIRST_CUT + slot, desk, 0) < -1e-6 * follower_values[place]
            if bites and box.cuts_since_split < _MOST_CUTS_WITHOUT_SPLIT:
                box.cuts_since_split += 1
                continue
            choice = _blame(cell, box, FIRST_CUT + slot, follower_values[place], watt_price, desk)
        elif not must_fix:
            continue
        subchannel = _doubtful_subchannel(box, response, desk)
        if choice == _HOLDER and subchannel < 0:
            box.is_stale, box.is_fixed = False, True
            if box.slack > tolerance:  # Nothing is left to split.
                box.slack = 0.0
            continue
        box.is_stale, box.cuts_since_split = True, 0
        twins[place] = box
        _halve(box, twins[place], choice, subchannel)
