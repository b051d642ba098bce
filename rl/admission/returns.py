"""Discounted sums along a trajectory."""

import numpy as np

from bilevel.compiled import kernel
from bilevel.variables import Floats


@kernel
def discounted_sums(terms: Floats, discounts: Floats) -> Floats:
    """sums[i] = terms[i] + discounts[i] · sums[i + 1]. A discount of 0 ends an episode."""
    sums, total = np.empty_like(terms), 0.0
    for index in range(len(terms) - 1, -1, -1):
        total = terms[index] + discounts[index] * total
        sums[index] = total
    return sums
