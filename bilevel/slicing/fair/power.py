"""The best powers for each goal once the sub-channels are assigned. All three problems are convex.

Each also finds its multipliers: an `ideal_weight` on every seat's rate, and the price of a watt.
"""

import math

from bilevel.compiled import inner_kernel
from bilevel.slicing.fair.curves import FREE, power_at_level, power_for, proportional_power, rate_at
from bilevel.slicing.fair.formulas import utility
from bilevel.slicing.fair.task import PROPORTIONAL
from bilevel.slicing.follower.curves import marginal_rate
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.formulas import earnings

_JUST_BELOW = 1.0 - 4e-16
_MOST_STEPS = 200


@inner_kernel
def allowed_w(task: Record) -> float:
    """The spare power, with room for rounding."""
    return task.spare_w + 1e-14 * task.budget_w


@inner_kernel
def set_need(task: Record, seat: Record, pieces: Records, level: float) -> None:
    seat.need_mbps = max(level * seat.desired_mbps, seat.is_lifted * task.cover_mbps)
    seat.need_w = power_for(task, seat, pieces, seat.need_mbps)[0]


@inner_kernel
def afford(task: Record, seats: Records, pieces: Records, level: float) -> bool:
    """Set the seats' needs for this level. True if the spare power meets them all."""
    needed_w = 0.0
    for seat in seats:
        set_need(task, seat, pieces, level)
        needed_w += seat.need_w
    return needed_w <= allowed_w(task)


@inner_kernel
def worth(task: Record, goal: int, seat: Record, rate: float) -> float:
    """A seat's part of a goal that is a sum. Only a need counts as covering it."""
    if goal == PROPORTIONAL:
        return utility(rate, task.offset_mbps)
    return earnings(task.price, task.coverage_weight, rate, int(seat.need_mbps >= task.cover_mbps))


@inner_kernel
def _worth_per_mbps(task: Record, goal: int, rate: float) -> float:
    return 1.0 / (rate + task.offset_mbps) if goal == PROPORTIONAL else task.price


@inner_kernel
def demand_w(task: Record, goal: int, seat: Record, pieces: Records, watt_price: float) -> float:
    """The extra power that is best for the seat's `worth` at this price."""
    if goal == PROPORTIONAL:
        return proportional_power(task, seat, pieces, watt_price)
    level_w = marginal_rate(task, watt_price / task.price)
    return max(power_at_level(task, seat, pieces, level_w), seat.need_w)


@inner_kernel
def share(task: Record, goal: int, seats: Records, pieces: Records) -> tuple[float, float]:
    """Set the `extra_w` that meet the needs with the most worth. Returns (worth, watt price)."""
    watt_price = _clear_market(task, goal, seats, pieces)
    total = 0.0
    for seat in seats:
        rate, cost_w = rate_at(task, seat, pieces, seat.extra_w)
        total += worth(task, goal, seat, rate)
        seat.ideal_weight = max(_worth_per_mbps(task, goal, rate), watt_price * cost_w)
    return total, watt_price


@inner_kernel
def _clear_market(task: Record, goal: int, seats: Records, pieces: Records) -> float:
    """Find the price at which the seats demand the spare power, by the Illinois method.

    It works on the watts for one unit of worth, in which the demand is nearly straight.
    """
    low, high, under_w, over_w = math.inf, 0.0, task.spare_w, -task.spare_w
    for seat in seats:
        seat.low_w, seat.high_w = seat.need_w, seat.top_w
        under_w, over_w = under_w - seat.low_w, over_w + seat.high_w
        if seat.low_w < seat.high_w:
            rate, cost_w = rate_at(task, seat, pieces, max(seat.low_w, 1e-300))
            low = min(low, cost_w / _worth_per_mbps(task, goal, rate))
            rate, cost_w = rate_at(task, seat, pieces, seat.high_w)
            high = max(high, cost_w / _worth_per_mbps(task, goal, rate))
    guess, low_pull, high_pull, streak = low if over_w > 0.0 else math.inf, over_w, under_w, 0
    for _ in range(_MOST_STEPS):
        if min(under_w, over_w) <= 1e-12 * task.spare_w or low >= high * _JUST_BELOW:
            break
        guess = (low_pull * low + high_pull * high) / (low_pull + high_pull)
        if abs(streak) > 2 or high > 16.0 * low or not low < guess < high:
            guess = math.sqrt(low) * math.sqrt(high)
        excess_w = -task.spare_w
        for seat in seats:
            seat.extra_w = demand_w(task, goal, seat, pieces, 1.0 / guess)
            excess_w += seat.extra_w
        if excess_w > 0.0:
            high, over_w, low_pull, streak = guess, excess_w, excess_w, max(streak, 0) + 1
            high_pull *= 0.5 if streak > 1 else 1.0
        else:
            low, under_w, high_pull, streak = guess, -excess_w, -excess_w, min(streak, 0) - 1
            low_pull *= 0.5 if streak < -1 else 1.0
        for seat in seats:
            if excess_w > 0.0:
                seat.high_w = seat.extra_w
            else:
                seat.low_w = seat.extra_w
    # At low SNR the demand all but jumps, so the last of the power is shared along the jump.
    part = 1.0 if over_w <= 0.0 else max(under_w, 0.0) / (max(under_w, 0.0) + over_w)
    for seat in seats:
        seat.extra_w = seat.low_w + part * (seat.high_w - seat.low_w)
    return 1.0 / guess


@inner_kernel
def stretch(task: Record, seats: Records, pieces: Records, fixed_too: bool) -> tuple[float, float]:
    """The largest factor on the needs that can be met, and the price of a watt.

    The weighted needs add up to 1. Without `fixed_too`, fixed seats just get their own need.
    """
    factor, weakest, left_w = math.inf, 0, allowed_w(task)
    for index in range(len(seats)):
        seat = seats[index]
        seat.ideal_weight = 0.0
        if seat.fixed_at != FREE and not fixed_too:
            left_w -= seat.need_w
        elif seat.top_mbps < factor * seat.need_mbps:
            factor, weakest = seat.top_mbps / seat.need_mbps * _JUST_BELOW, index
    if factor == math.inf:
        return factor, 0.0
    binding_w = 0.0
    while True:  # The power is convex in the factor, so Newton's method approaches from above.
        excess_w, slope_w = -left_w, 0.0
        for seat in seats:
            if seat.fixed_at == FREE or fixed_too:
                rate = min(factor * seat.need_mbps, seat.top_mbps)
                extra_w, seat.ideal_weight = power_for(task, seat, pieces, rate)
                excess_w += extra_w
                slope_w += seat.ideal_weight * seat.need_mbps
        if excess_w <= -5e-15 * task.budget_w or slope_w == 0.0:
            break
        step = (excess_w + 1e-14 * task.budget_w) / slope_w
        factor, binding_w = min(factor - step, factor * _JUST_BELOW), slope_w
    is_short_of_power = binding_w > 0.0 and slope_w > 0.0
    for seat in seats:
        seat.ideal_weight = seat.ideal_weight / slope_w if is_short_of_power else 0.0
    if is_short_of_power:
        return factor, 1.0 / slope_w
    seats[weakest].ideal_weight = 1.0 / seats[weakest].need_mbps
    return factor, 0.0
