"""Cuts that every optimal response of a proportional-fair or a max-min follower satisfies.

They are added to the high-point relaxation. docs/exact.md has their proofs.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo

from bilevel.judging import CERTIFIED_GAP
from bilevel.slicing import SlicingProblem
from bilevel.slicing.fair.formulas import OFFSET_SHARE
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import Floats, Integers
from solvers.programming import milp
from solvers.programming.highs import dot
from solvers.programming.limits import Limits
from solvers.programming.relaxation import Relaxation
from solvers.run import Run

_SHORTFALL = 2 * CERTIFIED_GAP
"""How far below the optimum a response may be and still be kept, relative."""
_MOST_TERMS = 50_000
_HIGHS_SHARE = 0.5
_SLACK = 1e-5
"""On each row, in units of a user's best sub-channel. It is above HiGHS's tolerances."""


def prove(problem: SlicingProblem, run: Run) -> float:
    """A bound on the refereed value. It is infinite if the cell is too large or time too short."""
    limits, terms = Limits(problem), (problem.users_per_slice**2).sum() * problem.subchannel_count
    if terms > _MOST_TERMS or not (relaxation := milp.build(limits, run)):
        return math.inf
    relaxation.add_rows(list(cuts(problem, limits, relaxation)))
    if not (left_s := run.remaining):
        return math.inf
    return relaxation.solve(_HIGHS_SHARE * left_s, milp.MilpOptions().gap, whole=True)[0]


def cuts(problem: SlicingProblem, limits: Limits, relaxation: Relaxation) -> Iterator[Any]:
    of_slice = _no_envy if problem.file.follower_objective == "proportional-fair" else _least_rates
    floor_mbps = subchannel_rates_mbps(limits.cell, limits.cell.min_power_w)
    for owner in range(problem.slice_count):
        users = np.flatnonzero(problem.slice_of_user == owner)
        yield from of_slice(relaxation, limits, owner, users, floor_mbps[users])


def _no_envy(
    relaxation: Relaxation, limits: Limits, owner: int, users: Integers, floor_mbps: Floats
) -> Iterator[Any]:
    """No user would get more from another's sub-channels, less one, than from its own."""
    offset_mbps = OFFSET_SHARE * limits.cell.min_rate_mbps[owner]
    highest = np.log1p(limits.top_rate_mbps[users].sum(axis=1) / offset_mbps).sum()
    leniency = 1 + limits.usable * _SHORTFALL * max(highest, 1)
    for user, floors in zip(users, floor_mbps, strict=True):
        unit_mbps, own = relaxation.rate_unit_mbps[user], relaxation.model.user[user]
        granted = (offset_mbps + floors.max()) / unit_mbps + _SLACK
        for other in users[users != user] if granted < limits.usable else ():
            serves = list(relaxation.model.user[other].serves.values())
            yield dot(floors / unit_mbps / leniency, serves) <= own.rate + float(granted)


def _least_rates(
    relaxation: Relaxation, limits: Limits, owner: int, users: Integers, floor_mbps: Floats
) -> Iterator[Any]:
    """Each count of sub-channels has a level that the slice is sure to reach."""
    desired_mbps = limits.cell.desired_rate_mbps[users]
    levels = _sure_levels(floor_mbps / desired_mbps[:, np.newaxis], limits.usable)
    levels = np.maximum(levels - _SHORTFALL * np.maximum(levels, 1), 0)
    counts, blocks = np.arange(len(levels)), [relaxation.model.user[user] for user in users]
    has_count = pyo.Var(counts.tolist(), domain=pyo.Binary)
    relaxation.model.add_component(f"has_count_{owner}", has_count)
    has = list(has_count.values())
    serves_all, serves_once = counts >= len(users), (counts < len(users)) & (levels > 0)
    yield sum(has) == 1
    yield dot(counts.astype(float), has) == sum(block.count for block in blocks)
    for user, block, desired in zip(users, blocks, desired_mbps, strict=True):
        least = serves_all * levels * desired
        fewest = (np.sort(-limits.top_rate_mbps[user]).cumsum() > -least[:, None]).sum(axis=1)
        yield block.count >= dot(fewest + (least > 0), has)
        yield block.count <= dot(np.where(serves_once, 1, counts), has)
        yield block.rate + _SLACK >= dot(least / relaxation.rate_unit_mbps[user], has)


def _sure_levels(floor_shares: Floats, most: int) -> Floats:
    """By count, a max-min value that any sub-channels give at the least power."""
    users = len(floor_shares)
    worst = np.sort(floor_shares, axis=1).cumsum(axis=1)
    # Giving each sub-channel to the user who has least goes through these values in order.
    all_served = np.sort(worst, axis=None)[: max(most - users + 1, 0)]
    return np.r_[0, np.sort(worst[:, 0])[:0:-1], all_served][: most + 1]
