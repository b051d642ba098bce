"""A bound on a goal over all assignments with the seats' counts, and proposals that come near it.

With a weight on each free seat's rate and a price on power, the best assignment is a
transportation problem, which bounds the goal. The weights then move towards the multipliers of
that assignment, as far as would bring its own bound down to the threshold.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.board import Board, hand_over
from bilevel.slicing.fair.curves import FREE, rate_at, trace_curve
from bilevel.slicing.fair.incumbent import earnings_of, is_dominated, offer
from bilevel.slicing.fair.power import afford, demand_w, share, stretch, worth
from bilevel.slicing.fair.task import LEADER, PROPORTIONAL, STRETCH, has_work, threshold
from bilevel.slicing.follower.outline import price_links
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.follower.transport import assign

_ROUNDING = 1e-14
_EVEN_SHARE = 0.02
"""Of the first weights, so that users who are not the weakest get good sub-channels too."""
_OVERSHOOT, _DAMPING, _LONGEST_STEP = 1.5, 0.7, 0.999
_PROGRESS = 0.9
"""A step that leaves more than this share of the room is a miss."""
_MOST_STEPS = 60


@inner_kernel
def surplus(
    task: Record, goal: int, seat: Record, pieces: Records, weight: float, watt_price: float
) -> float:
    """What a seat with known sub-channels adds to the bound, after paying for its power."""
    if goal == STRETCH:
        return weight * seat.need_mbps - watt_price * seat.need_w
    seat.extra_w = demand_w(task, goal, seat, pieces, watt_price)
    rate, _ = rate_at(task, seat, pieces, seat.extra_w)
    return worth(task, goal, seat, rate) - watt_price * seat.extra_w


@inner_kernel
def intercept(task: Record, goal: int, seat: Record) -> float:
    """The most by which a seat's worth can exceed its weighted rate."""
    if goal == STRETCH:
        return 0.0
    rate = seat.need_mbps if goal == LEADER else max(1.0 / seat.weight - task.offset_mbps, 0.0)
    return worth(task, goal, seat, rate) - seat.weight * rate


@inner_kernel
def take_favourites(task: Record, board: Board) -> bool:
    """Give each free seat its best free sub-channels. False if even these miss the needs."""
    plan = board.plan
    for seat in plan.seats[: task.seats]:
        if seat.fixed_at == FREE:
            place = seat.start
            task.work += 2 * task.subchannels
            for link in board.ranked[seat.user, : task.subchannels]:
                if board.is_free[link.subchannel] and place < seat.start + seat.count:
                    plan.links[place], seat.last_favourite = link, link.subchannel
                    place += 1
            trace_curve(task, seat, plan.links, plan.pieces)
            seat.favourite_mbps = seat.floor_mbps
    return afford(task, plan.seats[: task.seats], plan.pieces, task.level)


@inner_kernel
def _optimise(task: Record, goal: int, seats: Records, pieces: Records) -> tuple[float, float]:
    if goal == STRETCH:
        return stretch(task, seats, pieces, False)
    return share(task, goal, seats, pieces)


@fused_kernel
def tighten(task: Record, board: Board, goal: int) -> tuple[float, float]:
    """The lowest bound found and its watt price, with its weights and proposal left in place.

    It is minus infinity if nothing is left to find, and infinity if nobody needs anything. The
    price is NaN if the favourites settled that, and not the market.
    """
    seats, pieces = board.plan.seats[: task.seats], board.plan.pieces
    if not take_favourites(task, board):
        return -math.inf, math.nan
    uncontested, watt_price = _optimise(task, goal, seats, pieces)
    if uncontested == math.inf:
        return math.inf, math.nan
    free = _first_weights(goal, seats)
    lowest, kept_price, misses, steps = math.inf, watt_price, 0, 0
    earned = earnings_of(task, seats, pieces) if goal == PROPORTIONAL else math.inf
    while uncontested >= threshold(task, goal, task.level):
        if is_dominated(task, uncontested, earned):
            break
        bound, watt_price = _relax(task, board, goal, watt_price)
        least = threshold(task, goal, task.level)
        if bound < least:
            return -math.inf, watt_price
        is_granted = _take_proposal(task, board)
        if misses > free or steps == _MOST_STEPS:
            return bound, watt_price
        misses += not bound - least < _PROGRESS * (lowest - least)
        if bound < lowest:
            lowest, kept_price = bound, watt_price
            for seat in seats:
                seat.kept_weight = seat.weight
        value, watt_price = _step(task, board, goal, bound, watt_price, _DAMPING**misses)
        if is_granted or value >= least * (1.0 - 10 * _ROUNDING):
            offer(task, board.plan, board.answer)
            afford(task, seats, pieces, task.level)
        if is_granted:
            break
        is_closed = bound - value <= 100 * _ROUNDING * abs(bound)
        steps = _MOST_STEPS if is_closed or not has_work(task) else steps + 1
        if misses > free or steps == _MOST_STEPS:
            watt_price = kept_price
            for seat in seats:
                seat.weight = seat.kept_weight
    return -math.inf, math.nan


