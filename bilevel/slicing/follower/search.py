"""The followers' responses to a batch of leader decisions."""

import math

import numpy as np

from bilevel.compiled import kernel, lean_kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.follower.assignment import Board
from bilevel.slicing.follower.counts import (
    MOST_PRICES,
    USER,
    Tables,
    cover_nobody,
    search_counts,
    tabulate,
)
from bilevel.slicing.follower.curves import LINK, SPAN
from bilevel.slicing.follower.power import MOST_BOXES, SEAT, Plan
from bilevel.slicing.follower.task import PROOF_WORK_SHARE, TASK, Record, scale
from bilevel.slicing.follower.transport import STOP, Market
from bilevel.slicing.formulas import cover_rate_mbps, saturation_snr
from bilevel.variables import Floats, Integers

SOLVER_WORK = 2e7
REFEREE_WORK = 1e9
"""Work limits for one slice. A unit takes about a nanosecond."""

_TIE_WORK_SHARE = 0.1
"""The share of the work limit that branching may spend while it keeps every tie."""


@kernel
def respond(cell: Cell, leader: Floats, work_limit: float) -> tuple[Floats, Floats]:
    """Follower rows, and each follower's relative gap to its optimum.

    A budget below its sub-channels' floor is read as that floor, which the response overspends.
    """
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)
    rows, gaps = np.zeros((len(leader), 2 * subchannels)), np.zeros((len(leader), slices))
    given = np.empty(subchannels, np.int64)
    most_users = 0
    for owner in range(slices):
        most_users = max(most_users, cell.first_user[owner + 1] - cell.first_user[owner])
    tasks = np.empty(1, TASK)
    task, tables, board = (
        tasks[0],
        _tables(most_users, subchannels),
        _board(most_users, subchannels),
    )
    task.work_limit = work_limit
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            rows[row, subchannel] = -1.0
        for owner in range(slices):
            _load(task, tables, given, cell, leader[row], owner)
            if task.subchannels:
                gaps[row, owner] = _solve(task, tables, board)
            for place in range(task.subchannels):
                rows[row, given[place]] = board.answer[0, place]
                rows[row, subchannels + given[place]] = board.answer[1, place]
    tasks[0].work = 0.0  # A record does not keep its array alive, so the array is used last.
    return rows, gaps


@lean_kernel
def _load(
    task: Record, tables: Tables, given: Integers, cell: Cell, leader: Floats, owner: int
) -> None:
    """Describe one slice's task, and list the sub-channels that it was given."""
    first_user, subchannels = cell.first_user[owner], cell.snr_per_w.shape[1]
    task.users, task.subchannels = cell.first_user[owner + 1] - first_user, 0
    for subchannel in range(subchannels):
        if leader[subchannel] == owner:
            given[task.subchannels] = subchannel
            task.subchannels += 1
    # Gains that reach the cap at the least power are all alike, and become exact ties.
    saturating = saturation_snr(cell) / cell.min_power_w
    for user in range(task.users):
        tables.users[user].desired_mbps = cell.desired_rate_mbps[first_user + user]
        for place in range(task.subchannels):
            gain = cell.snr_per_w[first_user + user, given[place]]
            tables.snr_per_w[user, place] = min(gain, saturating)
    task.bandwidth_mhz, task.saturation_snr = cell.bandwidth_mhz, saturation_snr(cell)
    task.min_power_w, task.max_power_w = cell.min_power_w, cell.max_power_w
    task.price, task.coverage_weight = cell.price[owner], cell.coverage_weight
    floor_w, budget_w = task.subchannels * cell.min_power_w, leader[subchannels + owner]
    task.budget_w = budget_w if floor_w < budget_w < math.inf else floor_w
    task.spare_w = task.budget_w - floor_w
    # The margin keeps a user at the threshold covered when its rate is summed link by link.
    task.cover_mbps = cover_rate_mbps(cell.min_rate_mbps[owner]) * (1.0 + 1e-13)


@lean_kernel
def _solve(task: Record, tables: Tables, board: Board) -> float:
    """Leave the best response in `board.answer`, and return the relative gap that is left."""
    tabulate(task, tables, board)
    task.work, task.ties_until, task.left_open = 0.0, PROOF_WORK_SHARE, 0
    task.best_value = task.upper_bound = 0.0
    task.chosen_value = task.chosen_earnings = -math.inf
    cover_nobody(task, tables, board)
    # Root nodes alone settle most tasks, and give the others a good response before any branching.
    search_counts(task, tables, board, False)
    first_bound = task.upper_bound
    if task.left_open and task.work < task.work_limit:
        task.ties_until = min(task.work / task.work_limit + _TIE_WORK_SHARE, PROOF_WORK_SHARE)
        task.upper_bound = 0.0
        search_counts(task, tables, board, True)
    return max(min(first_bound, task.upper_bound) - task.best_value, 0.0) / scale(task)


@kernel
def _tables(users: int, subchannels: int) -> Tables:
    return Tables(
        np.empty(users, USER),
        np.empty((users, subchannels)),
        np.empty((users, subchannels + 1), SPAN),
        np.empty(MOST_PRICES),
        np.empty((users, subchannels + 1, MOST_PRICES)),
        np.empty((users + 1, subchannels + 1, MOST_PRICES)),
        np.empty((users, MOST_PRICES)),
        np.empty((users, subchannels + 1)),
    )


@kernel
def _board(users: int, subchannels: int) -> Board:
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
        np.empty((2, subchannels)),
    )
