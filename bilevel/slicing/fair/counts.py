"""Branch and bound over how many sub-channels each user gets, and who is lifted to be covered.

The search goes depth first through the users, and tries the options with the best bounds first.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.assignment import search_assignments
from bilevel.slicing.fair.board import Board, seat_users
from bilevel.slicing.fair.menus import Menus
from bilevel.slicing.fair.tables import POWER, PRICED, WORTH, Tables, tabulate
from bilevel.slicing.fair.task import PROPORTIONAL, STRETCH, current_level, has_work, threshold
from bilevel.slicing.follower.task import Record, Records


@inner_kernel
def search_counts(
    task: Record, tables: Tables, board: Board, menus: Menus, may_branch: bool
) -> bool:
    """One pass, on filled tables. True if it leaves nothing that reaches the threshold."""
    index, has_descended, task.left_open = 0, True, 0
    while index >= 0:
        is_stale = current_level(task) > task.table_level or task.notes > task.table_notes
        if is_stale and task.work > task.table_due and not tabulate(task, tables, board):
            task.table_due = math.inf
        if not has_work(task):
            return False
        if has_descended:
            _bound_options(task, tables, board.users, index)
        user, bounds, best = board.users[index], tables.bounds[index], 0
        task.work += 30 + 2 * user.left
        for option in range(2 * user.left + 2):
            if bounds[option] > bounds[best]:
                best = option
        is_hopeless = task.aim != STRETCH and bounds[best] < threshold(task, task.aim, task.level)
        if is_hopeless or bounds[best] == -math.inf:
            index, has_descended = index - 1, False
            continue
        user.option, bounds[best], has_descended = best, -math.inf, index + 1 < task.users
        if has_descended:
            index += 1
        else:
            seat_users(task, board.users, board.plan.seats, board.is_free)
            search_assignments(task, board, menus, may_branch)
    return task.left_open == 0


@fused_kernel
def _bound_options(task: Record, tables: Tables, users: Records, index: int) -> None:
    """Bound each of a user's options under those of the users before it."""
    user, options, rest = users[index], tables.options, tables.rest[index + 1]
    user.left, left_w = task.subchannels, tables.start[POWER]
    worth, priced = tables.start[WORTH], tables.start[PRICED]
    for before in range(index):
        taken = options[before, users[before].option]
        user.left, left_w = user.left - users[before].option // 2, left_w + taken[POWER]
        worth, priced = worth + taken[WORTH], priced + taken[PRICED]
    highest = users[user.twin].option if user.twin >= 0 else 2 * user.most + 1  # Twins can swap.
    task.work += 4 * index + 6 * user.left
    for option in range(2 * user.left + 2):
        bound = -math.inf
        if option == 0 or 2 * user.fewest <= option <= min(highest, 2 * user.most + 1):
            own, others = options[index, option], rest[user.left - option // 2]
            if left_w + own[POWER] + others[POWER] >= 0.0:
                bound = _joined(
                    task,
                    left_w + own[POWER] + others[POWER],
                    worth + own[WORTH] + others[WORTH],
                    priced + own[PRICED] + others[PRICED],
                )
        tables.bounds[index, option] = bound


@fused_kernel
def _joined(task: Record, left_w: float, worth: float, priced: float) -> float:
    """One bound from the three views. A stretch needs none, so there it only orders the options."""
    if not task.table_notes:
        return left_w if task.aim == STRETCH else worth
    if task.aim == PROPORTIONAL:
        return min(worth, priced)
    if priced < 0.0:
        return -math.inf
    return priced if task.aim == STRETCH else worth
