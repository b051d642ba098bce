"""The tuned configuration's view of a cell: users in a fixed order, and sub-channels by claims."""

import numpy as np

from bilevel.compiled import lean_kernel
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats, Integers
from rl.slicing.episodes.base import Singles, normalised_db

_FULL_ACTION = 0.8
"""An action this far from 0 claims all or nothing, which tanh alone would never reach."""


def claims_of(actions: Singles) -> Floats:
    """From 0 to 1."""
    return np.clip(0.5 + actions.astype(float) * (0.5 / _FULL_ACTION), 0.0, 1.0)


def users_by_demand(problem: SlicingProblem) -> Integers:
    """The users slice by slice, each slice's from the lowest desired rate to the highest."""
    return np.lexsort((problem.cell.desired_rate_mbps, problem.slice_of_user))


def user_features(problem: SlicingProblem) -> Floats:
    """Each user's mean gain, and its desired rate over the promised one, shape (users, 2)."""
    cell = problem.cell
    demand = np.log2(cell.desired_rate_mbps / cell.min_rate_mbps[problem.slice_of_user])
    return np.column_stack([normalised_db(cell.snr_per_w).mean(axis=1), demand]) * 4 - 1.5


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
