"""One user's rate and term as functions of its extra power, above the floor of its sub-channels.

A user's links (its gains on the sub-channels that it holds) are always sorted, best first.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.task import Record, Records, larger, record_type
from bilevel.slicing.formulas import satisfaction, shannon_mbps
from bilevel.variables import Floats

LINK = record_type(reals="snr_per_w noise_w useful_w", integers="user subchannel")
"""`noise_w` is 1 / `snr_per_w`. Power above `useful_w` is forbidden or adds no rate."""

SPAN = record_type(
    reals="""
    low_w low_mbps low_slope low_value
    high_w high_mbps high_slope high_value
    corner_w corner_value point_w point_value
    """
)
"""An interval of extra power. The user's term lies below the line from its low end through the
corner to its high end. Slopes are the rate's, from inside the interval."""


@inner_kernel
def rank_links(task: Record, gains: Floats, user: int, links: Records) -> None:
    """Fill `links` from one gain for each sub-channel. Equal gains keep their order."""
    for subchannel in range(task.subchannels):
        snr_per_w, place = gains[subchannel], 0
        for other in range(task.subchannels):  # Counting has no branches, so it beats a sort.
            place += (gains[other] > snr_per_w) | (gains[other] == snr_per_w) & (other < subchannel)
        link = links[place]
        link.snr_per_w, link.noise_w = snr_per_w, 1.0 / snr_per_w
        link.useful_w = task.max_power_w
        if snr_per_w * task.max_power_w > task.saturation_snr:
            saturated = snr_per_w >= task.saturation_snr / task.min_power_w
            link.useful_w = task.min_power_w if saturated else task.saturation_snr / snr_per_w
        link.user, link.subchannel = user, subchannel


@fused_kernel
def raise_water(
    task: Record, links: Records, filled: tuple[int, int, float]
) -> tuple[float, tuple[int, int, float]]:
    """How far the water level rises until a link starts or stops taking power, and the state then.

    A state is (full, wet, head_w), from (0, 1, the least power) until all links are full. Links
    before `full` are at their useful power and those from `wet` on are at the floor. The first one
    between has `head_w`. Tracking that power, not the level, keeps low SNR precise.
    """
    full, wet, head_w = filled
    to_full_w, to_next_w = links[full].useful_w - head_w, math.inf
    if wet < len(links):
        to_next_w = links[wet].noise_w - links[full].noise_w + task.min_power_w - head_w
    step_w = max(min(to_full_w, to_next_w), 0.0)
    if to_full_w > to_next_w:
        return step_w, (full, wet + 1, head_w + step_w)
    if full + 1 == wet:
        return step_w, (wet, wet + 1, task.min_power_w)
    noisier_w = links[full + 1].noise_w - links[full].noise_w
    return step_w, (full + 1, wet, head_w + step_w - noisier_w)


@fused_kernel
def _water_fill(
    task: Record, links: Records, extra_w: float, from_below: bool
) -> tuple[int, int, float]:
    """The state of `raise_water` once `extra_w` is spent."""
    filled = 0, 1, task.min_power_w
    while filled[0] < len(links):
        full, wet, head_w = filled
        step_w, filled = raise_water(task, links, filled)
        cost_w = step_w * (wet - full)
        # From below, a kink that rounding has just passed must still give the slope before it.
        if cost_w > extra_w or (from_below and cost_w > 0.0 and cost_w >= extra_w * (1.0 - 1e-13)):
            return full, wet, head_w + min(extra_w / (wet - full), step_w)
        extra_w -= cost_w
    return filled


@fused_kernel
def _link_power_w(
    task: Record, links: Records, place: int, filled: tuple[int, int, float]
) -> float:
    full, wet, head_w = filled
    if place < full:
        return links[place].useful_w
    if place < wet:
        return max(head_w - (links[place].noise_w - links[full].noise_w), task.min_power_w)
    return task.min_power_w


@inner_kernel
def marginal_rate(task: Record, level_w: float) -> float:
    """Mbit/s for one more watt at this water level. The same formula gives a slope's level."""
    return task.bandwidth_mhz / math.log(2.0) / level_w


@inner_kernel
def best_rate(
    task: Record, links: Records, extra_w: float, from_below: bool
) -> tuple[float, float]:
    """The most Mbit/s that `extra_w` buys, which is concave, and its slope on the chosen side."""
    task.work += 20 + 4 * len(links)
    filled = _water_fill(task, links, extra_w, from_below)
    rate, joint_snr = 0.0, 0.0
    for place in range(len(links)):
        snr = links[place].snr_per_w * _link_power_w(task, links, place, filled)
        joint_snr += snr + snr * joint_snr  # Π(1 + snr) − 1, so that one logarithm serves all.
        if joint_snr > 1e150:
            rate, joint_snr = rate + shannon_mbps(task.bandwidth_mhz, joint_snr), 0.0
    full, _, head_w = filled
    slope = marginal_rate(task, head_w + links[full].noise_w) if full < len(links) else 0.0
    return rate + shannon_mbps(task.bandwidth_mhz, joint_snr), slope


