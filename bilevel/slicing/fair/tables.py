"""What each user needs and could add with each count of sub-channels, in three views.

In each view a sum over the users must reach a limit, and a dynamic program gives the most that the
users from any one on can add with the sub-channels that are left.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.compiled import fused_kernel, inner_kernel, kernel
from bilevel.slicing.fair.board import Board
from bilevel.slicing.fair.bound import surplus
from bilevel.slicing.fair.curves import link_rate_mbps, trace_curve
from bilevel.slicing.fair.power import allowed_w, set_need
from bilevel.slicing.fair.prices import priced_surplus
from bilevel.slicing.fair.task import LEADER, current_level
from bilevel.slicing.follower.task import Record, Records, larger
from bilevel.variables import Floats

POWER, WORTH, PRICED, VIEWS = range(4)
"""The power that the needs leave and the aim's bound, if each user had its own best sub-channels;
and the bound of `prices`."""
_ROUNDING = 1e-13
_PATIENCE = 2.0
"""The search does this many times the tables' work before it asks for new ones."""


class Tables(NamedTuple):
    snr_per_w: Floats
    """By user and sub-channel of the slice, with one more row to work in."""
    start: Floats
    """By view: the sum before any user."""
    options: Floats
    """By user, option and view. Only counts of 0, and of `fewest` to `most`, are filled."""
    rest: Floats
    """By user, sub-channels left and view."""
    bounds: Floats
    """By user and option, under the options before it. Minus infinity once it has been tried."""


@kernel
def new_tables(users: int, subchannels: int) -> Tables:
    return Tables(
        np.empty((users + 1, subchannels)),
        np.empty(VIEWS),
        np.empty((users, 2 * subchannels + 2, VIEWS)),
        np.empty((users + 1, subchannels + 1, VIEWS)),
        np.empty((users, 2 * subchannels + 2)),
    )


@inner_kernel
def tabulate(task: Record, tables: Tables, board: Board) -> bool:
    """Fill the tables for the current level and prices. False if that would pass the work limit."""
    task.level, before = current_level(task), task.work
    may_idle = task.level == 0.0 or task.users > task.subchannels
    if before + _find_ranges(task, board.users, board.ranked, may_idle) > task.work_limit:
        return False
    tables.start[POWER], tables.start[WORTH] = allowed_w(task), task.chosen_price * task.spare_w
    tables.start[PRICED] = task.noted_price * task.spare_w + _ROUNDING
    for subchannel in range(task.subchannels):
        board.is_free[subchannel] = True
        tables.start[PRICED] += board.goods[subchannel].price
    for left in range(task.subchannels + 1):
        _fill(tables.rest[task.users, left], -math.inf if left else 0.0)
    for index in range(task.users - 1, -1, -1):
        _fill(tables.options[index, 0], 0.0 if may_idle else -math.inf)
        _fill_options(task, board, index, tables.options[index])
        _combine(task, board.users[index], tables.options[index], tables.rest, index)
    task.table_level, task.table_notes = task.level, task.notes
    task.table_due = task.work + _PATIENCE * (task.work - before)
    return True


@inner_kernel
def _fill(entry: Floats, value: float) -> None:
    entry[POWER] = entry[WORTH] = entry[PRICED] = value


@fused_kernel
def _find_ranges(task: Record, users: Records, ranked: Records, may_idle: bool) -> float:
    """Set each user's `fewest` and `most` sub-channels. Returns about what the tables will take."""
    spare, work = task.subchannels, 0.0
    for index in range(task.users):
        user, count, rate = users[index], 0, 0.0
        while count < task.subchannels and rate * (1.0 + 1e-12) <= task.level * user.desired_mbps:
            rate += link_rate_mbps(task, ranked[index, count], task.min_power_w + allowed_w(task))
            count += 1
        user.fewest, spare = count, spare - count
        task.work += 15 * count
    for user in users[: task.users]:
        user.most = user.fewest + spare
        if may_idle:  # With too few sub-channels, a level above 0 needs each to serve another user.
            user.most = task.subchannels if task.level == 0.0 else 1
        counts = max(user.most - user.fewest + 1, 0)
        work += counts * (200 + 30 * (user.fewest + user.most) + 3 * task.subchannels)
        work += counts * 20 * task.subchannels * (task.notes > 0)
    return work


@fused_kernel
def _fill_options(task: Record, board: Board, index: int, options: Floats) -> None:
    user, seat, pieces = board.users[index], board.plan.seats[0], board.plan.pieces
    seat.user, seat.start, seat.desired_mbps = index, 0, user.desired_mbps
    may_lift = task.aim == LEADER and task.level * user.desired_mbps < task.cover_mbps
    for count in range(user.fewest, user.most + 1):
        seat.count = count
        trace_curve(task, seat, board.ranked[index], pieces)
        for is_lifted in range(2):
            seat.is_lifted, entry = is_lifted, options[2 * count + is_lifted]
            _fill(entry, -math.inf)
            if may_lift or not is_lifted:
                set_need(task, seat, pieces, task.level)
                if seat.need_w <= allowed_w(task):
                    entry[POWER] = -seat.need_w
                    entry[WORTH] = surplus(task, task.aim, seat, pieces, 0.0, task.chosen_price)
                    entry[PRICED] = priced_surplus(task, board, seat) if task.notes else 0.0


@fused_kernel
def _combine(task: Record, user: Record, options: Floats, rest: Floats, index: int) -> None:
    for left in range(task.subchannels + 1):
        task.work += 5 + 6 * max(min(user.most, left) - user.fewest + 1, 0)
        for view in range(VIEWS):
            most = options[0, view] + rest[index + 1, left, view]
            for count in range(user.fewest, min(user.most, left) + 1):
                own = larger(options[2 * count, view], options[2 * count + 1, view])
                most = larger(most, own + rest[index + 1, left - count, view])
            rest[index, left, view] = most
