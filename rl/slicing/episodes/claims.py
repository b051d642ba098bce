"""The tuned configuration's view of a cell: users in a fixed order, and sub-channels by claims."""

import numpy as np

from bilevel.compiled import lean_kernel
from bilevel.slicing import SlicingProblem
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.variables import Floats, Integers
from rl.slicing.episodes.base import Singles, normalised_db

FULL_ACTION = 0.8
"""An action this far from 0 claims all or nothing, which tanh alone would never reach."""


def claims_of(actions: Singles) -> Floats:
    """From 0 to 1."""
    return np.clip(0.5 + actions.astype(float) * (0.5 / FULL_ACTION), 0.0, 1.0)


def ranked_users(problem: SlicingProblem) -> tuple[Integers, Floats]:
    """The users slice by slice, each slice's by falling appeal, and their mean gains and appeals.

    Appeal is a user's mean rate over its desired rate, which is what its follower goes by. The
    features are scaled to lie about 0, and have the shape (users, 2).
    """
    cell, owners = problem.cell, problem.slice_of_user
    rates_mbps = subchannel_rates_mbps(cell, cell.max_power_w).mean(axis=1)
    modesty = cell.min_rate_mbps[owners] / cell.desired_rate_mbps
    appeal = np.log2(rates_mbps / rates_mbps.mean() * modesty)
    order = np.lexsort((-appeal, owners))
    gains = normalised_db(cell.snr_per_w).mean(axis=1)
    return order, np.column_stack([4 * gains - 1.5, 5 * appeal + 2])[order]


@lean_kernel
def take_turns(strength: Floats, claims: Floats, taken: Floats, takers: Floats) -> None:
    """Give away each sub-channel whose entry in `takers` is NaN, writing its taker there.

    Turns go in proportion to the claims, by Sainte-Laguë's divisors, and in its turn a claimant
    takes its strongest sub-channel of those left. `taken` is room for a count for each claimant.
    """
    taken[:] = 0.0
    for _ in range(len(takers)):
        taker, best = 0, -1
        for other in range(len(claims)):
            if claims[other] * (taken[taker] + 0.5) > claims[taker] * (taken[other] + 0.5):
                taker = other
        for subchannel in range(len(takers)):
            free = np.isnan(takers[subchannel])
            if free and (best < 0 or strength[taker, subchannel] > strength[taker, best]):
                best = subchannel
        if best < 0:
            return
        takers[best] = taker
        taken[taker] += 1.0
