"""The order in which one follower is searched: a first response, then root nodes, then branches."""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.assignment import Board, search_assignments
from bilevel.slicing.follower.counts import Trail, next_counts, rank_uncovered
from bilevel.slicing.follower.tables import Tables, combine_users, table_work, tabulate
from bilevel.slicing.follower.task import PROOF_WORK_SHARE, Record, Records, has_answer, scale

_TIE_WORK_SHARE = 0.1
"""The share of the work limit that branching may spend while it keeps every tie."""
_MOST_REPEATED_WORK = 1e8
"""Tables that take more work than this are not redone for fewer counts. They still bound."""
_HOLLOW = 1.02
"""Counts whose bound is this far above the best response, even after their root, promised more
than their users' conflicts allow."""


@fused_kernel
def solve(task: Record, tables: Tables, trail: Trail, board: Board) -> float:
    """Leave the best response in `board.answer`, and return the relative gap that is left."""
    tabulate(task, tables, board.ranked, board.first_alike)
    least_work = table_work(task, task.blocks)
    task.work, task.work_limit = 0.0, max(task.work_limit, least_work)
    task.best_value, task.chosen_value, task.chosen_earnings = 0.0, -math.inf, -math.inf
    task.ties_until = PROOF_WORK_SHARE
    _start_over(task)

    setbacks = 0
    while True:
        seat_count, _ = _try_next_counts(task, tables, trail, board, False)
        if has_answer(task):
            break
        setbacks += 1
        _demand_more(task, tables, board.favourite.seats[: seat_count - 1], setbacks)
    if setbacks:
        _demand_of_all(task, tables, 1)

    # Root nodes alone settle most tasks, and give the others a good response before any branching.
    fewest = task.subchannels
    while seat_count:
        seat_count, bound = _try_next_counts(task, tables, trail, board, False)
        is_slow = least_work < task.work < PROOF_WORK_SHARE * task.work_limit
        if fewest > 1 and is_slow and bound > _HOLLOW * task.best_value:
            # There can be very many such counts. Fewer, larger users have fewer conflicts.
            while fewest > 1:
                _demand_of_all(task, tables, fewest)
                _try_next_counts(task, tables, trail, board, False)
                fewest = fewest * 2 // 3
            _demand_of_all(task, tables, 1)

    upper_bound = task.upper_bound
    if task.left_open and task.work < task.work_limit:
        task.ties_until = min(task.work / task.work_limit + _TIE_WORK_SHARE, PROOF_WORK_SHARE)
        _start_over(task)
        while _try_next_counts(task, tables, trail, board, True)[0]:
            pass
    return max(min(upper_bound, task.upper_bound) - task.best_value, 0.0) / scale(task)


@fused_kernel
def _try_next_counts(
    task: Record, tables: Tables, trail: Trail, board: Board, may_branch: bool
) -> tuple[int, float]:
    """Search the assignments of what `next_counts` gives, and pass its result on."""
    seats = board.favourite.seats
    seat_count, bound = next_counts(task, tables, trail, seats, board.boxes[0])
    if seat_count:
        if seats[seat_count - 1].count:
            links = board.ranked[task.users]
            rank_uncovered(task, tables.users, tables.snr_per_w, trail.strongest, links)
        search_assignments(task, board, seat_count, bound, may_branch)
    return seat_count, bound


@inner_kernel
def _start_over(task: Record) -> None:
    task.deciding, task.upper_bound, task.left_open = -1, 0.0, 0


@inner_kernel
def _demand_more(task: Record, tables: Tables, seats: Records, setbacks: int) -> None:
    """After counts that gave no response, forbid that of the seat which fell furthest short.

    After more setbacks, forbid those of all that fell short, and at last of all seats.
    """
    worst_mbps = -math.inf
    for seat in seats:
        worst_mbps = max(worst_mbps, seat.deficit_mbps - seat.surplus_mbps)
    if setbacks > 3:
        worst_mbps = min(worst_mbps, 0.0) if setbacks <= 8 else -math.inf
    for seat in seats:
        if not seat.deficit_mbps - seat.surplus_mbps < worst_mbps:
            tables.users[seat.user].fewest = seat.count + 1 + seat.count * setbacks // 32
    _meet_demands(task, tables)


@inner_kernel
def _demand_of_all(task: Record, tables: Tables, fewest: int) -> None:
    for user in tables.users[: task.users]:
        user.fewest = fewest
    _meet_demands(task, tables)


@fused_kernel
def _meet_demands(task: Record, tables: Tables) -> None:
    if table_work(task, task.blocks) < _MOST_REPEATED_WORK:
        combine_users(task, tables.users, tables.priced, tables.rest)
    _start_over(task)
