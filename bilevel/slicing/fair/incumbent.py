"""Keeping the follower's best plan, with ties going to the leader."""

from bilevel.compiled import inner_kernel
from bilevel.slicing.fair.curves import Plan, power_for, rate_at
from bilevel.slicing.fair.power import afford, share, stretch
from bilevel.slicing.fair.task import LEADER, LEAST_GAIN, PROPORTIONAL, threshold
from bilevel.slicing.follower.curves import write_powers
from bilevel.slicing.follower.task import Record, Records, lowest_tie, scale
from bilevel.slicing.formulas import earnings
from bilevel.variables import Floats


@inner_kernel
def earnings_of(task: Record, seats: Records, pieces: Records) -> float:
    """What the leader earns at the seats' powers."""
    earned = 0.0
    for seat in seats:
        rate, _ = rate_at(task, seat, pieces, seat.extra_w)
        # Rounding may take up half of the margin in `cover_mbps`.
        is_covered = rate >= task.cover_mbps * (1.0 - 5e-14)
        earned += earnings(task.price, task.coverage_weight, rate, int(is_covered))
    return earned


@inner_kernel
def is_dominated(task: Record, value: float, earned: float) -> bool:
    """Whether a response would do no better than the answer, for the follower or for the leader."""
    is_no_better = value <= task.best_value + LEAST_GAIN * scale(task)
    return is_no_better and earned <= threshold(task, LEADER, task.level)


@inner_kernel
def offer(task: Record, plan: Plan, answer: Floats) -> None:
    """Give a plan its best powers, and make it the answer if it is the best so far."""
    seats, pieces = plan.seats[: task.seats], plan.pieces
    value = 0.0
    if task.aim != PROPORTIONAL and len(seats) == min(task.users, task.subchannels):
        for seat in seats:
            seat.need_mbps = seat.desired_mbps
        value, _ = stretch(task, seats, pieces, True)
    if not afford(task, seats, pieces, value):
        for seat in seats:  # The lifts cannot be paid for, so they are left out.
            seat.need_mbps = value * seat.desired_mbps
            seat.need_w, _ = power_for(task, seat, pieces, seat.need_mbps)
    total, watt_price = share(
        task, PROPORTIONAL if task.aim == PROPORTIONAL else LEADER, seats, pieces
    )
    value = total if task.aim == PROPORTIONAL else value
    task.finds += value > task.best_value
    task.best_value = max(task.best_value, value)
    if value < lowest_tie(task):
        return
    earned = earnings_of(task, seats, pieces)
    if task.chosen_value < lowest_tie(task) or earned > task.chosen_earnings:
        task.chosen_value, task.chosen_earnings, task.chosen_price = value, earned, watt_price
        for seat in seats:
            links = plan.links[seat.start : seat.start + seat.count]
            write_powers(task, links, seat.extra_w, False, answer[1])
            for link in links:
                answer[0, link.subchannel] = link.user
