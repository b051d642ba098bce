"""The states of the admission MDP: how many slices sit in each slot, a level of a class."""

from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from bilevel.admission import Scenario
from bilevel.admission.simulator import FIT_TOLERANCE
from bilevel.variables import Floats, Integers

EMPTY: Final = 0
NO_ROOM: Final = -1


class States(NamedTuple):
    levels: Floats
    """The bandwidth of each slot."""
    first_slot: Integers
    """For each class, the slot of its lowest level; then the number of slots."""
    counts: Integers
    """By state and slot."""
    added: Integers
    """By state and slot: the state with one more slice there, or NO_ROOM."""

    @property
    def class_slots(self) -> list[slice]:
        return [slice(first, end) for first, end in pairwise(self.first_slot)]


def exceed(scenario: Scenario, limit: int) -> bool:
    """Whether there are more than `limit` states. It stops counting there."""
    return _branches(scenario, limit) is None


def enumerate_states(scenario: Scenario, limit: int) -> States:
    """All states, in lexicographic order. There must be no more than `limit`."""
    branches = _branches(scenario, limit)
    assert branches is not None
    first_child = [np.cumsum(branch) - branch for branch in branches]
    node = np.arange(branches[-1].sum())
    counts = np.empty((len(node), len(branches)), np.int64)
    for slot in reversed(range(len(branches))):
        parent = np.repeat(np.arange(len(branches[slot])), branches[slot])[node]
        counts[:, slot], node = node - first_child[slot][parent], parent

    larger, left_slot = np.nonzero(counts)
    smaller = np.full(len(larger), EMPTY)
    for slot, first in enumerate(first_child):
        smaller = first[smaller] + counts[larger, slot] - (left_slot == slot)
    added = np.full(counts.shape, NO_ROOM)
    added[smaller, left_slot] = larger
    first_slot = np.cumsum([0, *(len(c.levels) for c in scenario.classes)])
    return States(_levels(scenario), first_slot, counts, added)


def _levels(scenario: Scenario) -> Floats:
    return np.concatenate([slice_class.levels for slice_class in scenario.classes])


def _branches(scenario: Scenario, limit: int) -> list[Integers] | None:
    """A tree with a layer for each slot and the states as leaves: each node's number of children.

    None as soon as a layer would hold more than `limit` nodes.
    """
    free, branches = np.array([scenario.capacity * (1 + FIT_TOLERANCE)]), []
    for level in _levels(scenario):
        choices = np.maximum(free, 0) // level + 1
        if choices.sum() > limit:
            return None
        branches.append(branch := choices.astype(np.int64))
        count = np.arange(branch.sum()) - np.repeat(np.cumsum(branch) - branch, branch)
        free = np.repeat(free, branch) - count * level
    return branches
