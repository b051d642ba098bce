"""The network, which forecasts how each slice would answer each count and budget.

Every user passes through the same layers, and hears of the others in its slice only through their
mean and maximum. So it takes any number of users and slices, in any order.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bilevel.slicing import Cell
from rl.models import Arrays
from rl.slicing.policy import features
from rl.slicing.policy.features import LEVELS, Inputs, Singles, by_slice, per_slice

BLOCKS = 3
_COVER_SCALE = 4.0
"""Cliffs need large logits, which this lets the network reach sooner."""
RATE_SCALE = 0.05
"""The third output corrects a rate by this share a unit."""


class Forecast(NamedTuple):
    """Each has the shape (users, counts, levels)."""

    cover_logit: Singles
    share: Singles
    """The user's share of its slice's sub-channels."""
    rate_mbps: Singles
    favour: Singles
    """How much more than its price says the user should get its strongest sub-channels."""


def shapes(width: int) -> dict[str, tuple[int, int]]:
    inner = [
        f"{part}{block}" for block in range(BLOCKS) for part in ("own", "mean", "most", "back")
    ]
    outer = {"in": (features.SIZE, width), "out": (width, 4 * len(LEVELS))}
    return dict.fromkeys(inner, (width, width)) | outer


def forward(
    weights: Mapping[str, Any],
    rows: Any,
    pool: Callable[[Any], tuple[Any, Any]],
    spread: Callable[[Any], Any],
) -> list[Any]:
    """Cover logits, share logits, rate corrections and favours, for NumPy arrays or torch tensors.

    `pool` gives each slice's mean and maximum over its users' rows, and `spread` hands each slice's
    row back to its users.
    """
    state = (rows @ weights["in"]).clip(min=0)
    for block in range(BLOCKS):
        mean, most = pool(state)
        heard = spread(mean @ weights[f"mean{block}"] + most @ weights[f"most{block}"])
        hidden = (state @ weights[f"own{block}"] + heard).clip(min=0)
        state = state + hidden @ weights[f"back{block}"]
    out, levels = state @ weights["out"], len(LEVELS)
    heads = [out[..., start : start + levels] for start in range(0, 4 * levels, levels)]
    return [_COVER_SCALE * heads[0], *heads[1:]]


def forecast(weights: Arrays, cell: Cell, inputs: Inputs) -> Forecast:
    first_user, members = cell.first_user, np.diff(cell.first_user)
    sizes = members.astype(np.float32)[:, None, None]

    def pool(state: Singles) -> tuple[Singles, Singles]:
        return by_slice(np.add, state, first_user) / sizes, by_slice(np.maximum, state, first_user)

    cover_logit, share_logit, correction, favour = forward(
        weights, inputs.features, pool, lambda rows: rows.repeat(members, axis=0)
    )
    share = np.exp(share_logit.clip(-40, 40))
    share /= per_slice(np.add, share, first_user)
    rate_mbps = share * inputs.sole_rate_mbps * (1 + RATE_SCALE * correction).clip(0, 2)
    return Forecast(cover_logit, share, rate_mbps, favour)
