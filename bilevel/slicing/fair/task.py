"""What a fair follower's search is after, and what a part of it must promise to be searched."""

import numpy as np

from bilevel.compiled import inner_kernel
from bilevel.slicing.follower import task as general
from bilevel.slicing.follower.task import Record, cutoff, haste, record_type, scale

PROPORTIONAL, STRETCH, LEADER = range(3)
"""The goals: the sum of utilities; the factor by which all users' needs can be met; and the
leader's earnings with all needs met. A user's need is a rate."""

_OWN_FIELDS = record_type(
    reals="offset_mbps level chosen_price noted_price table_level table_due",
    integers="aim seats finds notes table_notes",
)
TASK = np.dtype(general.TASK.descr + _OWN_FIELDS.descr, align=True)
"""`aim` is the goal of the current pass. Users need `level` times their desired rate.

`seats` counts the users that have sub-channels, and `finds` the improvements so far.
`chosen_price` is the price of a watt in the chosen response. The rest belongs to `prices` and
`tables`.
"""

LEAST_GAIN = 1e-12
"""Relative. Max-min has so many ties that its optimum is searched without them."""
_LEAST_LEADER_GAIN = 1e-8


@inner_kernel
def follower_cutoff(task: Record) -> float:
    if task.aim == PROPORTIONAL:
        return cutoff(task)
    return max(cutoff(task), task.best_value + LEAST_GAIN * scale(task))


@inner_kernel
def current_level(task: Record) -> float:
    """The level that a response must now reach. `task.level` is the one last taken up."""
    return follower_cutoff(task) if task.aim == STRETCH else task.level


@inner_kernel
def threshold(task: Record, goal: int, level: float) -> float:
    """What a bound on `goal` must reach, if it was found with the needs of `level`."""
    if goal == PROPORTIONAL:
        return follower_cutoff(task)
    if goal == LEADER:
        return task.chosen_earnings * (1.0 + _LEAST_LEADER_GAIN + haste(task))
    return follower_cutoff(task) / level if task.aim == STRETCH else 1.0


@inner_kernel
def has_work(task: Record) -> bool:
    return task.work < task.work_limit
