"""Sharing the spare power among covered users whose sub-channels are fixed.

Their terms are neither convex nor concave, so this is a branch and bound over boxes. A box has one
span for each user, and its bound is a fractional knapsack over the spans' lines.
"""

import math
from typing import NamedTuple

from bilevel.compiled import fused_kernel, inline_kernel, inner_kernel
from bilevel.slicing.follower.curves import (
    best_rate,
    cover_extra_w,
    fit_span,
    most_extra_w,
    priced_value,
    term,
)
from bilevel.slicing.follower.task import Record, Records, haste, record_type, scale

SEAT = record_type(
    reals="""
    desired_mbps least_w most_w cover_w extra_w kept_w low_w high_w
    rate_per_w favourite_mbps surplus_mbps deficit_mbps excess_mbps
    weight least_weight plain_weight most_weight step_slope step_share
    """,
    integers="user count kin points point next_point last_favourite",
)
"""A user who is to be covered with `count` sub-channels. Users of one `kin` are alike.

Its extra power is searched from `least_w` to `most_w`, and `extra_w` is the best so far. `low_w` to
`high_w` holds all of its powers that can still matter.

The fields from `rate_per_w` and from `points` on belong to `outline` and `conflicts`: μ, the
favourites' Σ w_k, the largest deficit that leaves it covered, its deficit in the last assignment,
and how far that exceeds the knapsack's; its weight with that weight's limits; and its place there.
"""

MOST_BOXES = 256
_PRECISION = 1e-14
"""Relative. At a smooth optimum it leaves the powers, and so the leader's value, right to 1e-7."""
_MOST_SPLITS = 20_000
_MOST_ENCLOSING_SPLITS = 12


class Plan(NamedTuple):
    """Who holds which sub-channels. Seat i holds `links[i, :seats[i].count]`.

    The last seat stands for all uncovered users together, and may hold nothing.
    """

    seats: Records
    links: Records


@inline_kernel
def held(plan: Plan, seat: int) -> Records:
    return plan.links[seat, : plan.seats[seat].count]


@inner_kernel
def relax(task: Record, box: Records) -> tuple[float, float]:
    """Maximise the spans' lines within the spare power. Returns (bound, price of a watt).

    Sets each span's point to the maximiser.
    """
    left_w, watt_price = task.spare_w, 0.0
    for span in box:
        span.point_w, span.point_value = span.low_w, span.low_value
        left_w -= span.low_w
    if left_w < -1e-14 * task.budget_w:
        return -math.inf, 0.0
    while True:
        task.work += 5 + 3 * len(box)
        steepest, slope, end_w, end_value = -1, 0.0, 0.0, 0.0
        for index in range(len(box)):
            span = box[index]
            to_w, to_value = span.high_w, span.high_value
            if span.point_w < span.corner_w:
                to_w, to_value = span.corner_w, span.corner_value
            if to_value - span.point_value > slope * (to_w - span.point_w) and to_w > span.point_w:
                slope = (to_value - span.point_value) / (to_w - span.point_w)
                steepest, end_w, end_value = index, to_w, to_value
        if steepest < 0:
            break
        span = box[steepest]
        if end_w - span.point_w >= left_w:
            span.point_w = min(span.point_w + max(left_w, 0.0), end_w)
            span.point_value += slope * max(left_w, 0.0)
            watt_price = slope
            break
        left_w -= end_w - span.point_w
        span.point_w, span.point_value = end_w, end_value
    bound = 0.0
    for span in box:
        bound += span.point_value
    return bound, watt_price


@inner_kernel
def share_power(
    task: Record, plan: Plan, boxes: Records, rate_bonus: float, cutoff: float, enclose: bool
) -> tuple[float, float]:
    """Maximise the follower's value plus `rate_bonus` times the rate. Returns (value, bound).

    It gives up below `cutoff`. The best powers go into the seats' `extra_w`. With `enclose` it
    finds them only roughly, and sets the seats' ranges to hold all powers that reach `cutoff`.
    """
    covered = len(plan.seats) - 1
    if not _open_first_box(task, plan, boxes[0, :covered], rate_bonus):
        return -math.inf, -math.inf
    best, bound_left, depth, splits = -math.inf, -math.inf, 0, 0
    while depth >= 0:
        box = boxes[depth, :covered]
        bound, watt_price = relax(task, box)
        resolution = (_PRECISION + haste(task)) * max(1.0, best)
        if bound < cutoff or (not enclose and bound <= best + resolution):
            if bound >= cutoff:
                bound_left = max(bound_left, bound)
            depth -= 1
            continue
        value, loosest = _value_at_points(task, plan, box, rate_bonus)
        if value > best:
            best = value
            for seat in range(covered):
                plan.seats[seat].extra_w = box[seat].point_w
        if enclose:
            rough = min(0.2 * (best - cutoff), 1e-3 * best)
            resolution = max(resolution, rough, 1e-11 * scale(task))
        splits += 1
        exhausted = splits > (_MOST_ENCLOSING_SPLITS if enclose else _MOST_SPLITS)
        exhausted |= depth + 1 == MOST_BOXES
        if loosest < 0 or bound - value <= resolution or exhausted:
            bound_left = max(bound_left, bound)
            if enclose:
                _widen_ranges(task, plan, box, watt_price, bound - cutoff)
            depth -= 1
        else:
            _split(task, plan, box, boxes[depth + 1, :covered], loosest, rate_bonus)
            depth += 1
    return best, bound_left if enclose else max(best, bound_left)


