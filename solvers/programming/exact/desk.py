"""The working arrays for one box at a time."""

from typing import NamedTuple

import numpy as np

from bilevel.slicing.follower.task import Records, record_type
from bilevel.slicing.follower.transport import STOP, Market
from bilevel.variables import Floats, Integers
from solvers.programming.exact.boxes import MOST_USERS, ROWS

_SEAT = record_type(
    reals="""
    rate_per_share top_mbps least_mbps
    term_at_zero term_per_mbps term_per_share
    power_w value_error term_error
    """,
    integers="count pool wanted",
)
"""With X the sum of `top_rate_mbps` over its sub-channels and t its share, a user has

    rate ≤ X + rate_per_share · (t − highest share),   least_mbps ≤ X ≤ top_mbps,
    term ≤ term_at_zero + term_per_mbps · X + term_per_share · t.

`power_w`, `pool` and `wanted` serve the deviation at hand, and the errors the choice of a split.
"""


class Desk(NamedTuple):
    """Row r of the linear program is constant[r] + Σ per_holding[r] · x + Σ per_share[r] · t."""

    constant: Floats
    per_holding: Floats
    per_share: Floats
    top_rate_mbps: Floats
    seats: Records
    task: Records
    market: Market
    multiplier: Floats
    activity: Floats
    """Each row's value at the latest point, and at the two that bracket a line search."""
    share: Floats
    holder: Integers
    rates_mbps: Floats
    numbers: Floats
    places: Integers


def new_desk(subchannels: int) -> Desk:
    seats = MOST_USERS + 1
    task = np.zeros(1, record_type(reals="work", integers="subchannels"))
    task["subchannels"] = subchannels
    holder = np.zeros((3, subchannels), np.int64)
    return Desk(
        np.zeros(ROWS),
        np.zeros((ROWS, MOST_USERS, subchannels)),
        np.zeros((ROWS, MOST_USERS)),
        np.zeros((MOST_USERS, subchannels)),
        np.zeros(seats, _SEAT),
        task,
        Market(
            np.zeros((seats, subchannels)),
            holder[0],
            np.zeros(seats, STOP),
            np.zeros((seats, seats)),
        ),
        np.zeros(ROWS),
        np.zeros((3, ROWS)),
        np.zeros((3, MOST_USERS)),
        holder,
        np.zeros(subchannels),
        np.zeros(max(subchannels, seats)),
        np.zeros(subchannels, np.int64),
    )
