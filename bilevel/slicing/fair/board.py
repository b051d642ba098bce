"""The search's memory, and handing sub-channels to seats."""

from typing import NamedTuple

import numpy as np

from bilevel.compiled import inner_kernel, kernel
from bilevel.slicing.fair.curves import FREE, PIECE, SEAT, Plan, trace_curve
from bilevel.slicing.follower.curves import LINK
from bilevel.slicing.follower.task import Record, Records, record_type
from bilevel.slicing.follower.transport import STOP, Market
from bilevel.variables import Flags, Floats, Integers

USER = record_type(
    reals="desired_mbps rate_mbps claim weight",
    integers="twin fewest most option left next_best seat",
)
"""Its `option` is twice its count of sub-channels, plus 1 if it is lifted.

`left` is the number of sub-channels that the users before it leave. `rate_mbps`, `claim` and
`next_best` belong to `first`, `weight` to `prices`, and `fewest` and `most` to `tables`.
"""

GOOD = record_type(reals="price gain", integers="ranks_here")
"""A sub-channel as `prices` sees it. `ranks_here` lists the sub-channels, the most gain first."""


class Board(NamedTuple):
    users: Records
    ranked: Records
    """Row u has all of user u's links, best first."""
    plan: Plan
    market: Market
    is_free: Flags
    """Whether no fixed seat holds the sub-channel."""
    goods: Records
    answer: Floats
    """The chosen response: a row of users and a row of powers."""


@kernel
def new_board(users: int, subchannels: int) -> Board:
    seats = min(users, subchannels)
    return Board(
        np.empty(users, USER),
        np.empty((users, subchannels), LINK),
        Plan(np.empty(seats, SEAT), np.empty(subchannels, LINK), np.empty(2 * subchannels, PIECE)),
        Market(
            np.empty((seats, subchannels)),
            np.empty(subchannels, np.int64),
            np.empty(seats, STOP),
            np.empty((seats, seats)),
        ),
        np.empty(subchannels, np.bool_),
        np.empty(subchannels, GOOD),
        np.empty((2, subchannels)),
    )


@inner_kernel
def seat_users(task: Record, users: Records, seats: Records, is_free: Flags) -> None:
    """Give a free seat to each user whose option has sub-channels."""
    task.seats, start = 0, 0
    task.work += 10 * task.users
    for index in range(task.users):
        user = users[index]
        if user.option > 1:
            seat, user.seat = seats[task.seats], task.seats
            seat.user, seat.desired_mbps, seat.start = index, user.desired_mbps, start
            seat.count, seat.is_lifted, seat.fixed_at = user.option // 2, user.option % 2, FREE
            task.seats, start = task.seats + 1, start + seat.count
    for subchannel in range(task.subchannels):
        is_free[subchannel] = True


@inner_kernel
def hand_over(task: Record, plan: Plan, ranked: Records, owner: Integers, index: int) -> None:
    """Give a seat the sub-channels that `owner` lists for it, and trace its curve."""
    seat = plan.seats[index]
    place = seat.start
    task.work += 3 * task.subchannels
    for link in ranked[seat.user, : task.subchannels]:
        if owner[link.subchannel] == index:
            plan.links[place] = link
            place += 1
    trace_curve(task, seat, plan.links, plan.pieces)


@inner_kernel
def fix(seat: Record, links: Records, is_free: Flags, depth: int) -> None:
    """Settle the seat's sub-channels at this depth, or give them up with FREE."""
    seat.fixed_at = depth
    for link in links[seat.start : seat.start + seat.count]:
        is_free[link.subchannel] = depth == FREE
