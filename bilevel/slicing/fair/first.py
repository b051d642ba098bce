"""A first response and a first bound, which take no search."""

import math

from bilevel.compiled import fused_kernel
from bilevel.slicing.fair.board import Board, hand_over, seat_users
from bilevel.slicing.fair.formulas import utility
from bilevel.slicing.fair.incumbent import offer
from bilevel.slicing.fair.task import PROPORTIONAL
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.formulas import shannon_mbps


@fused_kernel
def deal(task: Record, board: Board) -> None:
    """Offer the plan in which the most deserving user takes its best free sub-channel, in turn."""
    users, owner, even_w = board.users, board.market.owner, task.budget_w / task.subchannels
    for user in users[: task.users]:
        user.option, user.next_best, user.rate_mbps = 0, 0, 0.0
    for subchannel in range(task.subchannels):
        owner[subchannel] = -1
    task.work += 15 * task.users * task.subchannels
    for _ in range(task.subchannels):
        taker, highest, added_mbps = 0, -math.inf, 0.0
        for index in range(task.users):
            user = users[index]
            while owner[board.ranked[index, user.next_best].subchannel] >= 0:
                user.next_best += 1
            link = board.ranked[index, user.next_best]
            rate = shannon_mbps(task.bandwidth_mhz, link.snr_per_w * min(even_w, link.useful_w))
            if task.aim == PROPORTIONAL:
                claim = rate / (user.rate_mbps + task.offset_mbps)
            elif user.option:
                claim = -user.rate_mbps / user.desired_mbps
            else:  # The weakest choose first, unless there are too few sub-channels for them.
                claim = rate / user.desired_mbps
                claim = claim if task.users > task.subchannels else 1.0 / claim
            if claim > highest:
                taker, highest, added_mbps = index, claim, rate
        user = users[taker]
        owner[board.ranked[taker, user.next_best].subchannel] = taker
        user.option, user.rate_mbps = user.option + 2, user.rate_mbps + added_mbps
    seat_users(task, users, board.plan.seats, board.is_free)
    for subchannel in range(task.subchannels):
        owner[subchannel] = users[owner[subchannel]].seat
    for index in range(task.seats):
        hand_over(task, board.plan, board.ranked, owner, index)
    offer(task, board.plan, board.answer)


@fused_kernel
def rough_bound(task: Record, users: Records, ranked: Records) -> float:
    """On the follower's value, if each sub-channel were its user's best one at the most power."""
    utilities, wanted, best = 0.0, 0.0, 0.0
    for index in range(task.users):
        link = ranked[index, 0]
        power_w = min(link.useful_w, task.min_power_w + task.spare_w)
        rate = shannon_mbps(task.bandwidth_mhz, link.snr_per_w * power_w)
        # m sub-channels add at most ln m, which is concave, to the utility of one.
        utilities += utility(rate, task.offset_mbps) + math.log1p(task.subchannels / task.users)
        wanted += users[index].desired_mbps / rate
        best = max(best, rate / users[index].desired_mbps)
    if task.aim == PROPORTIONAL:
        return utilities
    return best if task.users > task.subchannels else task.subchannels / wanted
