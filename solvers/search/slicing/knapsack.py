"""Choosing one offer from each slice, within the cell's sub-channels and watts."""

from typing import NamedTuple

import numpy as np

from bilevel.compiled import kernel
from bilevel.variables import Floats, Integers


class Offers(NamedTuple):
    """What slices would earn for so many sub-channels and steps of power."""

    owner: Integers
    subchannels: Integers
    power_steps: Integers
    value: Floats


class Knapsack:
    """A slice may also take nothing, for a value of 0.

    `bonus[k]` is earned by a choice that takes k sub-channels in all.
    """

    def __init__(self, offers: Offers, slices: int, bonus: Floats, power_steps: int) -> None:
        if ((offers.subchannels >= len(bonus)) | (offers.power_steps > power_steps)).any():
            raise ValueError("an offer is larger than the knapsack")  # Kernels check no index.
        self.offers = offers
        self._fronts = [
            _front(*offers, owner, len(bonus), power_steps + 1) for owner in range(slices)
        ]
        self._bonus = np.repeat(bonus[:, np.newaxis], power_steps + 1, axis=1)
        self.rest = np.empty((slices, *self._bonus.shape))
        """By slice and what it takes: the most that the others and the bonus then add."""
        self._fill_rest(list(range(slices)), self._bonus)

    def _with(self, owners: list[int], table: Floats) -> Floats:
        for owner in owners:
            table = _add(table, *self.offers[1:], self._fronts[owner])
        return table

    def _fill_rest(self, owners: list[int], table: Floats) -> None:
        if len(owners) == 1:
            self.rest[owners[0]] = table
        else:
            left, right = owners[: len(owners) // 2], owners[len(owners) // 2 :]
            self._fill_rest(left, self._with(right, table))
            self._fill_rest(right, self._with(left, table))

    def front(self) -> Integers:
        """The offers that none of their slice beats with as many sub-channels and less power."""
        return np.concatenate(self._fronts)

    def potentials(self) -> Floats:
        """For each offer, the value of the best choice that includes it."""
        return self.offers.value + self.rest[self.offers[:3]]

    def choice_with(self, first: int) -> list[int]:
        """The offers of the best choice that includes this one."""
        owner, subchannels, steps, value = self.offers
        others = [each for each in range(len(self._fronts)) if each != owner[first]]
        tables = [self._bonus]
        for other in others[:0:-1]:
            tables.append(self._with([other], tables[-1]))
        chosen, taken, spent = [first], subchannels[first], steps[first]
        for other, table in zip(others, reversed(tables), strict=False):
            left, front = table[taken:, spent:], self._fronts[other]
            front = front[(subchannels[front] < len(left)) & (steps[front] < left.shape[1])]
            totals = value[front] + left[subchannels[front], steps[front]]
            if totals.max(initial=-np.inf) > left[0, 0]:
                chosen.append(best := front[totals.argmax()])
                taken, spent = taken + subchannels[best], spent + steps[best]
        return chosen


@kernel
def _front(
    owners: Integers,
    subchannels: Integers,
    steps: Integers,
    value: Floats,
    owner: int,
    rows: int,
    columns: int,
) -> Integers:
    best = np.full((rows, columns), -1)
    for offer in range(len(value)):
        if owners[offer] == owner:
            rival = best[subchannels[offer], steps[offer]]
            if rival < 0 or value[offer] > value[rival]:
                best[subchannels[offer], steps[offer]] = offer
    front, size = np.empty(min(len(value), best.size), np.int64), 0
    for row in best:
        highest = -np.inf
        for offer in row:
            if offer >= 0 and value[offer] > highest:
                front[size], size, highest = offer, size + 1, value[offer]
    return front[:size]


@kernel
def _add(
    table: Floats, subchannels: Integers, steps: Integers, value: Floats, front: Integers
) -> Floats:
    """`table` gives what is still to earn once so much is taken. Add one slice to it."""
    wider = table.copy()
    for offer in front:
        gain = value[offer]
        for taken in range(len(table) - subchannels[offer]):
            source, target = table[taken + subchannels[offer], steps[offer] :], wider[taken]
            for spent in range(len(source)):
                candidate = source[spent] + gain
                target[spent] = candidate if candidate > target[spent] else target[spent]
    return wider
