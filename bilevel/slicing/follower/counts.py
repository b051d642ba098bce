"""Branch and bound over how many sub-channels each user gets.

A user with a count above zero is to be covered, and what is left goes to the uncovered users.
The search goes depth first through the users, and tries the counts with the best bounds first.
"""

import math
from typing import NamedTuple

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.curves import rank_links
from bilevel.slicing.follower.power import relax
from bilevel.slicing.follower.tables import BLOCK, Tables
from bilevel.slicing.follower.task import Record, Records, cutoff, lowest_tie, set_aside
from bilevel.variables import Floats, Integers


class Trail(NamedTuple):
    """Where the search stands. `task.deciding` is the user whose count is next to change."""

    so_far: Floats
    """By user, block and price: what the users before it add, plus the spare power's price."""
    bounds: Floats
    """By user and count, under the counts before it. Minus infinity once it has been tried."""
    strongest: Integers
    """For each sub-channel, the uncovered user with the best gain."""


@inner_kernel
def next_counts(
    task: Record, tables: Tables, trail: Trail, seats: Records, box: Records
) -> tuple[int, float]:
    """Seat the next counts that the spans do not rule out. Returns (seats, bound), or no seats.

    A negative `task.deciding` starts the search over.
    """
    users, user = tables.users, task.deciding
    descended = user < 0
    while user >= 0 or descended:
        if descended:
            user, descended = user + 1, False
            _bound_counts(task, tables, trail, user)
        count, bounds = 0, trail.bounds[user]
        task.work += 20 + users[user].left
        for candidate in range(users[user].left + 1):
            if bounds[candidate] >= bounds[count]:
                count = candidate
        if bounds[count] < cutoff(task):
            set_aside(task, bounds[count])
            user -= 1
            continue
        users[user].count, bounds[count] = count, -math.inf
        descended = user + 1 < task.users
        if not descended:
            seat_count, bound = _seat_users(task, tables, seats, box)
            if bound >= cutoff(task):
                task.deciding = user
                return seat_count, bound
            set_aside(task, bound)
    task.deciding = -1
    return 0, -math.inf


@fused_kernel
def _bound_counts(task: Record, tables: Tables, trail: Trail, index: int) -> None:
    """Take over what the users before this one add and use, and bound each of its counts."""
    user, so_far, priced, rest = tables.users[index], trail.so_far, tables.priced, tables.rest
    if index == 0:
        user.left, user.spent_w = task.subchannels, 0.0
        for block in range(task.blocks):
            for price in range(BLOCK):
                so_far[0, block, price] = tables.watt_prices[block, price] * task.spare_w
    else:
        before = tables.users[index - 1]
        user.left, user.spent_w = before.left - before.count, before.spent_w
        user.spent_w += tables.spans[index - 1, before.count].low_w if before.count else 0.0
        for block in range(task.blocks):
            for price in range(BLOCK):
                added = priced[block, index - 1, before.count, price]
                so_far[index, block, price] = so_far[index - 1, block, price] + added
    most = user.left if user.twin < 0 else tables.users[user.twin].count  # Twins can swap.
    free_w, hopeless = task.spare_w + 1e-14 * task.budget_w - user.spent_w, lowest_tie(task)
    for count in range(user.left + 1):
        bound, in_range = -math.inf, user.fewest <= count <= most
        if count == 0 or (in_range and tables.spans[index, count].low_w <= free_w):
            bound, left = math.inf, user.left - count
            for block in range(task.blocks):
                task.work += BLOCK
                for price in range(BLOCK):
                    added = priced[block, index, count, price] + rest[block, index + 1, left, price]
                    added += so_far[index, block, price]
                    bound = added if added < bound else bound
                if bound < hopeless:
                    break
        trail.bounds[index, count] = bound


@fused_kernel
def _seat_users(task: Record, tables: Tables, seats: Records, box: Records) -> tuple[int, float]:
    """Seat the users with a count, and then the uncovered. Returns (seats, the spans' bound)."""
    covered, left = 0, task.subchannels
    task.work += 10 * task.users
    for index in range(task.users):
        user, seat = tables.users[index], seats[covered]
        if user.count:
            seat.user, seat.count, seat.kin = index, user.count, user.kin
            seat.desired_mbps = user.desired_mbps
            box[covered] = tables.spans[index, user.count]
            covered, left = covered + 1, left - user.count
    if left and covered == task.users:
        return 0, -math.inf
    seats[covered].user, seats[covered].count, seats[covered].kin = task.users, left, -1
    return covered + 1, relax(task, box[:covered])[0]


@inner_kernel
def rank_uncovered(
    task: Record, users: Records, snr_per_w: Floats, strongest: Integers, links: Records
) -> None:
    """The leader wants each sub-channel that no covered user has with its strongest other user."""
    gains = snr_per_w[task.users]
    task.work += task.subchannels * (20 + task.users + task.subchannels // 4)
    for subchannel in range(task.subchannels):
        gains[subchannel] = 0.0
    for user in range(task.users):
        for subchannel in range(0 if users[user].count else task.subchannels):
            if snr_per_w[user, subchannel] > gains[subchannel]:
                gains[subchannel] = snr_per_w[user, subchannel]
                strongest[subchannel] = user
    rank_links(task, gains, -1, links)
    for link in links[: task.subchannels]:
        link.user = strongest[link.subchannel]
