"""Branch and bound over how many sub-channels each user gets.

A user with a count above zero is to be covered, and what is left goes to the uncovered users.
Each user is bounded on its own best sub-channels, and the spare power is priced. For each of
several prices, a dynamic program then bounds what the users not yet decided can add.
"""

import math
from typing import NamedTuple

from bilevel.compiled import lean_kernel
from bilevel.slicing.follower.assignment import Board, search_assignments
from bilevel.slicing.follower.curves import (
    between,
    cover_extra_w,
    fit_span,
    insert_link,
    most_extra_w,
    priced_value,
)
from bilevel.slicing.follower.incumbent import offer
from bilevel.slicing.follower.power import Plan, relax
from bilevel.slicing.follower.task import Record, Records, cutoff, record_type, set_aside
from bilevel.variables import Floats

USER = record_type(reals="desired_mbps", integers="twin kin count left")
"""`twin` is the last user before it with the same gains and desired rate, or -1, and `kin` is
the first of them."""

MOST_PRICES = 24
_PIECES = 4
_BULGE = 0.01
"""A term whose corner is this far above its chord, relatively, is bounded on several pieces."""


class Tables(NamedTuple):
    users: Records
    snr_per_w: Floats
    """By user and sub-channel of the slice."""
    spans: Records
    """By user and count: all its extra power, from the cover threshold up."""
    watt_prices: Floats
    priced: Floats
    """By user, count and price: the most of its term less the price of its extra power."""
    rest: Floats
    """By user, sub-channels left and price: the most that the users from this one on can add."""
    so_far: Floats
    """By user and price: what the users before it add, plus the price of the spare power."""
    bounds: Floats
    """By user and count, under the counts before it. Minus infinity once it has been tried."""


