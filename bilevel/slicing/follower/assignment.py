"""Branch and bound over who gets which sub-channel, once every seat's count is fixed.

At each node every seat takes its favourites among the sub-channels still allowed to it, as if no
other seat wanted them. That bounds the node, and `conflict_bound` tightens the bound and proposes
a real assignment. Pairs that would lose too much are ruled out. What remains is settled by giving
a contested sub-channel to a seat, or by ruling that out.
"""

import math
from typing import NamedTuple

from bilevel.compiled import lean_kernel
from bilevel.slicing.follower.conflicts import conflict_bound
from bilevel.slicing.follower.curves import best_rate
from bilevel.slicing.follower.incumbent import is_dominated, offer
from bilevel.slicing.follower.power import Plan, held, share_power
from bilevel.slicing.follower.task import TIE, Record, Records, cutoff, scale, set_aside
from bilevel.slicing.follower.transport import Market, find_detours, forcing_loss
from bilevel.variables import Flags, Floats, Integers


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
    answer: Floats


@lean_kernel
def search_assignments(task: Record, board: Board, seat_count: int, may_branch: bool) -> None:
    """Search the counts in the first `seat_count` favourite seats, or only their root node."""
    favourite = Plan(board.favourite.seats[:seat_count], board.favourite.links)
    proposal = Plan(board.proposal.seats[:seat_count], board.proposal.links)
    for seat in range(seat_count):
        proposal.seats[seat] = favourite.seats[seat]
        for subchannel in range(task.subchannels):
            board.allowed[seat, subchannel] = favourite.seats[seat].count > 0
    depth, root_bound, highest_cutoff = 0, math.inf, -math.inf
    while True:
        bound, used_cutoff = _tighten(task, board, favourite, proposal, depth)
        highest_cutoff = max(highest_cutoff, used_cutoff)
        if root_bound == math.inf:
            root_bound = bound if bound > -math.inf else used_cutoff
        if bound > -math.inf and not may_branch:
            set_aside(task, bound)
            task.left_open += 1
            break
        if bound > -math.inf:
            seat, subchannel = _most_contested(task, board, favourite, proposal)
            board.branches[depth, 0], board.branches[depth, 1] = seat, subchannel
            depth += 1
            for other in range(seat_count):
                if other != seat:
                    _rule_out(board, other, subchannel, depth)
        elif depth == 0:
            break
        else:
            depth -= 1
            for seat in range(seat_count):
                for subchannel in range(task.subchannels):
                    board.allowed[seat, subchannel] |= (
                        board.ruled_out_at[seat, subchannel] > depth
                        and favourite.seats[seat].count > 0
                    )
            _rule_out_alike(
                task, board, favourite, board.branches[depth, 0], board.branches[depth, 1], depth
            )
    set_aside(task, min(root_bound, highest_cutoff))


@lean_kernel
def _rule_out(board: Board, seat: int, subchannel: int, depth: int) -> None:
    if board.allowed[seat, subchannel]:
        board.allowed[seat, subchannel], board.ruled_out_at[seat, subchannel] = False, depth


@lean_kernel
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


@lean_kernel
def _tighten(
    task: Record, board: Board, favourite: Plan, proposal: Plan, depth: int
) -> tuple[float, float]:
    """Work on a node until it needs a branch. Returns its bound and the last cutoff.

    The bound is minus infinity if nothing at or above that cutoff is left to find in the node.
    """
    box = board.boxes[0, : len(favourite.seats) - 1]
    while True:
        floor, best_before = cutoff(task), task.best_value
        if not _take_favourites(task, board, favourite):
            break
        _, bound = share_power(task, favourite, board.boxes, 0.0, floor, True)
        if bound < floor:
            break
        at_best_a_tie = bound <= task.best_value + TIE * scale(task)
        contested = conflict_bound(task, favourite, board.ranked, board.allowed, box, board.market)
        if contested < floor:
            break
        granted = _take_proposal(task, board, favourite, proposal)
        offer(task, proposal, board.boxes, board.answer)
        if granted:
            break
        if task.best_value > best_before + TIE * scale(task):
            continue  # A higher cutoff narrows the ranges of power, which tightens the bound.
        if _rule_out_losers(task, board, favourite, contested - floor, depth):
            continue
        if at_best_a_tie and is_dominated(task, favourite, board.boxes):
            break
        return min(bound, contested), floor
    return -math.inf, floor


@lean_kernel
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


@lean_kernel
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


@lean_kernel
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


@lean_kernel
def _most_contested(task: Record, board: Board, favourite: Plan, proposal: Plan) -> tuple[int, int]:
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
            rate, _ = best_rate(task, given, seat.extra_w, False)
            harm = (best_rate(task, wanted, seat.extra_w, False)[0] - rate) * seat.rate_weight
            if rate < task.cover_mbps and seat.cover_w == 0.0:
                harm += scale(task)  # The bound has put no price on this loss of cover.
        if chosen < 0 or harm > worst:
            chosen, chosen_subchannel, worst = index, denied, harm
    return chosen, chosen_subchannel
