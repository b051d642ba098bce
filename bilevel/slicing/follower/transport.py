"""Giving each seat its count of sub-channels for the most weight in all: a transportation problem.

There are few seats and many sub-channels, so shortest paths run over the seats alone.
"""

import math
from typing import NamedTuple

from bilevel.compiled import lean_kernel
from bilevel.slicing.follower.task import Record, Records, record_type
from bilevel.variables import Floats, Integers

STOP = record_type(reals="price distance", integers="surplus via settled")
"""A seat as a node of the path search. A path reaches it by handing it the sub-channel `via`."""


class Market(NamedTuple):
    weight: Floats
    """By seat and sub-channel; minus infinity where the pair is ruled out."""
    owner: Integers
    """The seat of each sub-channel."""
    stops: Records
    detour: Floats
    """The least weight lost in passing one sub-channel's worth from one seat on to another."""


@lean_kernel
def assign(task: Record, market: Market, seats: Records) -> float:
    """Fill `owner` and return its weight, or minus infinity. Starts from the stops' prices."""
    weight, owner, stops = market.weight, market.owner, market.stops[: len(seats)]
    for seat in range(len(seats)):
        stops[seat].surplus = -seats[seat].count
    misplaced = 0
    for subchannel in range(task.subchannels):
        taker, best = -1, -math.inf
        for seat in range(len(seats)):
            bid = weight[seat, subchannel] - stops[seat].price
            if bid > best or (bid == best > -math.inf and stops[seat].surplus < 0):
                taker, best = seat, bid
        if taker < 0:
            return -math.inf
        owner[subchannel] = taker
        stops[taker].surplus += 1
        misplaced += stops[taker].surplus > 0
    for _ in range(misplaced):
        if not _move_one(task, market, stops):
            return -math.inf
    total = 0.0
    for subchannel in range(task.subchannels):
        total += weight[owner[subchannel], subchannel]
    return total


@lean_kernel
def _loss(market: Market, seat: int, subchannel: int) -> float:
    """What handing a sub-channel to `seat` loses at the current prices."""
    owner = market.owner[subchannel]
    held = market.weight[owner, subchannel] - market.stops[owner].price
    return max(held - (market.weight[seat, subchannel] - market.stops[seat].price), 0.0)


@lean_kernel
def _move_one(task: Record, market: Market, stops: Records) -> bool:
    """Shift sub-channels along the cheapest path from a seat with too many to one with too few."""
    for stop in stops:
        stop.distance, stop.via, stop.settled = (0.0 if stop.surplus > 0 else math.inf), -1, 0
    while True:
        nearest, distance = -1, math.inf
        for seat in range(len(stops)):
            if not stops[seat].settled and stops[seat].distance < distance:
                nearest, distance = seat, stops[seat].distance
        if nearest < 0:
            return False
        if stops[nearest].surplus < 0:
            break
        stops[nearest].settled = 1
        task.work += task.subchannels + len(stops)
        for subchannel in range(task.subchannels):
            if market.owner[subchannel] == nearest:
                task.work += 2 * len(stops)
                for seat in range(len(stops)):
                    reached = distance + _loss(market, seat, subchannel)
                    if reached < stops[seat].distance:
                        stops[seat].distance, stops[seat].via = reached, subchannel
    for stop in stops:
        if stop.settled:
            stop.price += distance - stop.distance
    stops[nearest].surplus += 1
    while stops[nearest].via >= 0:
        subchannel = stops[nearest].via
        nearest, market.owner[subchannel] = market.owner[subchannel], nearest
    stops[nearest].surplus -= 1
    return True


@lean_kernel
def find_detours(task: Record, market: Market, seat_count: int) -> None:
    """Fill `detour` for the optimal assignment, by Floyd and Warshall's method."""
    detour = market.detour
    task.work += seat_count * (4 * task.subchannels + seat_count * seat_count)
    for giver in range(seat_count):
        for taker in range(seat_count):
            detour[giver, taker] = 0.0 if giver == taker else math.inf
    for subchannel in range(task.subchannels):
        giver = market.owner[subchannel]
        for taker in range(seat_count):
            detour[giver, taker] = min(detour[giver, taker], _loss(market, taker, subchannel))
    for middle in range(seat_count):
        for giver in range(seat_count):
            for taker in range(seat_count):
                through = detour[giver, middle] + detour[middle, taker]
                detour[giver, taker] = min(detour[giver, taker], through)


@lean_kernel
def forcing_loss(market: Market, seat: int, subchannel: int) -> float:
    """The least weight that any assignment loses by giving this sub-channel to this seat."""
    return _loss(market, seat, subchannel) + market.detour[seat, market.owner[subchannel]]
