"""Training data: how the exact follower answers decisions that the decoder could have made."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bilevel.compiled import kernel
from bilevel.slicing import Cell, follower
from bilevel.slicing.formulas import cover_rate_mbps, user_totals
from bilevel.variables import Floats, Integers
from rl.admission.layers import Singles
from rl.models import Arrays
from rl.slicing.policy import features, matching, network
from rl.slicing.policy.features import LEVELS

_SPLITS = 4
_BUDGETS = 8
"""For each cell, so many splits of the sub-channels are each tried with so many budgets."""
_WHIM, _KEPT, _STEP = 0.6, 0.9, 2.0
_FOLLOWER_WORK = 2e5
"""A hundredth of what solvers get. The rare slice that needs more gives its best answer so far."""


class Lessons(NamedTuple):
    """A lesson is one slice with one count. All but `members` have a row for each of its users."""

    members: Integers
    features: Singles
    level: Integers
    """The budgets that were tried. The arrays below have a column for each."""
    sole_rate_mbps: Singles
    covered: Singles
    share: Singles
    rate_mbps: Singles
    favour: Singles
    surprise: Singles


def draw(weights: Arrays, cell: Cell, rng: np.random.Generator) -> Lessons:
    members, subchannels = np.diff(cell.first_user), cell.snr_per_w.shape[1]
    splits = rng.multinomial(subchannels, rng.dirichlet(np.full(len(members), 1.5), _SPLITS))
    inputs = features.read(cell, splits.T)
    forecast = network.forecast(weights, cell, inputs)
    budgets_w = splits.T[..., None] * (cell.min_power_w + cell.max_power_w * LEVELS)
    level = _levels_to_try(cell, forecast, budgets_w, rng)
    user_level = level.repeat(members, axis=0)

    def by_decision(values: Floats, chosen: Integers) -> Floats:
        return np.take_along_axis(values, chosen, 2).reshape(len(values), -1).T.astype(float, "C")

    counts, shares = splits.repeat(_BUDGETS, axis=0), by_decision(forecast.share, user_level)
    favours = by_decision(forecast.favour, user_level)
    whims = rng.normal(0, _WHIM, favours.shape) * (rng.random((len(favours), 1)) < 0.5)
    owners = matching.match(cell, counts, shares, favours + whims)
    leader = np.hstack([owners, by_decision(budgets_w, level)])
    outcome = _outcome(cell, leader, follower.respond(cell, leader, _FOLLOWER_WORK)[0])
    covered, held, rate_mbps = outcome.reshape(3, *user_level.shape)

    user_count = splits.repeat(members, axis=1)
    share = held / np.maximum(user_count.T[..., None], 1)
    sole_rate_mbps = np.take_along_axis(inputs.sole_rate_mbps, user_level, 2)
    expected = expit(np.take_along_axis(forecast.cover_logit, user_level, 2))
    surprise = features.per_slice(np.add, covered - expected, cell.first_user).clip(-1, 1)
    favour = _KEPT * favours.T + _STEP * whims.T * surprise.reshape(len(surprise), -1)
    favour = favour.reshape(share.shape).astype("f4")
    share = share.astype("f4")
    columns = (
        inputs.features,
        user_level,
        sole_rate_mbps,
        covered,
        share,
        rate_mbps,
        favour,
        surprise,
    )
    return Lessons(
        np.tile(members, (_SPLITS, 1))[splits > 0],
        *(column.swapaxes(0, 1)[user_count > 0] for column in columns),
    )


def _levels_to_try(
    cell: Cell, forecast: network.Forecast, budgets_w: Floats, rng: np.random.Generator
) -> Integers:
    """By slice and split: mostly budgets within reach, and where the network is in doubt."""
    expected = np.add.reduceat(expit(forecast.cover_logit), cell.first_user[:-1])
    doubt = np.abs(expected - expected.round())
    weight = (0.03 + doubt) * np.where(budgets_w <= cell.total_power_w, 1.0, 0.1)
    return np.argsort(rng.exponential(size=weight.shape) / weight)[..., :_BUDGETS]


@kernel
def _outcome(cell: Cell, leader: Floats, response: Floats) -> Singles:
    """By user and decision: whether it is covered, its number of sub-channels, and its rate."""
    users, subchannels = cell.snr_per_w.shape
    outcome = np.zeros((3, users, len(leader)), np.float32)
    rate, power = np.empty(users), np.empty(users)
    for row in range(len(leader)):
        user_totals(cell, leader[row], response[row], rate, power)
        for owner in range(len(cell.price)):
            for user in range(cell.first_user[owner], cell.first_user[owner + 1]):
                outcome[0, user, row] = rate[user] >= cover_rate_mbps(cell.min_rate_mbps[owner])
                outcome[2, user, row] = rate[user]
        for subchannel in range(subchannels):
            first = cell.first_user[int(leader[row, subchannel])]
            outcome[1, first + int(response[row, subchannel]), row] += 1.0
    return outcome
