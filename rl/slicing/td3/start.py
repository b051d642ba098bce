"""Where the tuned leader starts: the one action that does best on a few training cells.

The leader's reward has a narrow peak for each number of users that a slice covers. Actors that
follow a slope from the middle often settle on a low, broad one.
"""

from collections.abc import Callable

import numpy as np

from bilevel.variables import Floats
from rl.slicing.episodes.base import Episodes
from rl.slicing.episodes.claims import FULL_ACTION

_FIRST_CANDIDATES, _KEPT, _TRIED_FOR_EACH = 1000, 20, 7
_DEVIATIONS = np.geomspace(0.25, 0.05, 8)


def best_constant_action(begin: Callable[[int, int], Episodes], rng: np.random.Generator) -> Floats:
    """By an evolution strategy, whose later generations are judged on more cells.

    `begin(index, rows)` gives new episodes on the training cell with that index.
    """
    actions = rng.uniform(-1, 1, (_FIRST_CANDIDATES, sum(begin(0, 1).action_sizes)))
    for cells, deviation in enumerate(_DEVIATIONS, start=2):
        actions = actions.clip(-FULL_ACTION, FULL_ACTION)
        totals = np.sum([_rewards(begin(i, len(actions)), actions) for i in range(cells)], axis=0)
        best = actions[np.argsort(-totals, kind="stable")[:_KEPT]]
        actions = np.vstack([best, *rng.normal(best, deviation, (_TRIED_FOR_EACH, *best.shape))])
    return best[0]


def _rewards(episodes: Episodes, actions: Floats) -> Floats:
    for _ in range(episodes.steps):
        episodes.act(actions[None].astype(np.float32))
    return episodes.rewards()[0]
