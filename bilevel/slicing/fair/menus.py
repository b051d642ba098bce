"""The sets of sub-channels that one seat can take without losing more than the bound's room.

Under the market's prices an assignment loses a sum over the sub-channels. So one seat's set loses
at least what it costs to take its members, and to leave the others to their best other seat.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.compiled import fused_kernel, inner_kernel, kernel
from bilevel.slicing.follower.task import Record, Records, record_type
from bilevel.slicing.follower.transport import Market, forcing_loss
from bilevel.variables import Flags, Integers

MENU = record_type(
    reals="variety bound level weight intercept watt_price",
    integers="seat count goal size finds is_begun",
)
"""`variety` is about the logarithm of the number of its sets. The rest describes the bound."""

ITEM = record_type(reals="cost before bid lost", integers="subchannel alike pick")
"""Items are sorted by `cost`, which is that of taking less that of leaving, and `before` sums it.

The current set is the `pick` of the first items, and `lost` is the loss before that pick.
"""


class Menus(NamedTuple):
    """One for each depth of the search."""

    heads: Records
    items: Records
    first_alike: Integers
    """For each sub-channel, the first one on which every user has the same gain."""


@kernel
def new_menus(users: int, subchannels: int) -> Menus:
    depths = min(users, subchannels) + 1
    return Menus(
        np.empty(depths, MENU),
        np.empty((depths, subchannels + 1), ITEM),
        np.empty(subchannels, np.int64),
    )


@inner_kernel
def _losses(
    task: Record, market: Market, seat: int, subchannel: int, room: float
) -> tuple[float, float]:
    """What taking and leaving lose. Where either is ruled out, it loses a little over `room`."""
    best, taking, leaving = -math.inf, -math.inf, -math.inf
    task.work += 5 * task.seats
    for other in range(task.seats):
        bid = market.weight[other, subchannel] - market.stops[other].price
        best = max(best, bid)
        if market.owner[subchannel] == other or forcing_loss(market, other, subchannel) <= room:
            if other == seat:
                taking = bid
            else:
                leaving = max(leaving, bid)
    return min(best - taking, 2.0 * room), min(best - leaving, 2.0 * room)


@fused_kernel
def variety(task: Record, market: Market, is_free: Flags, seat: int, room: float) -> float:
    """About the logarithm of how many sets the seat has. It is 0 if it has just one."""
    held = others = 0.0
    for subchannel in range(task.subchannels):
        if is_free[subchannel]:
            taking, leaving = _losses(task, market, seat, subchannel, room)
            if market.owner[subchannel] == seat:
                held += max(1.01 - leaving / room, 0.0) ** 2
            else:
                others += max(1.01 - taking / room, 0.0) ** 2
    if held * others == 0.0:
        return 0.0
    return held * math.log1p(others / held) + others * math.log1p(held / others)


@fused_kernel
def write_menu(
    task: Record, market: Market, is_free: Flags, menus: Menus, depth: int, room: float
) -> None:
    menu, items = menus.heads[depth], menus.items[depth]
    menu.size, menu.is_begun, left_out = 0, 0, 0.0
    for subchannel in range(task.subchannels):
        if is_free[subchannel]:
            taking, leaving = _losses(task, market, menu.seat, subchannel, room)
            cost, alike, place = taking - leaving, menus.first_alike[subchannel], menu.size
            while place and (items[place - 1].cost, items[place - 1].alike) > (cost, alike):
                items[place] = items[place - 1]
                place -= 1
            item = items[place]
            item.cost, item.alike, item.subchannel = cost, alike, subchannel
            item.bid = market.weight[menu.seat, subchannel]
            task.work += 4 * (menu.size - place)
            menu.size, left_out = menu.size + 1, left_out + leaving
    items[0].before, items[0].lost = 0.0, left_out
    for place in range(menu.size):
        items[place + 1].before = items[place].before + items[place].cost


@inner_kernel
def next_set(task: Record, menu: Record, items: Records, room: float) -> bool:
    """Pick the next set that loses at most `room`. Of alike sub-channels it takes the first."""
    place, pick, goes_back = menu.count * menu.is_begun, 0, menu.is_begun > 0
    menu.is_begun = 1
    while goes_back or place < menu.count:
        task.work += 6
        if goes_back:
            if place == 0:
                return False
            place -= 1
            pick = items[place].pick + 1
            while pick < menu.size and items[pick].alike == items[pick - 1].alike:
                pick += 1
        end = pick + menu.count - place
        goes_back = (
            end > menu.size or items[place].lost + (items[end].before - items[pick].before) > room
        )
        if not goes_back:
            items[place].pick, items[place + 1].lost = pick, items[place].lost + items[pick].cost
            place, pick = place + 1, pick + 1
    return True
