"""A bound that charges users for wanting the same sub-channels.

Let R̄(e) be a user's rate on its favourite sub-channels at extra power e, and R its rate on any
others. On the user's range of power, three inequalities hold for any μ, γ ≥ 0:

    term(R, e) ≤ term(R̄, e) − β · (R̄ − R)    the term is concave in R, and β is its least slope
    0 ≤ γ · (R − cover rate)                  the user is covered
    R ≤ μ · e + Σ_k w_k                       w_k is the most of rate − μ · extra power on link k

Their sum splits into a part in e alone, which is a knapsack, and (β + γ) · Σ_k w_k, which is a
transportation problem. μ and γ are chosen to make the favourite powers stationary.
"""

import math

from bilevel.compiled import lean_kernel
from bilevel.slicing.follower.curves import between, fit_span, marginal_rate, most_extra_w, term
from bilevel.slicing.follower.power import Plan, held, relax
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.follower.transport import Market, assign
from bilevel.slicing.formulas import shannon_mbps
from bilevel.variables import Flags


@lean_kernel
def conflict_bound(
    task: Record, favourite: Plan, ranked: Records, allowed: Flags, box: Records, market: Market
) -> float:
    """Bound the responses within the seats' ranges, and leave its assignment in `market`."""
    seats = favourite.seats
    for index in range(len(box)):
        seat, links = seats[index], held(favourite, index)
        fit_span(task, links, seat.desired_mbps, 0.0, box[index], seat.low_w, seat.high_w)
    _, watt_price = relax(task, box)
    for index in range(len(box)):
        seat, links = seats[index], held(favourite, index)
        rate_per_w = _linearise(task, seat, links, box[index], watt_price)
        weight = market.weight[index]
        task.work += 15 * task.subchannels
        for link in ranked[seat.user, : task.subchannels]:
            weight[link.subchannel] = -math.inf
            if allowed[index, link.subchannel]:
                net_mbps = _net_rate(task, link, rate_per_w, seat.high_w)
                weight[link.subchannel] = seat.rate_weight * net_mbps
        market.stops[index].price = weight[links[-1].subchannel]
    seats[-1].rate_weight = market.stops[len(box)].price = 0.0
    for subchannel in range(task.subchannels):
        market.weight[len(box), subchannel] = 0.0 if allowed[len(box), subchannel] else -math.inf
    return relax(task, box)[0] + assign(task, market, seats)


@lean_kernel
def _net_rate(task: Record, link: Record, rate_per_w: float, most_extra_w: float) -> float:
    """w_k: the link's rate less the rate that its extra power costs, at the best power."""
    power_w = min(link.useful_w, task.min_power_w + most_extra_w)
    power_w = max(min(marginal_rate(task, rate_per_w) - link.noise_w, power_w), task.min_power_w)
    rate = shannon_mbps(task.bandwidth_mhz, link.snr_per_w * power_w)
    return rate - rate_per_w * (power_w - task.min_power_w)


@lean_kernel
def _linearise(
    task: Record, seat: Record, links: Records, span: Record, watt_price: float
) -> float:
    """Set the seat's β + γ, turn its span into the part in e alone, and return μ."""
    floor_w = len(links) * task.min_power_w
    least_term = min(
        span.low_value, term(task, links, seat.desired_mbps, span.low_mbps, span.high_w)
    )
    least_slope = (floor_w + span.low_w) / task.budget_w * least_term / span.high_mbps

    rate = between(span, span.low_mbps, span.high_mbps, span.point_w)
    by_power = span.point_value * math.log(rate / seat.desired_mbps) / task.budget_w
    by_rate = span.point_value * (floor_w + span.point_w) / task.budget_w / rate
    stationary = (watt_price - by_power) / by_rate if by_rate > 0.0 else 0.0
    lowest = 0.0 if span.high_w >= most_extra_w(task, links) else span.high_slope
    highest = marginal_rate(task, task.min_power_w) if span.low_w == 0.0 else span.low_slope
    rate_per_w = max(min(stationary, highest), lowest)

    cover_price = 0.0
    if span.point_w == seat.cover_w > 0.0 and stationary > rate_per_w > 0.0:
        cover_price = max(by_rate * stationary / rate_per_w - least_slope, 0.0)
    seat.rate_weight = least_slope + cover_price

    # R̄ is concave, so −β · R̄ lies below its chord and the change to the span is linear.
    per_w, constant = seat.rate_weight * rate_per_w, -cover_price * task.cover_mbps
    at_low = constant + per_w * span.low_w - least_slope * span.low_mbps
    at_high = constant + per_w * span.high_w - least_slope * span.high_mbps
    span.low_value += at_low
    span.corner_value += between(span, at_low, at_high, span.corner_w)
    span.high_value += at_high
    return rate_per_w
