"""One follower's task: its numbers, its best response so far, and the work that it has spent.

Kernels pass a record by pointer but an array as seven words, so related scalars live in records.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bilevel.compiled import inner_kernel

Record: TypeAlias = Any
Records: TypeAlias = NDArray[Any]


def record_type(*, reals: str, integers: str = "") -> np.dtype[Any]:
    fields = [(name, "f8") for name in reals.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype(fields, align=True)


TASK = record_type(
    reals="""
    bandwidth_mhz min_power_w max_power_w saturation_snr price coverage_weight
    budget_w spare_w cover_mbps
    best_value chosen_value chosen_earnings upper_bound
    work work_limit ties_until
    """,
    integers="users subchannels blocks deciding left_open",
)
"""`spare_w` is the budget left once every sub-channel has its least power.

`best_value` is the best follower value found. The chosen response ties with it and, among those
that do, earns the leader most. `upper_bound` covers all that the search has set aside, and
`left_open` counts the root nodes among that which need branching. `blocks` belongs to `tables`
and `deciding` to `counts`.
`work` counts inner-loop steps, and so is the same on every machine.
"""

TIE = 1e-9
PROOF_WORK_SHARE = 0.5
"""Up to this share of the work limit, the search sets nothing aside that would spoil a proof."""
_PROOF_SLACK = 5e-7


@inner_kernel
def larger(first: float, second: float) -> float:
    """`max` in one instruction, for numbers that cannot be NaN."""
    return first if first > second else second


@inner_kernel
def scale(task: Record) -> float:
    """What tolerances are relative to."""
    return max(1.0, task.best_value)


@inner_kernel
def lowest_tie(task: Record) -> float:
    return task.best_value - TIE * scale(task)


@inner_kernel
def has_answer(task: Record) -> bool:
    return task.chosen_value > -math.inf


@inner_kernel
def haste(task: Record) -> float:
    """The relative error that the search allows itself as its work runs out.

    It is 0 while a proof is in reach, and about a half at the limit, which ends the search.
    """
    overrun = task.work / task.work_limit - PROOF_WORK_SHARE
    return _PROOF_SLACK * (1e12 ** min(overrun, 2.0) - 1.0) if overrun > 0.0 else 0.0


@inner_kernel
def cutoff(task: Record) -> float:
    """The bound below which a part of the search is set aside.

    It first keeps every tie. It then asks for a gain too small to spoil a proof, and at last for
    ever larger gains, which ends the search with the least gap.
    """
    if task.work < task.ties_until * task.work_limit or not has_answer(task):
        return lowest_tie(task)
    return task.best_value + (_PROOF_SLACK + haste(task)) * scale(task)


@inner_kernel
def set_aside(task: Record, bound: float) -> None:
    task.upper_bound = max(task.upper_bound, bound)
