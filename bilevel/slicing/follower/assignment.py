"""Branch and bound over who gets which sub-channel, once every seat's count is fixed.

At each node every seat takes its favourites among the sub-channels still allowed to it, as if no
other seat wanted them. That bounds the node, and `conflict_bound` tightens the bound and proposes
a real assignment. Pairs that would lose too much are ruled out. What remains is settled by giving
a contested sub-channel to a seat, or by ruling that out.
"""

import math
from typing import NamedTuple

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.conflicts import Outlines, conflict_bound, move_weights, outline_seats
from bilevel.slicing.follower.incumbent import is_dominated, offer
from bilevel.slicing.follower.power import Plan, held, share_power
from bilevel.slicing.follower.task import TIE, Record, Records, cutoff, has_answer, scale, set_aside
from bilevel.slicing.follower.transport import Market, find_detours, forcing_loss
from bilevel.variables import Flags, Floats, Integers

_ROUNDING = 1e-12
"""Less room than this above the cutoff is not worth a step."""
_ROOT_MISSES, _NODE_MISSES = 5, 3
"""A node stops moving its weights after so many steps that take under 5% off its room."""


class Board(NamedTuple):
    """The search's memory. Row u of `ranked` has all of user u's links, best first."""

    ranked: Records
    favourite: Plan
    proposal: Plan
    boxes: Records
    market: Market
    allowed: Flags
    """By seat and sub-channel."""
    ruled_out_at: Integers
    """The depth at which a pair stopped being allowed."""
    suitors: Integers
    """How many seats each sub-channel is allowed to."""
    first_alike: Integers
    """For each sub-channel, the first one on which every user has the same gain."""
    branches: Integers
    """The (seat, sub-channel) that was forced at each depth."""
    seats_before: Records
    """By depth and seat: the favourite seats to go on with when the branch is done."""
    outlines: Outlines
    answer: Floats


@inner_kernel
def search_assignments(
    task: Record, board: Board, seat_count: int, root_bound: float, may_branch: bool
) -> None:
    """Search the counts in the first `seat_count` favourite seats, or only their root node."""
    favourite = Plan(board.favourite.seats[:seat_count], board.favourite.links)
    proposal = Plan(board.proposal.seats[:seat_count], board.proposal.links)
    for index in range(seat_count):
        seat = favourite.seats[index]
        seat.least_w, seat.most_w, seat.weight = 0.0, math.inf, 0.0
        seat.surplus_mbps = seat.deficit_mbps = seat.excess_mbps = 0.0
        proposal.seats[index] = seat
        for subchannel in range(task.subchannels):
            board.allowed[index, subchannel] = seat.count > 0
    depth, highest_cutoff, at_root = 0, -math.inf, True
    while True:
        bound, used_cutoff = _tighten(task, board, favourite, proposal, depth)
        highest_cutoff = max(highest_cutoff, used_cutoff)
        if at_root:
            root_bound, at_root = min(root_bound, max(bound, used_cutoff)), False
        if bound > -math.inf and not may_branch:
            set_aside(task, bound)
            task.left_open += 1
            break
        if bound > -math.inf:
            _branch(board, favourite, proposal, depth)
            depth += 1
        elif depth == 0:
            break
        else:
            depth -= 1
            _take_other_branch(task, board, favourite, depth)
    set_aside(task, min(root_bound, highest_cutoff))


@fused_kernel
def _branch(board: Board, favourite: Plan, proposal: Plan, depth: int) -> None:
    """Give a contested sub-channel to a seat."""
    seat, subchannel = _most_contested(board, favourite, proposal)
    board.branches[depth, 0], board.branches[depth, 1] = seat, subchannel
    for other in range(len(favourite.seats)):
        board.seats_before[depth, other] = favourite.seats[other]
        if other != seat:
            _rule_out(board, other, subchannel, depth + 1)


@fused_kernel
def _take_other_branch(task: Record, board: Board, favourite: Plan, depth: int) -> None:
    for index in range(len(favourite.seats)):
        favourite.seats[index] = board.seats_before[depth, index]
        for subchannel in range(task.subchannels if favourite.seats[index].count else 0):
            board.allowed[index, subchannel] |= board.ruled_out_at[index, subchannel] > depth
    seat, subchannel = board.branches[depth, 0], board.branches[depth, 1]
    _rule_out_alike(task, board, favourite, seat, subchannel, depth)


@fused_kernel
def _rule_out(board: Board, seat: int, subchannel: int, depth: int) -> None:
    if board.allowed[seat, subchannel]:
        board.allowed[seat, subchannel], board.ruled_out_at[seat, subchannel] = False, depth


@inner_kernel
def _rule_out_alike(
    task: Record, board: Board, favourite: Plan, seat: int, subchannel: int, depth: int
) -> None:
    """Rule out a pair whose branch is done, and all that only rename its seat or sub-channel."""
    seats, allowed, alike = favourite.seats, board.allowed, board.suitors
    task.work += 4 * len(seats) * task.subchannels
    for other in range(task.subchannels):
        alike[other] = board.first_alike[other] == board.first_alike[subchannel]
        for index in range(len(seats)):
            alike[other] &= allowed[index, other] == allowed[index, subchannel]
    for step in range(1, len(seats) + 1):
        twin = (seat + step) % len(seats)  # Its own row is the yardstick, so it changes last.
        same = seats[twin].kin == seats[seat].kin and seats[twin].count == seats[seat].count
        for other in range(task.subchannels):
            same &= allowed[twin, other] == allowed[seat, other]
        for other in range(task.subchannels if same else 0):
            if alike[other]:
                _rule_out(board, twin, other, depth)


