"""The follower's bounds and rows as one list of inequalities, which both trees branch on."""

from typing import NamedTuple

import numpy as np

from bilevel.linear.matrices import Matrices, Ranges, joined
from bilevel.variables import Flags, Floats, Integers


class Conditions(NamedTuple):
    """`normals` · z ≤ `limits`, for each finite end of a range that involves the follower."""

    normals: Floats
    limits: Floats
    entry: Integers
    """Which range of a region it is an end of: the columns' come first, and then the rows'."""
    end: Integers
    """0 for a lower end, 1 for an upper one."""
    is_equality: Flags

    def require(self, region: Ranges, which: int, low: float, high: float) -> None:
        """Narrow `region`, in place, to low ≤ `normals[which]` · z ≤ high."""
        entry = self.entry[which]
        low, high = (low, high) if self.end[which] else (-high, -low)
        region.lower[entry] = max(region.lower[entry], low)
        region.upper[entry] = min(region.upper[entry], high)


def follower_conditions(matrices: Matrices) -> Conditions:
    ends = np.array(joined(matrices.bounds, matrices.follower.rows))
    normals = np.vstack([np.eye(len(matrices.whole)), matrices.follower.matrix])
    end, entry = np.nonzero(np.isfinite(ends) & normals[:, matrices.y].any(axis=1))
    outwards = 2.0 * end - 1
    return Conditions(
        normals=outwards[:, np.newaxis] * normals[entry],
        limits=outwards * ends[end, entry],
        entry=entry,
        end=end,
        is_equality=(ends[0] == ends[1])[entry],
    )
