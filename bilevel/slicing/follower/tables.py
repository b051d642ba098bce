"""What each user could add with each count of sub-channels, if it had its own best ones.

The spare power is priced. For each of several prices, a dynamic program then bounds what the users
from any one on can add with the sub-channels that are left.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.curves import (
    best_rate,
    between,
    cover_extra_w,
    fit_corner,
    fit_span,
    marginal_rate,
    most_extra_w,
    priced_value,
    rank_links,
    term,
)
from bilevel.slicing.follower.loading import find_alike_subchannels, find_twin
from bilevel.slicing.follower.task import Record, Records, larger, record_type
from bilevel.slicing.formulas import shannon_mbps
from bilevel.variables import Floats, Integers

USER = record_type(reals="desired_mbps spent_w", integers="twin kin fewest count left")
"""`twin` is the last user before it with the same gains and desired rate, or -1, and `kin` is
the first of them. It is not tried with fewer than `fewest` sub-channels, except with none. `left`
and `spent_w` are the sub-channels that the users before it leave, and the power that they need."""

BLOCK = 4
"""Prices come in blocks, which the dynamic program holds in registers."""
MOST_BLOCKS = 6
_PIECES = 4
_BULGE = 0.01
"""A term whose corner is this far above its chord, relatively, is bounded on several pieces."""
_PRECISE_LEVEL = 1e3
"""A water level up to this many least powers still gives the powers to 1e-13."""


class Tables(NamedTuple):
    users: Records
    snr_per_w: Floats
    """By user and sub-channel of the slice, with one more row to work in."""
    spans: Records
    """By user and count: all its extra power, from the cover threshold up. Count 0 is scratch."""
    watt_prices: Floats
    """By block and price."""
    priced: Floats
    """By block, user, count and price: the most of its term less the price of its extra power."""
    rest: Floats
    """By block, user, sub-channels left and price: the most that users from this one on can add."""


@inner_kernel
def table_work(task: Record, blocks: int) -> float:
    """About how much work `tabulate` takes."""
    return task.users * task.subchannels * (150.0 + blocks * (10.0 + 0.5 * task.subchannels))


@inner_kernel
def tabulate(task: Record, tables: Tables, ranked: Records, first_alike: Integers) -> None:
    """Rank each user's links, and fill the spans, prices and dynamic programs."""
    find_alike_subchannels(task, tables.snr_per_w, first_alike)
    for index in range(task.users):
        user = tables.users[index]
        rank_links(task, tables.snr_per_w[index], index, ranked[index])
        user.twin = find_twin(task, tables.users, tables.snr_per_w, index)
        user.kin = index if user.twin < 0 else tables.users[user.twin].kin
        user.fewest = 1
        _fit_counts(task, ranked[index], user.desired_mbps, tables.spans[index])
    _choose_prices(task, tables)
    for index in range(task.users):
        _price_user(task, tables, ranked[index], index)
    combine_users(task, tables.users, tables.priced, tables.rest)


@inner_kernel
def _fit_counts(task: Record, links: Records, desired_mbps: float, spans: Records) -> None:
    """Fill one user's spans. Its rates at the floor and at the ceiling grow link by link."""
    floor_mbps = floor_slope = ceiling_mbps = 0.0
    for count in range(1, task.subchannels + 1):
        span, own, last = spans[count], links[:count], links[count - 1]
        added_mbps = shannon_mbps(task.bandwidth_mhz, last.snr_per_w * task.min_power_w)
        floor_mbps += added_mbps
        if floor_slope == 0.0 and last.useful_w > task.min_power_w:
            floor_slope = marginal_rate(task, task.min_power_w + last.noise_w)
        high_w = most_extra_w(task, own)
        reaches_ceiling = high_w <= task.spare_w
        if reaches_ceiling:
            ceiling_mbps += shannon_mbps(task.bandwidth_mhz, last.snr_per_w * last.useful_w)
        if floor_mbps < task.cover_mbps:
            span.low_w = math.inf
            # The margin is for rounding: `cover_extra_w` has the last word.
            if not reaches_ceiling or ceiling_mbps * (1.0 + 1e-12) >= task.cover_mbps:
                span.low_w = cover_extra_w(task, own)
            if span.low_w < math.inf:
                fit_span(task, own, desired_mbps, 0.0, span, span.low_w, min(high_w, task.spare_w))
            continue
        span.low_w, span.low_mbps, span.low_slope = 0.0, floor_mbps, floor_slope
        span.low_value = term(task, own, desired_mbps, floor_mbps, 0.0)
        if reaches_ceiling:
            span.high_w, span.high_mbps, span.high_slope = high_w, ceiling_mbps, 0.0
            if links[0].useful_w == task.max_power_w:
                span.high_slope = marginal_rate(task, task.max_power_w + last.noise_w)
        else:
            span.high_w = task.spare_w
            span.high_mbps, span.high_slope = _spend_spare(task, own, spans[count - 1], added_mbps)
        span.high_value = term(task, own, desired_mbps, span.high_mbps, span.high_w)
        fit_corner(task, own, desired_mbps, 0.0, span)