@inner_kernel
def _tighten(
    task: Record, board: Board, favourite: Plan, proposal: Plan, depth: int
) -> tuple[float, float]:
    """Work on a node until it needs a branch. Returns its bound and the last cutoff.

    The bound is minus infinity if nothing at or above that cutoff is left to find in the node.
    """
    seats, covered = favourite.seats, favourite.seats[:-1]
    bound = uncontested = lowest = math.inf
    misses, stale = 0, True
    while True:
        floor, best_before = cutoff(task), task.best_value
        if stale:
            uncontested, lowest, stale = _enclose(task, board, favourite, floor), math.inf, False
            if uncontested < floor:
                break
        contested = conflict_bound(task, seats, board.allowed, board.outlines, board.market)
        bound = min(bound, uncontested, contested)
        if bound < floor:
            break
        misses += not _ROUNDING < contested - floor < 0.95 * (lowest - floor)
        granted = _take_proposal(task, board, favourite, proposal)
        if granted or contested < lowest or not has_answer(task):
            lowest = contested
            offer(task, proposal, board.boxes, board.answer)
            if granted:
                break
            if task.best_value > best_before + TIE * scale(task):
                # A higher cutoff narrows the ranges of power, which tightens the bound.
                for seat in covered[: 0 if best_before else len(covered)]:
                    seat.weight = 0.0  # Weights that aimed at any response at all are far too high.
                stale = True
                continue
            if task.work < task.work_limit:
                stale = _rule_out_losers(task, board, favourite, contested - floor, depth)
        moved = misses < (_NODE_MISSES if depth else _ROOT_MISSES) and task.work < task.work_limit
        fall = min(contested - floor, 0.02 * max(1.0, bound)) * 0.8**misses
        moved = moved and move_weights(task, covered, board.outlines.points, fall)
        if moved or stale:
            continue
        at_best_a_tie = uncontested <= task.best_value + TIE * scale(task)
        if at_best_a_tie and is_dominated(task, favourite, board.boxes):
            break
        return bound, floor
    return -math.inf, floor


@fused_kernel
def _enclose(task: Record, board: Board, favourite: Plan, floor: float) -> float:
    """Bound the favourites, and narrow the seats to the powers with which they reach `floor`."""
    if not _take_favourites(task, board, favourite):
        return -math.inf
    _, bound = share_power(task, favourite, board.boxes, 0.0, floor, True)
    if bound >= floor:
        for seat in favourite.seats[:-1]:
            seat.least_w, seat.most_w = seat.low_w, seat.high_w
        outline_seats(task, favourite, board.ranked, board.allowed, board.outlines)
    return bound


@fused_kernel
def _take_favourites(task: Record, board: Board, favourite: Plan) -> bool:
    """Give each seat what only it may have, and the best of the rest. False if a count fails."""
    seat_count = len(favourite.seats)
    task.work += 10 * seat_count * task.subchannels
    for subchannel in range(task.subchannels):
        board.suitors[subchannel] = 0
        for seat in range(seat_count):
            board.suitors[subchannel] += board.allowed[seat, subchannel]
    for index in range(seat_count):
        seat, allowed = favourite.seats[index], board.allowed[index]
        choices, taken = seat.count, 0
        for subchannel in range(task.subchannels):
            choices -= allowed[subchannel] and board.suitors[subchannel] == 1
        if choices < 0:
            return False
        for link in board.ranked[seat.user, : task.subchannels if seat.count else 0]:
            shared = board.suitors[link.subchannel] > 1
            if allowed[link.subchannel] and (choices > 0 or not shared):
                favourite.links[index, taken] = link
                choices, taken = choices - shared, taken + 1
        if choices > 0:
            return False
    return True


@fused_kernel
def _take_proposal(task: Record, board: Board, favourite: Plan, proposal: Plan) -> bool:
    """Copy the market's assignment. True if it gives every seat gains equal to its favourites."""
    granted = True
    for index in range(len(proposal.seats)):
        seat, taken = proposal.seats[index], 0
        for link in board.ranked[seat.user, : task.subchannels if seat.count else 0]:
            if board.market.owner[link.subchannel] == index:
                proposal.links[index, taken] = link
                granted &= link.snr_per_w == favourite.links[index, taken].snr_per_w
                taken += 1
    return granted


@fused_kernel
def _rule_out_losers(task: Record, board: Board, favourite: Plan, room: float, depth: int) -> bool:
    """Rule out the pairs that lose more than `room`. True if that takes a favourite away."""
    find_detours(task, board.market, len(favourite.seats))
    changed = False
    for seat in range(len(favourite.seats)):
        for subchannel in range(task.subchannels):
            if forcing_loss(board.market, seat, subchannel) > room:
                _rule_out(board, seat, subchannel, depth)
        for link in held(favourite, seat):
            changed |= not board.allowed[seat, link.subchannel]
    return changed


@fused_kernel
def _most_contested(board: Board, favourite: Plan, proposal: Plan) -> tuple[int, int]:
    """The seat that the proposal hurts most, and the best favourite that it was denied."""
    chosen, chosen_subchannel, worst = -1, -1, -math.inf
    for index in range(len(favourite.seats)):
        seat, wanted, given = favourite.seats[index], held(favourite, index), held(proposal, index)
        denied, differs = -1, False
        for place in range(seat.count - 1, -1, -1):
            differs |= wanted[place].snr_per_w != given[place].snr_per_w
            if board.market.owner[wanted[place].subchannel] != index:
                denied = wanted[place].subchannel
        if not differs:
            continue
        harm = -1.0  # The uncovered users matter only to ties, so they come last.
        if index < len(favourite.seats) - 1:
            harm = seat.weight * seat.deficit_mbps
        if chosen < 0 or harm > worst:
            chosen, chosen_subchannel, worst = index, denied, harm
    return chosen, chosen_subchannel
