"""A first response and a first bound, from dealing out the sub-channels one at a time."""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.board import Board, hand_over, seat_users
from bilevel.slicing.fair.curves import link_rate_mbps
from bilevel.slicing.fair.formulas import utility
from bilevel.slicing.fair.incumbent import offer
from bilevel.slicing.fair.task import PROPORTIONAL
from bilevel.slicing.follower.task import Record, Records
from bilevel.variables import Integers


@inner_kernel
def _claim(task: Record, user: Record, rate: float) -> float:
    """How much a user deserves a sub-channel that would add this rate."""
    if task.aim == PROPORTIONAL:
        return rate / (user.rate_mbps + task.offset_mbps)
    if user.option:
        return -user.rate_mbps / user.desired_mbps
    # The weakest choose first, unless there are too few sub-channels for them.
    return rate / user.desired_mbps if task.users > task.subchannels else user.desired_mbps / rate


@inner_kernel
def _deal(
    task: Record, users: Records, ranked: Records, owner: Integers, power_w: float, shares: bool
) -> None:
    """The user with the best claim takes its next best sub-channel, which it `shares` or not."""
    for user in users[: task.users]:
        user.option, user.next_best, user.rate_mbps, user.claim = 0, 0, 0.0, math.nan
    for subchannel in range(task.subchannels):
        owner[subchannel] = -1
    task.work += task.subchannels * (30 + 5 * task.users)
    for _ in range(task.subchannels):
        taker = 0
        for index in range(task.users):
            user, links = users[index], ranked[index]
            while not shares and owner[links[user.next_best].subchannel] >= 0:
                user.next_best, user.claim = user.next_best + 1, math.nan
            if math.isnan(user.claim):
                user.claim = _claim(
                    task, user, link_rate_mbps(task, links[user.next_best], power_w)
                )
            if user.claim > users[taker].claim:
                taker = index
        user, link = users[taker], ranked[taker, users[taker].next_best]
        owner[link.subchannel], user.rate_mbps = (
            taker,
            user.rate_mbps + link_rate_mbps(task, link, power_w),
        )
        user.option, user.next_best, user.claim = user.option + 2, user.next_best + 1, math.nan


@fused_kernel
def first_bound(task: Record, board: Board) -> float:
    """On the follower's value. With no conflicts and the most power, dealing is optimal."""
    _deal(
        task, board.users, board.ranked, board.market.owner, task.min_power_w + task.spare_w, True
    )
    total, least = 0.0, math.inf
    for user in board.users[: task.users]:
        if user.option and task.aim == PROPORTIONAL:
            total += utility(user.rate_mbps, task.offset_mbps)
        elif user.option:
            least = min(least, user.rate_mbps / user.desired_mbps)
    return total if task.aim == PROPORTIONAL else least


@fused_kernel
def first_response(task: Record, board: Board) -> None:
    """Offer the plan that is dealt at an even share of the power. It stays seated."""
    users, owner = board.users, board.market.owner
    _deal(task, users, board.ranked, owner, task.budget_w / task.subchannels, False)
    seat_users(task, users, board.plan.seats, board.is_free)
    for subchannel in range(task.subchannels):
        owner[subchannel] = users[owner[subchannel]].seat
    for index in range(task.seats):
        hand_over(task, board.plan, board.ranked, owner, index)
    offer(task, board.plan, board.answer)