@fused_kernel
def _open_first_box(task: Record, plan: Plan, box: Records, rate_bonus: float) -> bool:
    free_w = task.spare_w
    for index in range(len(box)):
        seat = plan.seats[index]
        seat.cover_w = cover_extra_w(task, held(plan, index))
        seat.low_w, seat.high_w = math.inf, -math.inf
        free_w -= max(seat.cover_w, seat.least_w)
        if free_w < 0.0 or seat.cover_w > seat.most_w:
            return False
    for index in range(len(box)):
        seat, links = plan.seats[index], held(plan, index)
        low_w = max(seat.cover_w, seat.least_w)
        high_w = min(most_extra_w(task, links), seat.most_w, low_w + free_w)
        fit_span(task, links, seat.desired_mbps, rate_bonus, box[index], low_w, high_w)
    return True


@fused_kernel
def _value_at_points(
    task: Record, plan: Plan, box: Records, rate_bonus: float
) -> tuple[float, int]:
    """The true value at the box's points, and the seat whose line is furthest above it, or -1."""
    total, loosest, largest_error = 0.0, -1, 0.0
    for index in range(len(box)):
        span, links = box[index], held(plan, index)
        value = span.point_value
        if span.low_w < span.point_w < span.high_w:
            rate, _ = best_rate(task, links, span.point_w, False)
            value = term(task, links, plan.seats[index].desired_mbps, rate, span.point_w)
            value += rate_bonus * rate
            if span.point_value - value > largest_error:
                loosest, largest_error = index, span.point_value - value
        total += value
    return total, loosest


@fused_kernel
def _split(
    task: Record, plan: Plan, box: Records, top: Records, seat: int, rate_bonus: float
) -> None:
    """Cut one seat's span at its point. The half with the higher bound goes into `top`."""
    for index in range(len(box)):
        top[index] = box[index]
    links, desired_mbps, cut_w = held(plan, seat), plan.seats[seat].desired_mbps, box[seat].point_w
    fit_span(task, links, desired_mbps, rate_bonus, box[seat], math.nan, cut_w)
    fit_span(task, links, desired_mbps, rate_bonus, top[seat], cut_w, math.nan)
    if relax(task, box)[0] > relax(task, top)[0]:
        high_w = top[seat].high_w
        top[seat] = box[seat]
        fit_span(task, links, desired_mbps, rate_bonus, box[seat], cut_w, high_w)


@fused_kernel
def _widen_ranges(task: Record, plan: Plan, box: Records, watt_price: float, room: float) -> None:
    """Add to the seats' ranges the part of a box that is within `room` of its bound.

    At the watt price, each span's shortfall from its own best, and the price of any unspent power,
    add up to the distance from the bound. So none of them exceeds `room`.
    """
    lows_w = highs_w = 0.0
    for span in box:
        level = priced_value(span, watt_price) - room
        at_low = span.low_value - watt_price * span.low_w - level
        at_corner = span.corner_value - watt_price * span.corner_w - level
        at_high = span.high_value - watt_price * span.high_w - level
        low_w = _first_crossing(span.low_w, at_low, span.corner_w, at_corner, span.high_w, at_high)
        high_w = _first_crossing(span.high_w, at_high, span.corner_w, at_corner, span.low_w, at_low)
        span.low_w, span.high_w = min(low_w, span.point_w), max(high_w, span.point_w)
        lows_w, highs_w = lows_w + span.low_w, highs_w + span.high_w
    least_spent_w = task.spare_w - room / watt_price if watt_price > 0.0 else 0.0
    for index in range(len(box)):
        span, seat = box[index], plan.seats[index]
        low_w = max(span.low_w, least_spent_w - (highs_w - span.high_w))
        high_w = min(span.high_w, task.spare_w - (lows_w - span.low_w))
        seat.low_w = min(seat.low_w, low_w, span.point_w)
        seat.high_w = max(seat.high_w, high_w, span.point_w)


@inner_kernel
def _first_crossing(
    start: float, at_start: float, corner: float, at_corner: float, end: float, at_end: float
) -> float:
    """Where a line from `start` through `corner` to `end` first reaches zero from below."""
    if at_start >= 0.0:
        return start
    if at_corner >= 0.0:
        return start + (corner - start) * at_start / (at_start - at_corner)
    return corner + (end - corner) * at_corner / (at_corner - at_end) if at_end > 0.0 else end
