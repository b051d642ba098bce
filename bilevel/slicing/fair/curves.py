"""A user's best rate as a function of its extra power, tabulated so that it inverts in closed form.

Extra power is what a user gets above the floor of its sub-channels.
"""

import math
from typing import NamedTuple

from bilevel.compiled import inner_kernel
from bilevel.slicing.follower.curves import marginal_rate, raise_water
from bilevel.slicing.follower.task import Record, Records, record_type
from bilevel.slicing.formulas import shannon_mbps

SEAT = record_type(
    reals="""
    desired_mbps floor_mbps top_mbps top_w need_mbps need_w extra_w low_w high_w
    weight ideal_weight kept_weight rate_per_w most_w favourite_mbps favourite_weight
    """,
    integers="user count start pieces is_lifted fixed_at last_favourite",
)
"""A user with `count` sub-channels. It needs `need_mbps`, which takes `need_w` of extra power. If
it `is_lifted`, it needs at least the rate that covers it.

Its curve runs from `floor_mbps` to `top_mbps` at `top_w`. `fixed_at` is the depth of the search at
which its sub-channels were settled, or FREE. The fields from `weight` on belong to `bound`.
"""
FREE = 1 << 30

PIECE = record_type(reals="extra_w mbps level_w width_w sharing")
"""From `extra_w` on, for `width_w`, `sharing` links share the power and raise the water level."""


class Plan(NamedTuple):
    """A seat's links begin at its `start`, best first, and its pieces at twice that."""

    seats: Records
    links: Records
    pieces: Records


@inner_kernel
def link_rate_mbps(task: Record, link: Record, power_w: float) -> float:
    """With as much of this power as the link can use."""
    return shannon_mbps(task.bandwidth_mhz, link.snr_per_w * min(power_w, link.useful_w))


@inner_kernel
def trace_curve(task: Record, seat: Record, all_links: Records, pieces: Records) -> None:
    """Fill the seat's pieces. They go past the spare power, so that it has a slope there."""
    links = all_links[seat.start : seat.start + seat.count]
    rate = 0.0
    for link in links:
        rate += link_rate_mbps(task, link, task.min_power_w)
    seat.floor_mbps, seat.pieces, extra_w = rate, 0, 0.0
    filled = 0, 1, task.min_power_w
    while filled[0] < len(links) and extra_w < 2.0 * task.spare_w:
        full, wet, head_w = filled
        step_w, filled = raise_water(task, links, filled)
        if step_w > 0.0:
            piece = pieces[2 * seat.start + seat.pieces]
            piece.extra_w, piece.mbps, piece.sharing = extra_w, rate, wet - full
            piece.level_w = head_w + links[full].noise_w
            piece.width_w = min(step_w * piece.sharing, 3.0 * task.spare_w - extra_w)
            rate, extra_w = _rate_on(task, piece, piece.width_w), extra_w + piece.width_w
            seat.pieces += 1
    seat.top_mbps, seat.top_w = rate, extra_w
    task.work += 30 + 15 * len(links) + 25 * seat.pieces


@inner_kernel
def _rate_on(task: Record, piece: Record, added_w: float) -> float:
    rise = added_w / (piece.sharing * piece.level_w)
    return piece.mbps + piece.sharing * shannon_mbps(task.bandwidth_mhz, rise)


@inner_kernel
def rate_at(task: Record, seat: Record, pieces: Records, extra_w: float) -> tuple[float, float]:
    """The rate, and the watts that its last Mbit/s cost: 0 at the floor."""
    task.work += 30 + seat.pieces
    for place in range(seat.pieces - 1, -1, -1):
        piece = pieces[2 * seat.start + place]
        if piece.extra_w < extra_w:
            added_w = extra_w - piece.extra_w
            level_w = piece.level_w + added_w / piece.sharing
            return _rate_on(task, piece, added_w), 1.0 / marginal_rate(task, level_w)
    return seat.floor_mbps, 0.0


@inner_kernel
def power_for(task: Record, seat: Record, pieces: Records, rate: float) -> tuple[float, float]:
    """The least extra power that gives this rate, or infinity, and the same cost as `rate_at`."""
    task.work += 30 + seat.pieces
    if rate > seat.top_mbps:
        return math.inf, 0.0
    for place in range(seat.pieces - 1, -1, -1):
        piece = pieces[2 * seat.start + place]
        if piece.mbps < rate:
            rise = math.expm1((rate - piece.mbps) / (piece.sharing * marginal_rate(task, 1.0)))
            added_w = min(rise * piece.sharing * piece.level_w, piece.width_w)
            level_w = piece.level_w + added_w / piece.sharing
            return piece.extra_w + added_w, 1.0 / marginal_rate(task, level_w)
    return 0.0, 0.0


@inner_kernel
def power_at_level(task: Record, seat: Record, pieces: Records, level_w: float) -> float:
    """The extra power that fills its links up to this water level."""
    task.work += 10 + seat.pieces
    for place in range(seat.pieces - 1, -1, -1):
        piece = pieces[2 * seat.start + place]
        if piece.level_w < level_w:
            return piece.extra_w + min((level_w - piece.level_w) * piece.sharing, piece.width_w)
    return 0.0


@inner_kernel
def proportional_power(task: Record, seat: Record, pieces: Records, watt_price: float) -> float:
    """The extra power at which a watt adds `watt_price` to the user's utility."""
    task.work += 10 + seat.pieces
    wanted = marginal_rate(task, watt_price)  # Of the water level times (rate + offset).
    for place in range(seat.pieces - 1, -1, -1):
        piece = pieces[2 * seat.start + place]
        short = wanted - piece.level_w * (piece.mbps + task.offset_mbps)
        if short > 0.0:
            # That product is convex in the power, so Newton's method approaches from above.
            bend = marginal_rate(task, 1.0)
            added_w = short / (bend + (piece.mbps + task.offset_mbps) / piece.sharing)
            added_w, step_w = min(added_w, piece.width_w), math.inf
            while step_w > 1e-7 * added_w:
                task.work += 30
                rate = _rate_on(task, piece, added_w) + task.offset_mbps
                over = (piece.level_w + added_w / piece.sharing) * rate - wanted
                step_w = min(max(over / (bend + rate / piece.sharing), 0.0), added_w)
                added_w -= step_w
            return piece.extra_w + added_w
    return 0.0
