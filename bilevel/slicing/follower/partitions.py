"""The referee's last resort on a small slice: a dynamic program over sets of sub-channels.

Users who share one uneven gain profile pose a number-partitioning problem, which defeats bounds
that split sub-channels. This one splits none. It ignores that users compete for power, apart from
each one's range, so it closes the gap where that competition does not decide.
"""

import math

import numpy as np

from bilevel.compiled import inner_kernel, kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.follower.assignment import Board, search_assignments
from bilevel.slicing.follower.counts import next_counts, rank_uncovered
from bilevel.slicing.follower.incumbent import offer
from bilevel.slicing.follower.loading import load
from bilevel.slicing.follower.power import Plan, share_power
from bilevel.slicing.follower.search import new_board, new_tables
from bilevel.slicing.follower.tables import tabulate
from bilevel.slicing.follower.task import TASK, Record, cutoff, scale
from bilevel.variables import Floats, Integers

MOST_SUBCHANNELS = 20
_WORK = 1e10
_HOPELESS_GAP = 1e-4
"""Counts that keep this gap show that the users do compete for power."""


@kernel
def improve(cell: Cell, leader: Floats, owner: int, value: float, response: Floats) -> float:
    """Put a response better than `value` into the follower row, if any. Returns a gap."""
    subchannels = cell.snr_per_w.shape[1]
    users = cell.first_user[owner + 1] - cell.first_user[owner]
    given, tasks = np.empty(subchannels, np.int64), np.empty(1, TASK)
    task, board = tasks[0], new_board(users, MOST_SUBCHANNELS)
    tables, trail = new_tables(users, MOST_SUBCHANNELS)
    load(task, tables.users, tables.snr_per_w, given, cell, leader, owner)
    task.work, task.work_limit, task.ties_until = 0.0, 10 * _WORK, 0.0
    task.best_value, task.chosen_value, task.chosen_earnings = value, value, math.inf
    task.deciding, task.upper_bound = -1, value
    tabulate(task, tables, board.ranked, board.first_alike)
    sums = np.empty((3, 1 << task.subchannels))
    last_set = np.empty((min(users, task.subchannels) + 1, 1 << task.subchannels), np.int32)
    members, seats = np.empty((3, task.subchannels + 1), np.int64), board.favourite.seats
    seat_count = 1
    while _gap(task) <= _HOPELESS_GAP:
        seat_count, bound = next_counts(task, tables, trail, seats, board.boxes[0])
        if not seat_count:
            break
        if seats[seat_count - 1].count:
            rank_uncovered(
                task, tables.users, tables.snr_per_w, trail.strongest, board.ranked[users]
            )
        before, task.left_open = task.upper_bound, 0
        search_assignments(task, board, seat_count, bound, False)
        if task.left_open:
            at_root, task.upper_bound = task.upper_bound, before
            bound = _partition(task, board, seat_count, sums, last_set, members)
            task.upper_bound = max(task.upper_bound, min(bound, at_root))
    for place in range(task.subchannels if task.chosen_value > value else 0):
        response[given[place]] = board.answer[0, place]
        response[subchannels + given[place]] = board.answer[1, place]
    return math.inf if seat_count else _gap(tasks[0])  # The array must outlive its record.


@inner_kernel
def _gap(task: Record) -> float:
    if task.work >= _WORK:
        return math.inf
    return (max(task.upper_bound, cutoff(task)) - task.best_value) / scale(task)


@inner_kernel
def _partition(
    task: Record, board: Board, seat_count: int, sums: Floats, last_set: Integers, members: Integers
) -> float:
    """Offer the sets with the highest sum of terms, and return that sum."""
    seats, terms = board.favourite.seats, sums[2]
    proposal = Plan(board.proposal.seats[:seat_count], board.proposal.links)
    for taken in range(len(terms)):
        sums[0, taken] = 0.0 if taken == 0 else -math.inf
    for index in range(seat_count - 1):
        before, after = sums[index % 2], sums[1 - index % 2]
        proposal.seats[index] = seats[index]
        for taken in range(len(terms)):
            terms[taken], after[taken] = math.nan, -math.inf
        task.work += 3 * len(terms)
        for taken in range(len(terms)):
            if before[taken] > -math.inf and task.work < _WORK:
                _extend(
                    task, board, index, taken, before[taken], terms, after, last_set[index], members
                )
    best, taken = sums[(seat_count - 1) % 2], 0
    for other in range(len(best)):
        taken = other if best[other] > best[taken] else taken
    bound = best[taken]
    if bound > task.best_value:
        _hold(task, board, seat_count - 1, (len(best) - 1) ^ taken)
        for index in range(seat_count - 2, -1, -1):
            _hold(task, board, index, last_set[index, taken])
            taken ^= last_set[index, taken]
            proposal.seats[index].least_w, proposal.seats[index].most_w = 0.0, math.inf
        offer(task, proposal, board.boxes, board.answer)
    return bound


@inner_kernel
def _extend(
    task: Record,
    board: Board,
    index: int,
    taken: int,
    so_far: float,
    terms: Floats,
    after: Floats,
    last_set: Integers,
    members: Integers,
) -> None:
    """Try each set that the seat can add to those `taken`. Sets are bit masks."""
    bits, picks, masks, free = members[0], members[1], members[2], 0
    for subchannel in range(task.subchannels):
        bits[free] = 1 << subchannel
        free += not taken & bits[free]
    count, place, tried = board.favourite.seats[index].count, 0, 0
    picks[0], masks[0] = -1, 0
    while place >= 0:
        picks[place] += 1
        if picks[place] > free - count + place:
            place -= 1
        elif place + 1 < count:
            picks[place + 1], masks[place + 1] = picks[place], masks[place] | bits[picks[place]]
            place += 1
        else:
            own, tried = masks[place] | bits[picks[place]], tried + 1
            if math.isnan(terms[own]):
                _hold(task, board, index, own)
                alone = Plan(board.proposal.seats[index : index + 2], board.proposal.links[index:])
                terms[own] = share_power(task, alone, board.boxes, 0.0, 0.0, False)[1]
            if so_far + terms[own] > after[taken | own]:
                after[taken | own], last_set[taken | own] = so_far + terms[own], own
    task.work += 30 + 6 * tried


@inner_kernel
def _hold(task: Record, board: Board, index: int, own: int) -> None:
    """Give a seat of the proposal this set."""
    place = 0
    for link in board.ranked[board.favourite.seats[index].user, : task.subchannels if own else 0]:
        if own >> link.subchannel & 1:
            board.proposal.links[index, place] = link
            place += 1
