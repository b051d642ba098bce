"""What each user needs and could add with each count of sub-channels, if it had its own best ones.

Two dynamic programs give the least power and the most surplus of the users from any one on.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.compiled import fused_kernel, inner_kernel, kernel
from bilevel.slicing.fair.board import USER, Board
from bilevel.slicing.fair.bound import surplus
from bilevel.slicing.fair.curves import trace_curve
from bilevel.slicing.fair.power import allowed_w, set_need
from bilevel.slicing.fair.task import LEADER, STRETCH, current_level
from bilevel.slicing.follower.task import Record, Records, record_type
from bilevel.slicing.formulas import shannon_mbps
from bilevel.variables import Floats

ENTRY = record_type(reals="need_w surplus")


class Tables(NamedTuple):
    users: Records
    snr_per_w: Floats
    """By user and sub-channel of the slice, with one more row to work in."""
    options: Records
    """By user and option. Only those with no sub-channel, or `fewest` to `most`, are filled."""
    rest: Records
    """By user and sub-channels left, for the users from this one on."""
    bounds: Floats
    """By user and option, under the options before it. Minus infinity once it has been tried."""


@kernel
def new_tables(users: int, subchannels: int) -> Tables:
    return Tables(
        np.empty(users, USER),
        np.empty((users + 1, subchannels)),
        np.empty((users, 2 * subchannels + 2), ENTRY),
        np.empty((users + 1, subchannels + 1), ENTRY),
        np.empty((users, 2 * subchannels + 2)),
    )


@inner_kernel
def tabulate(task: Record, tables: Tables, board: Board) -> bool:
    """Fill the tables for the current level. False if that would pass the work limit."""
    task.level = task.table_level = current_level(task)
    may_idle = task.level == 0.0 or task.users > task.subchannels
    work = _find_ranges(task, tables.users, board.ranked, may_idle)
    if task.work + work > task.work_limit:
        return False
    before = task.work
    task.table_price = 1.0 if task.aim == STRETCH else task.chosen_price
    for left in range(task.subchannels + 1):
        _set(tables.rest[task.users, left], 0.0 if left == 0 else math.inf, 0.0)
    for index in range(task.users - 1, -1, -1):
        _set(tables.options[index, 0], 0.0 if may_idle else math.inf, 0.0)
        _fill_options(task, tables.users[index], index, tables.options[index], board)
        _combine(task, tables.users[index], tables.options[index], tables.rest, index)
    task.table_due = 2.0 * task.work - before
    return True


@inner_kernel
def _set(entry: Record, need_w: float, value: float) -> None:
    entry.need_w, entry.surplus = need_w, value if need_w < math.inf else -math.inf


@fused_kernel
def _find_ranges(task: Record, users: Records, ranked: Records, may_idle: bool) -> float:
    """Set each user's `fewest` and `most` sub-channels. Returns about what the tables will take."""
    spare, work = task.subchannels, 0.0
    for index in range(task.users):
        user, count, rate = users[index], 0, 0.0
        while count < task.subchannels and rate * (1.0 + 1e-12) <= task.level * user.desired_mbps:
            link = ranked[index, count]
            power_w = min(link.useful_w, task.min_power_w + allowed_w(task))
            rate += shannon_mbps(task.bandwidth_mhz, link.snr_per_w * power_w)
            count += 1
        user.fewest, spare = count, spare - count
        task.work += 15 * count
    for user in users[: task.users]:
        user.most = user.fewest + spare
        if may_idle:  # With too few sub-channels, a level above 0 needs each to serve another user.
            user.most = task.subchannels if task.level == 0.0 else 1
        counts = max(user.most - user.fewest + 1, 0)
        work += counts * (200 + 30 * (user.fewest + user.most) + 2 * task.subchannels)
    return work


@fused_kernel
def _fill_options(task: Record, user: Record, index: int, options: Records, board: Board) -> None:
    seat, pieces = board.plan.seats[0], board.plan.pieces
    seat.start, seat.desired_mbps = 0, user.desired_mbps
    may_lift = task.aim == LEADER and task.level * user.desired_mbps < task.cover_mbps
    for count in range(user.fewest, user.most + 1):
        seat.count = count
        trace_curve(task, seat, board.ranked[index], pieces)
        for is_lifted in range(2):
            seat.is_lifted, entry = is_lifted, options[2 * count + is_lifted]
            _set(entry, math.inf, 0.0)
            if may_lift or not is_lifted:
                set_need(task, seat, pieces, task.level)
                if seat.need_w <= allowed_w(task):
                    _set(
                        entry,
                        seat.need_w,
                        surplus(task, task.aim, seat, pieces, 0.0, task.table_price),
                    )


@fused_kernel
def _combine(task: Record, user: Record, options: Records, rest: Records, index: int) -> None:
    for left in range(task.subchannels + 1):
        need_w = options[0].need_w + rest[index + 1, left].need_w
        value = options[0].surplus + rest[index + 1, left].surplus
        for option in range(2 * user.fewest, 2 * min(user.most, left) + 2):
            own, others = options[option], rest[index + 1, left - option // 2]
            need_w = min(need_w, own.need_w + others.need_w)
            value = max(value, own.surplus + others.surplus)
        task.work += 3 + 4 * max(min(user.most, left) - user.fewest + 1, 0)
        _set(rest[index, left], need_w, value)
