"""A bound on counts that charges users for wanting the same sub-channels.

Any prices for the sub-channels and for power, and any weights, give one. These are a running mean
of those that bounded the latest counts, which are like the counts that come next.
"""

from bilevel.compiled import fused_kernel
from bilevel.slicing.fair.board import Board
from bilevel.slicing.fair.bound import intercept
from bilevel.slicing.fair.curves import rate_at
from bilevel.slicing.fair.task import PROPORTIONAL
from bilevel.slicing.follower.outline import price_links
from bilevel.slicing.follower.task import Record

_MEMORY = 8
"""About how many counts the mean covers."""


@fused_kernel
def forget_prices(task: Record, board: Board) -> None:
    task.notes, task.noted_price = 0, 0.0
    for subchannel in range(task.subchannels):
        board.goods[subchannel].price, board.goods[subchannel].ranks_here = 0.0, subchannel
    for user in board.users[: task.users]:
        user.weight = 1.0 if task.aim == PROPORTIONAL else 1.0 / (task.users * user.desired_mbps)


@fused_kernel
def note_prices(task: Record, board: Board, watt_price: float) -> None:
    """Take in the market's prices, after a bound with no fixed seat.

    A proportional weight falls with the count, so it is kept as a multiple of the favourites'.
    """
    market, task.notes = board.market, task.notes + 1
    share = 1.0 / min(task.notes, _MEMORY)
    task.noted_price += share * (watt_price - task.noted_price)
    for subchannel in range(task.subchannels):
        owner, good = market.owner[subchannel], board.goods[subchannel]
        paid = market.weight[owner, subchannel] - market.stops[owner].price
        good.price += share * (paid - good.price)
    for seat in board.plan.seats[: task.seats]:
        user = board.users[seat.user]
        weight = seat.weight / (seat.favourite_weight if task.aim == PROPORTIONAL else 1.0)
        user.weight += share * (weight - user.weight)


@fused_kernel
def priced_surplus(task: Record, board: Board, seat: Record) -> float:
    """The most that a seat could add with any sub-channels, after paying for them.

    It holds its favourites, with the power that it demands for them.
    """
    net_mbps, goods = board.market.weight[0], board.goods
    seat.weight = board.users[seat.user].weight
    total = -seat.weight * seat.need_mbps
    if task.aim == PROPORTIONAL:
        seat.weight /= task.offset_mbps + rate_at(task, seat, board.plan.pieces, seat.extra_w)[0]
        total = intercept(task, PROPORTIONAL, seat)
    seat.rate_per_w, seat.most_w = task.noted_price / seat.weight, task.spare_w
    price_links(task, seat, board.ranked[seat.user, : task.subchannels], board.is_free, net_mbps)
    for end in range(task.subchannels):  # An insertion sort, since the last order is nearly right.
        subchannel, place = goods[end].ranks_here, end
        gain = goods[subchannel].gain = seat.weight * net_mbps[subchannel] - goods[subchannel].price
        while place and goods[goods[place - 1].ranks_here].gain < gain:
            goods[place].ranks_here = goods[place - 1].ranks_here
            place -= 1
        goods[place].ranks_here = subchannel
        task.work += 4 + 2 * (end - place)
    for good in goods[: seat.count]:
        total += goods[good.ranks_here].gain
    return total
