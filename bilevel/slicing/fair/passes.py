"""The order in which one follower is searched: its own optimum, and then max-min's ties."""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.assignment import search_assignments
from bilevel.slicing.fair.board import Board
from bilevel.slicing.fair.counts import search_counts
from bilevel.slicing.fair.first import first_bound, first_response
from bilevel.slicing.fair.menus import Menus
from bilevel.slicing.fair.prices import forget_prices
from bilevel.slicing.fair.tables import Tables, tabulate
from bilevel.slicing.fair.task import LEADER, PROPORTIONAL, STRETCH, follower_cutoff
from bilevel.slicing.follower.curves import rank_links
from bilevel.slicing.follower.loading import find_alike_subchannels, find_twin
from bilevel.slicing.follower.task import TIE, Record, haste, lowest_tie, scale

_TIE_WORK_SHARE = 0.2
"""The share of the work limit after which the search is content with a proof to 1e-6."""
_OPTIMUM_WORK_SHARE = 0.7
"""For max-min's optimum. Its ties get what is left."""


@fused_kernel
def solve(task: Record, tables: Tables, board: Board, menus: Menus) -> tuple[float, float]:
    """Leave the best response in `board.answer`.

    Returns the relative gaps that are left: the follower's, and the leader's among the ties.
    """
    find_alike_subchannels(task, tables.snr_per_w, menus.first_alike)
    for index in range(task.users):
        if task.aim == PROPORTIONAL:
            board.users[index].desired_mbps = 0.0  # It does not tell users apart.
        rank_links(task, tables.snr_per_w[index], index, board.ranked[index])
        board.users[index].twin = find_twin(task, board.users, tables.snr_per_w, index)
    task.best_value, task.chosen_value, task.chosen_earnings = 0.0, -math.inf, -math.inf
    task.work, task.finds, task.level, task.ties_until = 0.0, 0, 0.0, _TIE_WORK_SHARE
    first_response(task, board)
    forget_prices(task, board)

    work_limit = task.work_limit
    task.work_limit *= _OPTIMUM_WORK_SHARE if task.aim == STRETCH else 1.0
    is_done = _search(task, tables, board, menus)
    upper_bound = follower_cutoff(task) if is_done else math.inf
    if not is_done or haste(task) > 0.0:
        upper_bound = min(upper_bound, first_bound(task, board))
    tie_gap, spent = 0.0, task.work
    if task.aim == STRETCH:
        task.aim, task.work, task.work_limit = LEADER, 0.0, max(work_limit - spent, 1.0)
        tied_value = -math.inf
        while task.best_value > tied_value + 0.01 * TIE * scale(task):
            tied_value, task.level = task.best_value, max(lowest_tie(task), 0.0)
            tie_gap = haste(task) if _search(task, tables, board, menus) else math.inf
        task.work += spent
    return max(upper_bound - task.best_value, 0.0) / scale(task), tie_gap


@inner_kernel
def _search(task: Record, tables: Tables, board: Board, menus: Menus) -> bool:
    """Search for the task's aim. True if nothing that reaches the threshold is left."""
    if not tabulate(task, tables, board):
        is_affordable = task.users * task.subchannels**2 < task.work_limit
        if task.aim != LEADER and is_affordable:  # The first response's counts are still seated.
            search_assignments(task, board, menus, True)
        return False
    # Root nodes alone settle most tasks, and give the others a good response before any branching.
    return search_counts(task, tables, board, menus, False) or search_counts(
        task, tables, board, menus, True
    )
