"""Training data: how the exact follower answers decisions that the decoder could have made."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bilevel.compiled import kernel
from bilevel.slicing import Cell
from bilevel.slicing.formulas import cover_rate_mbps, user_totals
from bilevel.slicing.objectives import FollowerObjective
from bilevel.variables import Floats, Integers
from rl.slicing.policy.decoding import Decoder, Plans
from rl.slicing.policy.features import LEVELS, Singles, by_slice

_OWN_SPLITS, _RANDOM_SPLITS = 4, 4
_BUDGETS = 6
"""For each cell, so many splits of the sub-channels are each tried with so many budgets."""
_WHIM_SPREAD = 0.6
"""Half of the decisions try favours that differ from the network's by about this."""
_FAVOUR_STEP, _FAVOUR_KEPT = 2.0, 0.9
"""A favour moves towards a whim that covered more users than forecast, and else fades."""
_FOLLOWER_WORK_A_SLICE = 2e5
"""Far less than solvers get. The rare slice that needs more gives its best answer so far."""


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
    better_favour: Singles
    surprise: Singles
    """How many more users the slice covered than forecast, from -1 to 1."""


def draw(decoder: Decoder, follower: FollowerObjective, rng: np.random.Generator) -> Lessons:
    cell, members, forecast = decoder.cell, decoder.members, decoder.forecast
    plans = _plans_to_try(decoder, rng)
    favours = decoder.at(plans, forecast.favour)
    whims = rng.normal(0, _WHIM_SPREAD, favours.shape) * (rng.random((len(favours), 1)) < 0.5)
    leader = decoder.rows(plans, whims)
    leader[:, -len(members) :] = plans.budget_w  # Slices answer alone, so the total may be passed.
    response = follower.respond(cell, leader, _FOLLOWER_WORK_A_SLICE * len(members)).rows
    covered, held, rate_mbps = _outcome(cell, leader, response)

    def slice_total(values: Singles) -> Singles:
        return np.add.reduceat(values, cell.first_user[:-1], axis=1).repeat(members, axis=1)

    surprise = slice_total(covered - expit(decoder.at(plans, forecast.cover_logit))).clip(-1, 1)
    columns: tuple[NDArray[Any], ...] = (
        plans.level.repeat(members, axis=1),
        decoder.at(plans, decoder.inputs.sole_rate_mbps),
        covered,
        held / np.maximum(slice_total(held), 1),
        rate_mbps,
        (_FAVOUR_KEPT * favours + _FAVOUR_STEP * whims * surprise).astype(np.float32),
        surprise,
    )
    splits = plans.count_step[::_BUDGETS]
    step = splits.repeat(members, axis=1)

    def by_user(column: NDArray[Any]) -> NDArray[Any]:
        return column.reshape(len(splits), _BUDGETS, -1).swapaxes(1, 2)[step > 0]

    return Lessons(
        np.tile(members, (len(splits), 1))[splits > 0],
        decoder.inputs.features[np.arange(step.shape[1]), step][step > 0],
        *map(by_user, columns),
    )


def _plans_to_try(decoder: Decoder, rng: np.random.Generator) -> Plans:
    """The decoder's own splits and random ones, mostly at budgets where the network is in doubt."""
    cell, slices = decoder.cell, len(decoder.members)
    own = decoder.sample_plans(_OWN_SPLITS, rng)
    shares = rng.dirichlet(np.full(slices, 1.5), _RANDOM_SPLITS)
    splits = np.vstack([own.count_step, rng.multinomial(len(decoder.counts) - 1, shares)])

    cover = expit(decoder.forecast.cover_logit)
    expected = by_slice(np.add, cover, cell.first_user)[np.arange(slices), splits]
    budgets_w = decoder.counts[splits, None] * (cell.min_power_w + cell.max_power_w * LEVELS)
    doubt = np.abs(expected - expected.round())
    weight = (0.03 + doubt) * np.where(budgets_w <= cell.total_power_w, 1.0, 0.1)
    level = np.argsort(rng.exponential(size=weight.shape) / weight)[..., :_BUDGETS]
    level[:_OWN_SPLITS, :, 0] = own.level
    budget_w = np.take_along_axis(budgets_w, level, 2)
    return Plans(
        splits.repeat(_BUDGETS, axis=0),
        level.swapaxes(1, 2).reshape(-1, slices),
        budget_w.swapaxes(1, 2).reshape(-1, slices),
    )


@kernel
def _outcome(cell: Cell, leader: Floats, response: Floats) -> Singles:
    """By decision and user: whether it is covered, its number of sub-channels, and its rate."""
    users, subchannels = cell.snr_per_w.shape
    outcome = np.zeros((3, len(leader), users), np.float32)
    rate, power = np.empty(users), np.empty(users)
    for row in range(len(leader)):
        user_totals(cell, leader[row], response[row], rate, power)
        for owner in range(len(cell.price)):
            for user in range(cell.first_user[owner], cell.first_user[owner + 1]):
                outcome[0, row, user] = rate[user] >= cover_rate_mbps(cell.min_rate_mbps[owner])
                outcome[2, row, user] = rate[user]
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if owner >= 0:
                outcome[1, row, cell.first_user[owner] + int(response[row, subchannel])] += 1.0
    return outcome
