"""The followers' responses to a batch of leader decisions."""

import numpy as np

from bilevel.compiled import kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.follower.assignment import Board
from bilevel.slicing.follower.conflicts import Outlines
from bilevel.slicing.follower.counts import Trail
from bilevel.slicing.follower.curves import LINK, SPAN
from bilevel.slicing.follower.loading import load, survey
from bilevel.slicing.follower.outline import MOST_POINTS, POINT
from bilevel.slicing.follower.passes import solve
from bilevel.slicing.follower.power import MOST_BOXES, SEAT, Plan
from bilevel.slicing.follower.tables import BLOCK, MOST_BLOCKS, USER, Tables
from bilevel.slicing.follower.task import TASK
from bilevel.slicing.follower.transport import STOP, Market
from bilevel.variables import Floats

SOLVER_WORK = 1e7
REFEREE_WORK = 2.5e9
"""Work limits for one leader decision. A unit takes about a nanosecond."""


@kernel
def respond(cell: Cell, leader: Floats, work_limit: float) -> tuple[Floats, Floats]:
    """Follower rows, and each follower's relative gap to its optimum.

    A row's slices share `work_limit`, and one passes on what it leaves. Whatever the limit, a slice
    gets its tables, as much work again, and a response. A budget below its sub-channels' floor is
    read as that floor, which the response overspends.
    """
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)
    rows, gaps = np.zeros((len(leader), 2 * subchannels)), np.zeros((len(leader), slices))
    counts = np.zeros((len(leader), slices), np.int64)
    most_users, most_given = survey(cell, leader, rows, counts)
    given, tasks = np.empty(most_given, np.int64), np.empty(1, TASK)
    task, board = tasks[0], new_board(most_users, most_given)
    tables, trail = new_tables(most_users, most_given)
    for row in range(len(leader)):
        work_left, waiting = work_limit, 0
        for owner in range(slices):
            waiting += counts[row, owner] > 0
        for owner in range(slices):
            if counts[row, owner]:
                load(task, tables.users, tables.snr_per_w, given, cell, leader[row], owner)
                task.work_limit = work_left / waiting
                gaps[row, owner] = solve(task, tables, trail, board)
                work_left, waiting = work_left - task.work, waiting - 1
                for place in range(task.subchannels):
                    rows[row, given[place]] = board.answer[0, place]
                    rows[row, subchannels + given[place]] = board.answer[1, place]
    tasks[0].work = 0.0  # A record does not keep its array alive, so the array is used last.
    return rows, gaps


@kernel
def new_tables(users: int, subchannels: int) -> tuple[Tables, Trail]:
    tables = Tables(
        np.empty(users, USER),
        np.empty((users + 1, subchannels)),
        np.empty((users, subchannels + 1), SPAN),
        np.empty((MOST_BLOCKS, BLOCK)),
        np.empty((MOST_BLOCKS, users, subchannels + 1, BLOCK)),
        np.empty((MOST_BLOCKS, users + 1, subchannels + 1, BLOCK)),
    )
    return tables, Trail(
        np.empty((users, MOST_BLOCKS, BLOCK)),
        np.empty((users, subchannels + 1)),
        np.empty(subchannels, np.int64),
    )


@kernel
def new_board(users: int, subchannels: int) -> Board:
    seats = min(users, subchannels) + 1
    return Board(
        np.empty((users + 1, subchannels), LINK),
        Plan(np.empty(seats, SEAT), np.empty((seats, subchannels), LINK)),
        Plan(np.empty(seats, SEAT), np.empty((seats, subchannels), LINK)),
        np.empty((MOST_BOXES, seats), SPAN),
        Market(
            np.empty((seats, subchannels)),
            np.empty(subchannels, np.int64),
            np.empty(seats, STOP),
            np.empty((seats, seats)),
        ),
        np.empty((seats, subchannels), np.bool_),
        np.empty((seats, subchannels), np.int64),
        np.empty(subchannels, np.int64),
        np.empty(subchannels, np.int64),
        np.empty((subchannels + 1, 2), np.int64),
        np.empty((subchannels + 1, seats), SEAT),
        Outlines(np.empty((seats, MOST_POINTS), POINT), np.empty((seats, subchannels))),
        np.empty((2, subchannels)),
    )
