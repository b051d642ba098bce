"""Picking one option for each slice, so that together they fit the cell.

An option is a number of steps of sub-channels and a number of steps of power. Either may be left
over.
"""

import numpy as np

from bilevel.compiled import kernel
from bilevel.variables import Floats, Integers


@kernel
def choose(values: Floats, noise: Floats) -> Integers:
    """For each row of `noise`, the steps of each slice: shape (2, rows, slices).

    `values` is by slice, count and power. `noise` is by row, slice and count, and is added to a
    slice's values when its turn comes. Without noise the choice is the best one.
    """
    slices, counts, powers = values.shape
    rest = _best_of_the_rest(values)
    steps = np.zeros((2, len(noise), slices), np.int64)
    for row in range(len(noise)):
        count_left, power_left = counts - 1, powers - 1
        for owner in range(slices):
            best = -np.inf
            for count in range(count_left + 1):
                own, others = values[owner, count], rest[owner, count_left - count]
                # Noise for the last slice would only waste sub-channels.
                luck = noise[row, owner, count] if owner < slices - 1 else 0.0
                for power in range(power_left + 1):
                    total = own[power] + others[power_left - power] + luck
                    if total > best:
                        best, steps[0, row, owner], steps[1, row, owner] = total, count, power
            count_left -= steps[0, row, owner]
            power_left -= steps[1, row, owner]
    return steps


@kernel
def _best_of_the_rest(values: Floats) -> Floats:
    """By slice, count and power: the most that the slices after it can earn with at most those."""
    slices, counts, powers = values.shape
    rest = np.full(values.shape, -np.inf)
    rest[slices - 1] = 0.0
    for owner in range(slices - 1, 0, -1):
        for count in range(counts):
            record = -np.inf
            for power in range(powers):
                value = values[owner, count, power]
                if value <= record:  # Less power earns as much.
                    continue
                record = value
                for others in range(counts - count):
                    known, best = rest[owner, others], rest[owner - 1, count + others, power:]
                    for left in range(len(best)):
                        total = value + known[left]
                        best[left] = total if total > best[left] else best[left]
    return rest