@lean_kernel
def price_count(task: Record) -> int:
    """More prices prune more, and cost more to tabulate."""
    return min(3 + task.users * task.subchannels // 6, MOST_PRICES)


@lean_kernel
def tabulate(task: Record, tables: Tables, board: Board) -> None:
    """Rank each user's links, and fill the spans, prices and dynamic programs."""
    _find_alike_subchannels(task, tables, board)
    steepest = 0.0
    for user in range(task.users):
        links = board.ranked[user]
        for subchannel in range(task.subchannels):
            gain = tables.snr_per_w[user, subchannel]
            insert_link(task, links[: subchannel + 1], gain, user, subchannel)
        twin = tables.users[user].twin = _twin(task, tables.users, board.ranked, user)
        tables.users[user].kin = user if twin < 0 else tables.users[twin].kin
        for count in range(1, task.subchannels + 1):
            span, low_w = tables.spans[user, count], cover_extra_w(task, links[:count])
            span.low_w = low_w
            if low_w < math.inf:
                high_w = min(most_extra_w(task, links[:count]), task.spare_w)
                desired_mbps = tables.users[user].desired_mbps
                fit_span(task, links[:count], desired_mbps, 0.0, span, low_w, high_w)
                if high_w > 0.0:
                    gain = span.high_value - (span.low_value if low_w == 0.0 else 0.0)
                    steepest = max(steepest, gain / high_w)
    prices = tables.watt_prices[: price_count(task)]
    for index in range(len(prices)):
        prices[index] = steepest * (index / (len(prices) - 1)) ** 2
    for user in range(task.users):
        for count in range(task.subchannels + 1):
            _price_user(task, tables, board, user, count)
    _combine_users(task, tables)


@lean_kernel
def _find_alike_subchannels(task: Record, tables: Tables, board: Board) -> None:
    gains = tables.snr_per_w
    for subchannel in range(task.subchannels):
        first, user = 0, 0
        while user < task.users:
            if gains[user, first] == gains[user, subchannel]:
                user += 1
            else:
                first, user = first + 1, 0
        board.first_alike[subchannel] = first


@lean_kernel
def _twin(task: Record, users: Records, ranked: Records, user: int) -> int:
    for other in range(user - 1, -1, -1):
        same = users[other].desired_mbps == users[user].desired_mbps
        for place in range(task.subchannels if same else 0):
            ours, theirs = ranked[user, place], ranked[other, place]
            same &= ours.snr_per_w == theirs.snr_per_w and ours.subchannel == theirs.subchannel
        if same:
            return other
    return -1


@lean_kernel
def _price_user(task: Record, tables: Tables, board: Board, user: int, count: int) -> None:
    prices, priced = tables.watt_prices[: price_count(task)], tables.priced[user, count]
    for index in range(len(prices)):
        priced[index] = -math.inf if count else 0.0
    whole = tables.spans[user, count]
    if count == 0 or whole.low_w == math.inf:
        return
    chord = between(whole, whole.low_value, whole.high_value, whole.corner_w)
    pieces, span = (_PIECES if whole.corner_value > chord * (1.0 + _BULGE) else 1), whole
    for piece in range(pieces):
        if pieces > 1:
            span, width_w = board.boxes[0, 0], whole.high_w - whole.low_w
            low_w = whole.low_w + width_w * (piece / pieces) ** 2
            high_w = whole.low_w + width_w * ((piece + 1) / pieces) ** 2
            links, desired_mbps = board.ranked[user, :count], tables.users[user].desired_mbps
            fit_span(task, links, desired_mbps, 0.0, span, low_w, high_w)
        for index in range(len(prices)):
            priced[index] = max(priced[index], priced_value(span, prices[index]))


@lean_kernel
def _combine_users(task: Record, tables: Tables) -> None:
    prices, rest, priced = price_count(task), tables.rest, tables.priced
    for left in range(task.subchannels + 1):
        for index in range(prices):
            rest[task.users, left, index] = 0.0
    for user in range(task.users - 1, 0, -1):
        for left in range(task.subchannels + 1):
            best = rest[user, left]
            for index in range(prices):
                best[index] = -math.inf
            for count in range(left + 1):
                own, others = priced[user, count], rest[user + 1, left - count]
                for index in range(prices):
                    best[index] = max(best[index], own[index] + others[index])


@lean_kernel
def cover_nobody(task: Record, tables: Tables, board: Board) -> None:
    """Offer the one response that is always feasible, so that there is an answer at any limit."""
    for user in range(task.users):
        tables.users[user].count = 0
    plan = Plan(board.proposal.seats[:1], board.proposal.links)
    plan.seats[0].count = task.subchannels
    _rank_uncovered(task, tables, plan.links[0])
    offer(task, plan, board.boxes, board.answer)


@lean_kernel
def search_counts(task: Record, tables: Tables, board: Board, may_branch: bool) -> None:
    """Go depth first through the users, trying the counts with the best bounds first."""
    users = tables.users
    for index in range(price_count(task)):
        tables.so_far[0, index] = tables.watt_prices[index] * task.spare_w
    users[0].left, user = task.subchannels, 0
    _bound_counts(task, tables, 0)
    while user >= 0:
        count, bounds = 0, tables.bounds[user]
        task.work += 10 + users[user].left
        for candidate in range(users[user].left + 1):
            if bounds[candidate] >= bounds[count]:
                count = candidate
        if bounds[count] < cutoff(task):
            set_aside(task, bounds[count])
            user -= 1
            continue
        users[user].count, bounds[count] = count, -math.inf
        if user + 1 == task.users:
            _try_counts(task, tables, board, may_branch)
            continue
        for index in range(price_count(task)):
            own = tables.priced[user, count, index]
            tables.so_far[user + 1, index] = tables.so_far[user, index] + own
        users[user + 1].left = users[user].left - count
        user += 1
        _bound_counts(task, tables, user)


@lean_kernel
def _bound_counts(task: Record, tables: Tables, user: int) -> None:
    left, twin, so_far = tables.users[user].left, tables.users[user].twin, tables.so_far[user]
    most = left if twin < 0 else tables.users[twin].count  # Swapping twins changes nothing.
    task.work += (left + 1) * price_count(task)
    for count in range(left + 1):
        own, others = tables.priced[user, count], tables.rest[user + 1, left - count]
        bound = math.inf if count <= most else -math.inf
        for index in range(price_count(task)):
            bound = min(bound, so_far[index] + own[index] + others[index])
        tables.bounds[user, count] = bound


@lean_kernel
def _try_counts(task: Record, tables: Tables, board: Board, may_branch: bool) -> None:
    """Seat the users with a count, and search their assignments unless the spans rule it out."""
    seats, covered, left = board.favourite.seats, 0, task.subchannels
    for user in range(task.users):
        count = tables.users[user].count
        if count:
            seats[covered].user, seats[covered].count = user, count
            seats[covered].desired_mbps = tables.users[user].desired_mbps
            seats[covered].kin = tables.users[user].kin
            board.boxes[0, covered] = tables.spans[user, count]
            covered, left = covered + 1, left - count
    if left and covered == task.users:
        return
    bound, _ = relax(task, board.boxes[0, :covered])
    if bound < cutoff(task):
        set_aside(task, bound)
        return
    seats[covered].user, seats[covered].count, seats[covered].kin = task.users, left, -1
    if left:
        _rank_uncovered(task, tables, board.ranked[task.users])
    search_assignments(task, board, covered + 1, may_branch)


@lean_kernel
def _rank_uncovered(task: Record, tables: Tables, links: Records) -> None:
    """The leader wants each sub-channel that no covered user has with its strongest other user."""
    task.work += task.subchannels * (task.users + task.subchannels)
    for subchannel in range(task.subchannels):
        strongest, gain = -1, 0.0
        for user in range(task.users):
            if tables.users[user].count == 0 and tables.snr_per_w[user, subchannel] > gain:
                strongest, gain = user, tables.snr_per_w[user, subchannel]
        insert_link(task, links[: subchannel + 1], gain, strongest, subchannel)
