"""A seat's term when it does not get its favourite sub-channels, as a function of a deficit.

At a price μ of power, let w_k be the most of rate − μ · extra power on link k. The deficit D of a
set of links is the favourites' Σ w_k less its own. With extra power e, the set's rate is at most
top(e) − D, where top is either of these:

- the line μ · e + Σ w_k of the favourites, for any μ;
- the favourites' own rate, with μ its slope at the least e. Without the cap, a better link gets
  more power, so the deficit only grows as μ falls.

ln(top) lies below its tangents. On one tangent, and with ln(rate) a fixed share of the way from it
down to the cover rate, `term + weight · D` is convex in e. So it is highest at a point where two
tangents cross or at an end, and these points are the outline.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.curves import best_rate, marginal_rate, tangents_cross, term
from bilevel.slicing.follower.task import Record, Records, has_answer, record_type
from bilevel.slicing.formulas import shannon_mbps
from bilevel.variables import Flags, Floats

POINT = record_type(reals="extra_w value value_per_mbps surplus_mbps worth")
"""The term at top(e), its slope in the rate, and top(e) less the cover rate. `worth` bounds
`term + weight · D` over all deficits that leave the user covered."""

MOST_POINTS = 10
_PIECE_GROWTH = 0.25
"""How far ln(power) rises from one tangent to the next."""


@inner_kernel
def draw_outline(task: Record, seat: Record, links: Records, points: Records) -> None:
    """Fill the seat's points over its range of power, and choose its μ."""
    floor_w = len(links) * task.min_power_w
    growth = math.log((floor_w + seat.most_w) / (floor_w + seat.least_w))
    # The line is loose on a wide range, and the deficit at the least power is loose at low SNR.
    noise_w = len(links) * links[-1].noise_w
    own_rate = growth > noise_w / (noise_w + floor_w + seat.least_w)
    own_rate &= links[0].useful_w == task.max_power_w
    touch_w = seat.least_w if own_rate else seat.extra_w
    touch_mbps, seat.rate_per_w = best_rate(task, links, touch_w, False)

    pieces = min(1 + int(growth / _PIECE_GROWTH), MOST_POINTS - 2) if has_answer(task) else 1
    ratio, seat.points = math.exp(growth / pieces), pieces + 2
    low_w, low_slope = seat.least_w, seat.rate_per_w
    low_mbps = max(touch_mbps + seat.rate_per_w * (low_w - touch_w), task.cover_mbps)
    _set_point(task, seat, links, points[0], low_w, low_mbps)
    for piece in range(1, pieces + 1):
        high_w = seat.most_w if piece == pieces else (floor_w + low_w) * ratio - floor_w
        high_mbps, high_slope = touch_mbps + seat.rate_per_w * (high_w - touch_w), seat.rate_per_w
        if own_rate:
            high_mbps, high_slope = best_rate(task, links, high_w, True)
        offset_w, rate = tangents_cross(low_mbps, low_slope, high_mbps, high_slope, high_w - low_w)
        _set_point(task, seat, links, points[piece], low_w + offset_w, rate)
        low_w, low_mbps, low_slope = high_w, high_mbps, high_slope
    _set_point(task, seat, links, points[pieces + 1], low_w, low_mbps)
    seat.surplus_mbps = points[pieces + 1].surplus_mbps


@fused_kernel
def _set_point(
    task: Record, seat: Record, links: Records, point: Record, extra_w: float, rate: float
) -> None:
    task.work += 20
    point.extra_w, point.surplus_mbps = extra_w, max(rate - task.cover_mbps, 0.0)
    point.value = term(task, links, seat.desired_mbps, rate, extra_w)
    exponent = (len(links) * task.min_power_w + extra_w) / task.budget_w
    point.value_per_mbps = exponent * point.value / rate


@inner_kernel
def price_links(
    task: Record, seat: Record, links: Records, allowed: Flags, net_mbps: Floats
) -> None:
    """Store w_k by sub-channel, for the links that are allowed."""
    level_w, most_w = marginal_rate(task, seat.rate_per_w), task.min_power_w + seat.most_w
    for link in links:
        if allowed[link.subchannel]:
            task.work += 12
            power_w = max(min(level_w - link.noise_w, link.useful_w, most_w), task.min_power_w)
            rate = shannon_mbps(task.bandwidth_mhz, link.snr_per_w * power_w)
            net_mbps[link.subchannel] = rate - seat.rate_per_w * (power_w - task.min_power_w)
