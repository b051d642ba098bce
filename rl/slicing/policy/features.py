"""What the network reads about each user, for each number of sub-channels that its slice may get.

All are ratios or counts that follow from the user's own link, so no order and no unit enters.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bilevel.slicing import Cell
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import Floats, Integers

Singles = NDArray[np.float32]

LEVELS = np.concatenate(
    [0.12 * np.linspace(0, 1, 9)[:-1] ** 2, np.linspace(0.12, 1.4, 48), np.geomspace(1.45, 3, 8)]
)
"""The budgets that the network answers for: watts a sub-channel above pmin, in units of pmax."""
SIZE = 30

_LIMIT = 8.0
"""Features are clipped to this, so that no problem can make the network overflow."""


class Inputs(NamedTuple):
    features: Singles
    """Shape (users, counts, SIZE)."""
    sole_rate_mbps: Singles
    """About what a user would get with the slice to itself, shape (users, counts, levels)."""


def by_slice(reduction: np.ufunc, values: NDArray[Any], first_user: Integers) -> NDArray[Any]:
    """The reduction of each slice's users. `reduceat` is several times slower on wide rows."""
    return np.array([reduction.reduce(values[a:b]) for a, b in pairwise(first_user.tolist())])


def per_slice(reduction: np.ufunc, values: NDArray[Any], first_user: Integers) -> NDArray[Any]:
    """For each user, the reduction of `values` over the users of its slice."""
    return by_slice(reduction, values, first_user).repeat(np.diff(first_user), axis=0)


def read(cell: Cell, counts: Integers) -> Inputs:
    """A count of 0 is read as 1."""
    count = np.tile(np.maximum(counts, 1), (len(cell.snr_per_w), 1))
    ranked = cell._replace(snr_per_w=-np.sort(-cell.snr_per_w, axis=1))
    columns = _columns(ranked, count)
    features = np.empty((*count.shape, SIZE), np.float32)
    for index, column in zip(range(SIZE), columns, strict=True):
        features[..., index] = column

    gain = np.exp(_of_best(np.log(ranked.snr_per_w).cumsum(axis=1), count) / count)
    power_w = np.minimum(cell.min_power_w + cell.max_power_w * LEVELS, cell.max_power_w)
    links = cell._replace(snr_per_w=np.outer(gain, power_w))
    rate_mbps = subchannel_rates_mbps(links, 1.0).reshape(*count.shape, -1) * count[..., None]
    return Inputs(features.clip(-_LIMIT, _LIMIT), rate_mbps.astype(np.float32))


def _of_best(running_totals: Floats, count: Integers) -> Floats:
    return running_totals[np.arange(len(count))[:, None], count - 1]


def _columns(ranked: Cell, count: Integers) -> list[Floats | float]:
    """The factors bring the differences that matter in the paper's cell to about 1."""
    first_user, members = ranked.first_user, np.diff(ranked.first_user)
    subchannels = ranked.snr_per_w.shape[1]
    users = members.repeat(members)[:, None]
    promised = ranked.min_rate_mbps.repeat(members)[:, None]
    desired = ranked.desired_rate_mbps[:, None]
    high = subchannel_rates_mbps(ranked, ranked.max_power_w).cumsum(axis=1)
    low = subchannel_rates_mbps(ranked, ranked.min_power_w).cumsum(axis=1)
    mean = high[:, -1:] / subchannels
    need = np.minimum((high < promised).sum(axis=1, keepdims=True) + 1, subchannels)
    need_at_floor = np.minimum((low < promised).sum(axis=1, keepdims=True) + 1, subchannels)
    # Where all sub-channels are too few, the need goes on as if there were more.
    full_need = np.where(high[:, -1:] < promised, np.ceil(promised / mean), need)
    all_need = per_slice(np.add, full_need, first_user)

    def behind_the_best(values: Floats) -> Floats:
        return values - per_slice(np.maximum, values, first_user)

    def margin(rate: Floats) -> Floats:
        return 2 * np.tanh(10 * np.log(rate / promised))

    alone = np.log(_of_best(high, count) / desired)
    covered = np.log(_of_best(high, need) / desired)
    price = ranked.price / (ranked.price.max() or 1.0)
    return [
        1.0,  # In place of biases.
        alone,
        np.log(count * mean / desired),
        np.log(_of_best(low, count) / desired),
        2 * np.tanh(3 * alone),
        5 * behind_the_best(alone),
        2 * np.tanh(20 * behind_the_best(alone)) + 1,
        4 * covered,
        4 * np.log(_of_best(low, need_at_floor) / desired),
        4 * np.log(_of_best(high, np.minimum(need + 1, subchannels)) / desired) - 1,
        5 * behind_the_best(covered),
        3 * np.log(desired / promised) - 1,
        2 * np.log(promised / mean) - 1,
        margin(_of_best(high, need)),
        margin(_of_best(low, need)),
        margin(need * mean),
        margin(_of_best(high, np.maximum(need - 1, 1))),
        np.log(full_need),
        need_at_floor - need,
        (count - full_need).clip(-1, 3) - 1,
        (count - all_need).clip(-3, 3) / 1.5,
        np.log(count / all_need),
        np.where(count < all_need, (count % need) / need * 2, 0),
        np.log(count) - 1.5,
        3 * count / subchannels - 1,
        2 * np.log(users / 3),
        5 * np.log(high[:, -1:] / low[:, -1:]) - 1,
        10 * np.log(high[:, :1] / mean) - 1,
        np.log(ranked.max_power_w / ranked.min_power_w) - 2,
        2 * price.repeat(members)[:, None] - 1,
    ]
