"""The fair followers' responses to a batch of leader decisions."""

import numpy as np

from bilevel.compiled import kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.fair.board import new_board
from bilevel.slicing.fair.formulas import OFFSET_SHARE
from bilevel.slicing.fair.menus import new_menus
from bilevel.slicing.fair.passes import solve
from bilevel.slicing.fair.tables import new_tables
from bilevel.slicing.fair.task import PROPORTIONAL, STRETCH, TASK
from bilevel.slicing.follower.loading import load, survey
from bilevel.variables import Floats

_LEAST_PRICE = 1e-100
"""In place of a price of 0, since the price is a weight that others are divided by."""


@kernel
def respond(
    cell: Cell, leader: Floats, work_limit: float, is_max_min: bool
) -> tuple[Floats, Floats, float]:
    """What `follower.respond` gives, and the largest gap left on the leader's best tie."""
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)
    rows, gaps = np.zeros((len(leader), 2 * subchannels)), np.zeros((len(leader), slices))
    counts, tie_gap = np.zeros((len(leader), slices), np.int64), 0.0
    users, most_given = survey(cell, leader, rows, counts)
    given, tasks = np.empty(most_given, np.int64), np.empty(1, TASK)
    task, board = tasks[0], new_board(users, most_given)
    tables, menus = new_tables(users, most_given), new_menus(users, most_given)
    for row in range(len(leader)):
        work_left, waiting = work_limit, 0
        for owner in range(slices):
            waiting += counts[row, owner] > 0
        for owner in range(slices):
            if counts[row, owner]:
                load(task, board.users, tables.snr_per_w, given, cell, leader[row], owner)
                task.offset_mbps = OFFSET_SHARE * cell.min_rate_mbps[owner]
                task.aim = STRETCH if is_max_min else PROPORTIONAL
                task.price = max(task.price, _LEAST_PRICE)
                task.work_limit = max(work_left / waiting, 1.0)
                gaps[row, owner], own_tie_gap = solve(task, tables, board, menus)
                work_left, waiting = work_left - task.work, waiting - 1
                tie_gap = max(tie_gap, own_tie_gap)
                for place in range(task.subchannels):
                    rows[row, given[place]] = board.answer[0, place]
                    rows[row, subchannels + given[place]] = board.answer[1, place]
    tasks[0].work = 0.0  # A record does not keep its array alive, so the array is used last.
    return rows, gaps, tie_gap