@fused_kernel
def _spend_spare(
    task: Record, links: Records, before: Record, added_mbps: float
) -> tuple[float, float]:
    """`best_rate` at the spare power, from the span without the last link where that is simple."""
    others, last = len(links) - 1, links[-1]
    if others and before.low_w < math.inf and before.high_w == task.spare_w:
        level_w = marginal_rate(task, before.high_slope)
        depth_w = level_w - last.noise_w - task.min_power_w
        if level_w < _PRECISE_LEVEL * task.min_power_w:
            if depth_w <= 0.0:  # The last link stays at the floor.
                return before.high_mbps + added_mbps, before.high_slope
            if level_w - links[0].noise_w < links[0].useful_w * (1.0 - 1e-9):  # All of them share.
                fall_w = depth_w / len(links)
                own_snr = last.snr_per_w * (task.min_power_w + depth_w - fall_w)
                rate = before.high_mbps + shannon_mbps(task.bandwidth_mhz, own_snr)
                rate += others * shannon_mbps(task.bandwidth_mhz, -fall_w / level_w)
                return rate, marginal_rate(task, level_w - fall_w)
    return best_rate(task, links, task.spare_w, True)


@fused_kernel
def _choose_prices(task: Record, tables: Tables) -> None:
    """Spread the prices up to the steepest term, and beyond it if power limits who is covered."""
    steepest = covers_w = 0.0
    for user in range(task.users):
        cover_w = 0.0
        for span in tables.spans[user, 1 : task.subchannels + 1]:
            if span.low_w < math.inf:
                cover_w = max(cover_w, span.low_w)
                if span.high_w > span.low_w:
                    rise = span.high_value - span.low_value
                    steepest = larger(steepest, rise / (span.high_w - span.low_w))
        covers_w += cover_w
    # More prices prune more, and cost more to tabulate.
    task.blocks = min(1 + task.users * task.subchannels // 24, MOST_BLOCKS)
    while task.blocks > 2 and table_work(task, task.blocks) > 0.5 * task.work_limit:
        task.blocks -= 1
    if not 0.0 < task.spare_w < task.subchannels * (task.max_power_w - task.min_power_w):
        task.blocks, steepest, covers_w = 1, 0.0, 0.0  # There is no power to compete for.
    count = task.blocks * BLOCK
    steep = count // 3 if covers_w > task.spare_w else 0
    for index in range(count):
        price = steepest * (index / (count - steep - 1)) ** 3
        if index >= count - steep:
            # A covered user adds about 1, so this runs from one user to all sharing the power.
            price = task.users ** ((index - count + steep + 0.5) / steep) / task.spare_w
        tables.watt_prices[index // BLOCK, index % BLOCK] = price


@fused_kernel
def _price_user(task: Record, tables: Tables, links: Records, user: int) -> None:
    prices, priced, spans = tables.watt_prices, tables.priced, tables.spans[user]
    for count in range(task.subchannels + 1):
        for block in range(task.blocks):
            for index in range(BLOCK):
                priced[block, user, count, index] = -math.inf if count else 0.0
        span = whole = spans[count]
        if count == 0 or whole.low_w == math.inf:
            continue
        chord = between(whole, whole.low_value, whole.high_value, whole.corner_w)
        pieces = _PIECES if whole.corner_value > chord * (1.0 + _BULGE) else 1
        for piece in range(pieces):
            if pieces > 1:
                span, width_w = spans[0], whole.high_w - whole.low_w
                low_w = whole.low_w + width_w * (piece / pieces) ** 2
                high_w = whole.low_w + width_w * ((piece + 1) / pieces) ** 2
                desired_mbps = tables.users[user].desired_mbps
                fit_span(task, links[:count], desired_mbps, 0.0, span, low_w, high_w)
            for block in range(task.blocks):
                for index in range(BLOCK):
                    value = priced_value(span, prices[block, index])
                    priced[block, user, count, index] = larger(
                        priced[block, user, count, index], value
                    )


@inner_kernel
def combine_users(task: Record, users: Records, priced: Floats, rest: Floats) -> None:
    """Fill `rest`, from the last user back."""
    for block in range(task.blocks):
        for left in range(task.subchannels + 1):
            for index in range(BLOCK):
                rest[block, task.users, left, index] = 0.0
        for user in range(task.users - 1, 0, -1):
            own, others, best = priced[block, user], rest[block, user + 1], rest[block, user]
            for left in range(task.subchannels + 1):
                a, b, c, d = others[left, 0], others[left, 1], others[left, 2], others[left, 3]
                for count in range(users[user].fewest, left + 1):
                    # Unsigned indices spare Numba the check for negative ones.
                    mine, theirs = own[np.uint64(count)], others[np.uint64(left - count)]
                    a, b = larger(a, mine[0] + theirs[0]), larger(b, mine[1] + theirs[1])
                    c, d = larger(c, mine[2] + theirs[2]), larger(d, mine[3] + theirs[3])
                best[left, 0], best[left, 1], best[left, 2], best[left, 3] = a, b, c, d