@inner_kernel
def _first_weights(goal: int, seats: Records) -> int:
    """Start from the favourites' multipliers. Returns how many seats are free."""
    free = 0
    for seat in seats:
        seat.weight = seat.favourite_weight = seat.ideal_weight
        free += seat.fixed_at == FREE
        if goal == STRETCH:
            seat.weight += _EVEN_SHARE / (len(seats) * max(seat.need_mbps, seat.floor_mbps))
    return free


@fused_kernel
def _relax(task: Record, board: Board, goal: int, watt_price: float) -> tuple[float, float]:
    """The bound at the seats' weights, and the watt price, which is scaled along with them."""
    seats, market = board.plan.seats[: task.seats], board.market
    if goal == STRETCH:
        total = 0.0
        for seat in seats:
            total += seat.weight * seat.need_mbps * (seat.fixed_at == FREE)
        for seat in seats:
            seat.weight /= total
        watt_price /= total
    bound = 0.0
    task.work += 8 * len(seats) * task.subchannels
    for index in range(len(seats)):
        seat, bids = seats[index], market.weight[index]
        for subchannel in range(task.subchannels):
            bids[subchannel] = -math.inf
        if seat.fixed_at == FREE:
            seat.rate_per_w, seat.most_w = watt_price / seat.weight, task.spare_w
            price_links(
                task, seat, board.ranked[seat.user, : task.subchannels], board.is_free, bids
            )
            for subchannel in range(task.subchannels):
                bids[subchannel] *= seat.weight
            market.stops[index].price = bids[seat.last_favourite]
            bound += intercept(task, goal, seat)
        else:
            for link in board.plan.links[seat.start : seat.start + seat.count]:
                bids[link.subchannel] = market.stops[index].price = 0.0
            bound += surplus(task, goal, seat, board.plan.pieces, 0.0, watt_price)
    paid = assign(task, market, seats) + watt_price * task.spare_w
    return bound + paid * (1.0 + _ROUNDING), watt_price


@fused_kernel
def _take_proposal(task: Record, board: Board) -> bool:
    """Hand out the market's assignment. True if it is as good as every seat's favourites."""
    is_granted = True
    for index in range(task.seats):
        seat = board.plan.seats[index]
        if seat.fixed_at == FREE:
            hand_over(task, board.plan, board.ranked, board.market.owner, index)
            is_granted &= seat.floor_mbps == seat.favourite_mbps
    return is_granted


@fused_kernel
def _step(
    task: Record, board: Board, goal: int, bound: float, watt_price: float, damping: float
) -> tuple[float, float]:
    """Move the weights. Returns the proposal's value and the new watt price."""
    seats, pieces = board.plan.seats[: task.seats], board.plan.pieces
    fall = _OVERSHOOT * (bound - threshold(task, goal, task.level))
    if afford(task, seats, pieces, task.level) or goal != LEADER:
        value, ideal_price = _optimise(task, goal, seats, pieces)
        step = damping * (_LONGEST_STEP if fall >= bound - value else fall / (bound - value))
        kept = 1.0 - step
    else:  # The multipliers that prove the needs unmet lower this assignment's bound without end.
        factor, ideal_price = _optimise(task, STRETCH, seats, pieces)
        value, kept, step = -math.inf, 1.0, damping * fall / max(1.0 - factor, 1e-6)
    for seat in seats:
        seat.weight = kept * seat.weight + step * seat.ideal_weight
    return value, kept * watt_price + step * ideal_price
