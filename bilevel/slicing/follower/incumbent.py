"""Scoring a plan for both levels, and keeping the follower's best with ties going to the leader."""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.follower.curves import best_rate, term, write_powers
from bilevel.slicing.follower.power import Plan, held, share_power
from bilevel.slicing.follower.task import TIE, Record, Records, lowest_tie, scale, set_aside
from bilevel.slicing.formulas import earnings
from bilevel.variables import Floats

_LEADER_NUDGE = 1e-7
"""The leader's say, relative to the follower's value, when two optima of the powers tie."""


@inner_kernel
def _score(task: Record, plan: Plan) -> tuple[float, float]:
    """The follower's value and the total rate, with the unspent power on the uncovered users."""
    covered = len(plan.seats) - 1
    value, total_mbps, left_w = 0.0, 0.0, task.spare_w
    for index in range(covered):
        seat, links = plan.seats[index], held(plan, index)
        rate, _ = best_rate(task, links, seat.extra_w, False)
        value += term(task, links, seat.desired_mbps, rate, seat.extra_w)
        total_mbps += rate
        left_w -= seat.extra_w
    plan.seats[covered].extra_w = max(left_w, 0.0)
    return value, total_mbps + best_rate(task, held(plan, covered), max(left_w, 0.0), False)[0]


@inner_kernel
def settle(task: Record, plan: Plan, boxes: Records) -> tuple[float, float, float]:
    """Give a plan its best powers. Returns (follower's value, its bound, leader's earnings).

    The value is minus infinity if it cannot tie with the best so far.
    """
    value, bound = share_power(task, plan, boxes, 0.0, lowest_tie(task), False)
    if value < lowest_tie(task):
        return -math.inf, bound, 0.0
    value, total_mbps = _score(task, plan)
    if len(plan.seats) > 1 and task.spare_w > 0.0:
        tie = TIE * max(scale(task), value)
        lowest = max(value, task.best_value) - tie
        bonus = _LEADER_NUDGE / TIE * tie / total_mbps
        for seat in plan.seats:
            seat.kept_w = seat.extra_w
        share_power(task, plan, boxes, bonus, value, False)
        nudged_value, nudged_mbps = _score(task, plan)
        if nudged_value >= lowest and nudged_mbps >= total_mbps:
            total_mbps = nudged_mbps
        else:
            for seat in plan.seats:
                seat.extra_w = seat.kept_w
    return value, bound, earnings(task.price, task.coverage_weight, total_mbps, len(plan.seats) - 1)


@inner_kernel
def offer(task: Record, plan: Plan, boxes: Records, answer: Floats) -> None:
    """Make the plan the answer, a row of users and a row of powers, if it is the best so far."""
    value, bound, earned = settle(task, plan, boxes)
    set_aside(task, bound)
    task.best_value = max(task.best_value, value)
    if value < lowest_tie(task):
        return
    if task.chosen_value < lowest_tie(task) or earned > task.chosen_earnings:
        task.chosen_value, task.chosen_earnings = value, earned
        for index in range(len(plan.seats)):
            links, is_covered = held(plan, index), index < len(plan.seats) - 1
            write_powers(task, links, plan.seats[index].extra_w, is_covered, answer[1])
            for link in links:
                answer[0, link.subchannel] = link.user


@fused_kernel
def is_dominated(task: Record, plan: Plan, boxes: Records) -> bool:
    """Whether a plan would do no better than the answer, for the follower or for the leader."""
    _, bound, earned = settle(task, plan, boxes)
    rounding = 1e-3 * TIE * scale(task)
    return bound <= task.best_value + rounding and earned <= task.chosen_earnings * (1.0 + 1e-8)
