"""A bound that charges users for wanting the same sub-channels.

Each seat has a weight on its deficit (see `outline`), and for any weights

    Σ term = Σ (term + weight · D) − Σ weight · D.

The most of the first sum is a knapsack over the outlines, and the least of the second is a
transportation problem. Subgradient steps move the weights to where the two agree on each D.
"""

import math
from typing import NamedTuple

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.outline import draw_outline, price_links
from bilevel.slicing.follower.power import Plan, held
from bilevel.slicing.follower.task import Record, Records, larger
from bilevel.slicing.follower.transport import Market, assign
from bilevel.variables import Flags, Floats


class Outlines(NamedTuple):
    points: Records
    """By seat."""
    net_mbps: Floats
    """w_k, by seat and sub-channel."""


@fused_kernel
def outline_seats(
    task: Record, favourite: Plan, ranked: Records, allowed: Flags, outlines: Outlines
) -> None:
    """Prepare `conflict_bound` for these favourites and ranges, and guess any missing weights."""
    seats, guess = favourite.seats[:-1], False
    for index in range(len(seats)):
        seat, links, net_mbps = seats[index], held(favourite, index), outlines.net_mbps[index]
        draw_outline(task, seat, links, outlines.points[index])
        price_links(task, seat, ranked[seat.user, : task.subchannels], allowed[index], net_mbps)
        seat.favourite_mbps, seat.last_favourite = 0.0, links[-1].subchannel
        for link in links:
            seat.favourite_mbps += net_mbps[link.subchannel]
        guess |= seat.weight == 0.0
    watt_price = _fill_knapsack(task, seats, outlines.points)[1] if guess else 0.0
    for index in range(len(seats)):
        seat, points = seats[index], outlines.points[index]
        seat.least_weight, seat.plain_weight = math.inf, 0.0
        for point in points[: seat.points]:
            seat.least_weight = min(seat.least_weight, point.value_per_mbps)
            seat.plain_weight = max(seat.plain_weight, point.value_per_mbps)
        if guess:
            point = points[seat.point]
            seat.weight = point.value_per_mbps
            if seat.point == 0 and seat.least_w == seat.cover_w > 0.0 and seat.rate_per_w > 0.0:
                # At its cover threshold, a seat makes up for a deficit with power.
                by_power = point.value * math.log(task.cover_mbps / seat.desired_mbps)
                cost_per_w = watt_price - by_power / task.budget_w
                seat.weight = max(seat.weight, cost_per_w / seat.rate_per_w)
        seat.weight = max(seat.weight, seat.least_weight)


@fused_kernel
def conflict_bound(
    task: Record, seats: Records, allowed: Flags, outlines: Outlines, market: Market
) -> float:
    """Bound the responses within the seats' ranges, and leave its assignment in `market`."""
    covered = len(seats) - 1
    bound, _ = _fill_knapsack(task, seats[:covered], outlines.points)
    task.work += 4 * len(seats) * task.subchannels
    for index in range(len(seats)):
        seat, weight, net_mbps = seats[index], market.weight[index], outlines.net_mbps[index]
        for subchannel in range(task.subchannels):
            value = seat.weight * net_mbps[subchannel] if index < covered else 0.0
            weight[subchannel] = value if allowed[index, subchannel] else -math.inf
        market.stops[index].price = 0.0
        if index < covered:
            market.stops[index].price = seat.weight * net_mbps[seat.last_favourite]
            bound -= seat.weight * seat.favourite_mbps
            seat.deficit_mbps = seat.favourite_mbps
    bound += assign(task, market, seats)
    for subchannel in range(task.subchannels if bound > -math.inf else 0):
        owner = market.owner[subchannel]
        if owner < covered:
            seats[owner].deficit_mbps -= outlines.net_mbps[owner, subchannel]
    return bound


@inner_kernel
def _fill_knapsack(task: Record, seats: Records, points: Records) -> tuple[float, float]:
    """The most of Σ (term + weight · D) within the spare power, and the price of a watt.

    Each seat climbs the hull of its points. It ends `step_share` of the way to its next point.
    """
    left_w, total = task.spare_w, 0.0
    for index in range(len(seats)):
        seat = seats[index]
        for point in points[index, : seat.points]:
            premium = larger(seat.weight - point.value_per_mbps, 0.0)
            point.worth = point.value + premium * point.surplus_mbps
        seat.step_share, seat.next_point = 0.0, 0
        _take_step(task, seat, points[index])
        left_w, total = left_w - points[index, 0].extra_w, total + points[index, 0].worth
    left_w = max(left_w, 0.0)
    while True:
        task.work += 5 + len(seats)
        steepest, slope = -1, 0.0
        for index in range(len(seats)):
            if seats[index].step_slope > slope:
                steepest, slope = index, seats[index].step_slope
        if steepest < 0:
            return total, 0.0
        seat = seats[steepest]
        start, end = points[steepest, seat.point], points[steepest, seat.next_point]
        step_w = larger(end.extra_w - start.extra_w, 0.0)
        if step_w > left_w:
            seat.step_share = left_w / step_w
            return total + seat.step_share * (end.worth - start.worth), slope
        left_w, total = left_w - step_w, total + (end.worth - start.worth)
        _take_step(task, seat, points[steepest])


@fused_kernel
def _take_step(task: Record, seat: Record, points: Records) -> None:
    """Move to the next point, and find the steepest rise from there."""
    seat.point, seat.step_slope, start = seat.next_point, 0.0, points[seat.next_point]
    task.work += 5 * (seat.points - seat.point)
    for place in range(seat.point + 1, seat.points):
        step_w = larger(points[place].extra_w - start.extra_w, 0.0)
        slope = (points[place].worth - start.worth) / step_w
        if slope > seat.step_slope:
            seat.next_point, seat.step_slope = place, slope


@fused_kernel
def _accepted_mbps(seat: Record, point: Record) -> float:
    """The deficit behind a point's worth."""
    return point.surplus_mbps if seat.weight > point.value_per_mbps else 0.0


@inner_kernel
def move_weights(task: Record, seats: Records, points: Records, fall: float) -> bool:
    """Take Polyak's step, which aims to lower the bound by `fall`. False if there is none."""
    squares = 0.0
    task.work += 20 * len(seats)
    for index in range(len(seats)):
        seat = seats[index]
        here = _accepted_mbps(seat, points[index, seat.point])
        ahead = _accepted_mbps(seat, points[index, seat.next_point])
        seat.excess_mbps = seat.deficit_mbps - (here + seat.step_share * (ahead - here))
        # A deficit that leaves the seat covered needs no more weight than the term's slope.
        seat.most_weight = math.inf
        if seat.deficit_mbps <= points[index, 0].surplus_mbps:
            seat.most_weight = max(seat.plain_weight, seat.weight)
        if seat.weight == (seat.most_weight if seat.excess_mbps > 0.0 else seat.least_weight):
            seat.excess_mbps = 0.0
        squares += seat.excess_mbps**2
    if squares <= (1e-6 * task.cover_mbps) ** 2:
        return False
    for seat in seats:
        weight = seat.weight + fall * seat.excess_mbps / squares
        seat.weight = max(min(weight, seat.most_weight), seat.least_weight)
    return True