@inner_kernel
def write_powers(
    task: Record, links: Records, extra_w: float, spend_all: bool, power_w: Records
) -> None:
    """Store the powers behind `best_rate` by sub-channel, and optionally spend the rest too."""
    filled = _water_fill(task, links, extra_w, False)
    for place in range(len(links)):
        power_w[links[place].subchannel] = _link_power_w(task, links, place, filled)
        extra_w -= power_w[links[place].subchannel] - task.min_power_w
    if spend_all and filled[0] == len(links):
        for link in links:
            added_w = max(min(extra_w, task.max_power_w - link.useful_w), 0.0)
            power_w[link.subchannel] += added_w
            extra_w -= added_w


@inner_kernel
def most_extra_w(task: Record, links: Records) -> float:
    return len(links) * (task.max_power_w - task.min_power_w)


@inner_kernel
def cover_extra_w(task: Record, links: Records) -> float:
    """The least extra power that covers the user, or infinity if the slice does not have it."""
    extra_w, limit_w = 0.0, min(most_extra_w(task, links), task.spare_w)
    while True:  # Newton's method on a concave function approaches from below.
        rate, slope = best_rate(task, links, extra_w, False)
        if rate >= task.cover_mbps:
            return extra_w
        if extra_w >= limit_w or slope == 0.0:
            return math.inf
        step_w = (task.cover_mbps * (1.0 + 1e-14) - rate) / slope
        extra_w = min(extra_w + max(step_w, 1e-15 * extra_w), limit_w)


@fused_kernel
def term(task: Record, links: Records, desired_mbps: float, rate: float, extra_w: float) -> float:
    """The user's part of the follower's objective."""
    task.work += 20
    return satisfaction(rate, desired_mbps, len(links) * task.min_power_w + extra_w, task.budget_w)


@inner_kernel
def fit_span(
    task: Record,
    links: Records,
    desired_mbps: float,
    rate_bonus: float,
    span: Record,
    low_w: float,
    high_w: float,
) -> None:
    """Bound `term + rate_bonus · rate` on an interval. An end given as NaN stays as it is."""
    if not math.isnan(low_w):
        rate, span.low_slope = best_rate(task, links, low_w, False)
        span.low_w, span.low_mbps = low_w, rate
        span.low_value = term(task, links, desired_mbps, rate, low_w) + rate_bonus * rate
    if not math.isnan(high_w):
        rate, span.high_slope = best_rate(task, links, high_w, True)
        span.high_w, span.high_mbps = high_w, rate
        span.high_value = term(task, links, desired_mbps, rate, high_w) + rate_bonus * rate
    fit_corner(task, links, desired_mbps, rate_bonus, span)


@inner_kernel
def fit_corner(
    task: Record, links: Records, desired_mbps: float, rate_bonus: float, span: Record
) -> None:
    """Complete a span whose ends are set.

    With a tangent in place of ln(rate) the term is convex, and lies below its chord from that end
    to where the tangents cross.
    """
    width_w = span.high_w - span.low_w
    span.corner_w, span.corner_value = span.low_w, span.low_value
    if width_w <= 0.0:
        return
    offset_w, rate = tangents_cross(
        span.low_mbps, span.low_slope, span.high_mbps, span.high_slope, width_w
    )
    value = term(task, links, desired_mbps, rate, span.low_w + offset_w) + rate_bonus * rate
    if value > between(span, span.low_value, span.high_value, span.low_w + offset_w):
        # A corner on an end would be a vertical piece, so keep it just inside.
        offset_w = min(max(offset_w, 1e-6 * width_w), (1.0 - 1e-6) * width_w)
        span.corner_w, span.corner_value = span.low_w + offset_w, value


@inner_kernel
def tangents_cross(
    low_mbps: float, low_slope: float, high_mbps: float, high_slope: float, width_w: float
) -> tuple[float, float]:
    """ln(rate) is concave, so it lies below its tangents at an interval's ends.

    Returns how far into the interval they cross, and the rate that they allow there.
    """
    low_growth, high_growth = low_slope / low_mbps, high_slope / high_mbps
    if width_w <= 0.0 or low_growth <= high_growth:
        return 0.0, low_mbps
    rise = math.log(high_mbps / low_mbps)
    offset_w = min(max((rise - high_growth * width_w) / (low_growth - high_growth), 0.0), width_w)
    exponent = max(low_growth * offset_w, rise - high_growth * (width_w - offset_w))
    return offset_w, low_mbps * math.exp(exponent)


@inner_kernel
def priced_value(span: Record, watt_price: float) -> float:
    """A bound on the most that the term, less the price of its extra power, reaches on a span."""
    at_ends = larger(
        span.low_value - watt_price * span.low_w, span.high_value - watt_price * span.high_w
    )
    return larger(at_ends, span.corner_value - watt_price * span.corner_w)


@inner_kernel
def between(span: Record, at_low: float, at_high: float, extra_w: float) -> float:
    """The value at `extra_w` of the line with these values at the span's ends."""
    if extra_w <= span.low_w:
        return at_low
    return at_low + (at_high - at_low) * (extra_w - span.low_w) / (span.high_w - span.low_w)
