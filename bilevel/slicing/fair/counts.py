"""Branch and bound over how many sub-channels each user gets, and who is lifted to be covered.

The search goes depth first through the users, and tries the options with the best bounds first.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.assignment import search_assignments
from bilevel.slicing.fair.board import Board, seat_users
from bilevel.slicing.fair.menus import Menus
from bilevel.slicing.fair.power import allowed_w
from bilevel.slicing.fair.tables import Tables, tabulate
from bilevel.slicing.fair.task import STRETCH, current_level, has_work, threshold
from bilevel.slicing.follower.task import Record


@inner_kernel
def search_counts(
    task: Record, tables: Tables, board: Board, menus: Menus, may_branch: bool
) -> bool:
    """One pass, on filled tables. True if it leaves nothing that reaches the threshold."""
    index, has_descended, task.left_open = 0, True, 0
    while index >= 0:
        is_stale = current_level(task) > task.table_level and task.work > task.table_due
        if not has_work(task) or (is_stale and not tabulate(task, tables, board)):
            return False
        if has_descended:
            _bound_options(task, tables, index)
        user, bounds, best = tables.users[index], tables.bounds[index], 0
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
            seat_users(task, tables.users, board.plan.seats, board.is_free)
            search_assignments(task, board, menus, may_branch)
    return task.left_open == 0


@fused_kernel
def _bound_options(task: Record, tables: Tables, index: int) -> None:
    """Take over what the users before this one add and use, and bound each of its options."""
    user = tables.users[index]
    user.left, user.spent_w, user.so_far = task.subchannels, 0.0, task.table_price * task.spare_w
    if index:
        before = tables.users[index - 1]
        taken = tables.options[index - 1, before.option]
        user.left, user.spent_w = before.left - before.option // 2, before.spent_w + taken.need_w
        user.so_far = before.so_far + taken.surplus
    highest = tables.users[user.twin].option if user.twin >= 0 else 2 * user.most + 1  # Twins swap.
    task.work += 6 * user.left
    for option in range(2 * user.left + 2):
        bound = -math.inf
        if option == 0 or 2 * user.fewest <= option <= min(highest, 2 * user.most + 1):
            own, rest = (
                tables.options[index, option],
                tables.rest[index + 1, user.left - option // 2],
            )
            if user.spent_w + own.need_w + rest.need_w <= allowed_w(task):
                bound = user.so_far + own.surplus + rest.surplus
        tables.bounds[index, option] = bound
