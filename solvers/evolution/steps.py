"""NBLEA's steady-state loop as compiled steps, which both levels share.

The steps advance many populations at once: one for each party (the leader, or one follower) in
each case (for followers, one leader decision). The parties of a case own different entries, so
they share rows, and one batch evaluation of those rows serves them all.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel import Followers, Level
from bilevel.compiled import inner_kernel, kernel, lean_kernel
from bilevel.variables import Flags, Floats, Integers
from solvers.evolution.variation import CATEGORICAL, Stream, below, cross, draw, mutate

CHILDREN = 3
"""As many as parents: each parent is the centre of one child."""
DISCARDED = -1


class Populations(NamedTuple):
    members: Floats
    """Shape (cases, size, entries)."""
    children: Floats
    """Shape (cases, CHILDREN, entries)."""
    fitness: Floats
    """Each member's violation and cost, shape (cases, parties, size, 2). Less is better."""
    placed: Integers
    """The member that each child replaced, shape (cases, parties, CHILDREN)."""
    running: Flags
    """Shape (cases, parties). A population that has stopped is left as it is."""
    first_spread: Floats
    owned: Integers
    """Each case's entries in the order of their owners. `first_owned` says where each begins."""
    first_owned: Integers
    lower: Floats
    upper: Floats
    kinds: Integers
    stream: Stream


def populate(level: Level, split: Followers, size: int, rng: np.random.Generator) -> Populations:
    """Uniform populations. Evaluate their members, and pass the results to `begin`."""
    cases, parties, lower, upper = len(split.owner), level.parties, split.lower, split.upper
    first_owned = (split.owner[:, np.newaxis] < np.arange(parties + 1)[:, np.newaxis]).sum(axis=2)
    populations = Populations(
        members=np.repeat(lower[:, np.newaxis], size, axis=1),
        children=np.repeat(lower[:, np.newaxis], CHILDREN, axis=1),
        fitness=np.zeros((cases, parties, size, 2)),
        placed=np.zeros((cases, parties, CHILDREN), dtype=np.int64),
        running=first_owned[:, 1:] > first_owned[:, :-1],
        first_spread=np.zeros((cases, parties)),
        owned=np.argsort(split.owner, axis=1, kind="stable"),
        first_owned=first_owned,
        lower=lower,
        upper=upper,
        kinds=level.space.whole.astype(np.int64) + level.space.categorical,
        stream=rng.integers(2**64, size=1, dtype=np.uint64),
    )
    _scatter(populations)
    return populations


@inner_kernel
def _span(state: Populations, case: int, party: int) -> slice:
    return slice(state.first_owned[case, party], state.first_owned[case, party + 1])


@lean_kernel
def _scatter(state: Populations) -> None:
    for case in range(len(state.members)):
        for entry in state.owned[case, state.first_owned[case, 0] :]:
            low, high = state.lower[case, entry], state.upper[case, entry]
            for member in state.members[case]:
                member[entry] = draw(state.stream, state.kinds[entry], low, high)


@inner_kernel
def _fitness(value: float, violation: float, sign: float) -> tuple[float, float]:
    if math.isnan(value) or math.isnan(violation):
        return math.inf, math.inf
    return violation, -sign * value


@inner_kernel
def _rank(fitness: Floats, member: int) -> tuple[float, float]:
    return fitness[member, 0], fitness[member, 1]


@inner_kernel
def _scaled(state: Populations, case: int, entry: int, offset: float) -> float:
    """A difference as a share of the entry's range. Any two categories are 1 apart."""
    if offset == 0.0 or state.kinds[entry] == CATEGORICAL:
        return 1.0 * (offset != 0.0)
    return offset / (state.upper[case, entry] - state.lower[case, entry])


@inner_kernel
def _spread(state: Populations, case: int, party: int) -> float:
    """The variances of a population's entries, summed."""
    members, total = state.members[case], 0.0
    for entry in state.owned[case, _span(state, case, party)]:
        offsets, squares = 0.0, 0.0
        for member in range(len(members)):
            offset = _scaled(state, case, entry, members[member, entry] - members[0, entry])
            offsets += offset
            squares += offset * offset
        total += squares / len(members) - (offsets / len(members)) ** 2
    return total


@lean_kernel
def begin(state: Populations, values: Floats, violation: Floats, sign: float) -> None:
    """Take the first members' results, each of shape (cases · size, parties)."""
    cases, parties, size, _ = state.fitness.shape
    for case in range(cases):
        for party in range(parties):
            fitness = state.fitness[case, party]
            for member in range(size):
                row = case * size + member
                result = _fitness(values[row, party], violation[row, party], sign)
                fitness[member, 0], fitness[member, 1] = result
            state.first_spread[case, party] = _spread(state, case, party)


@inner_kernel
def _tournament(stream: Stream, fitness: Floats) -> int:
    one, other = below(stream, len(fitness)), below(stream, len(fitness))
    return one if _rank(fitness, one) <= _rank(fitness, other) else other


@lean_kernel
def ask(state: Populations) -> int:
    """Make the children of every running population, and say how many there are."""
    stream, made = state.stream, 0
    for case in range(state.running.shape[0]):
        members, lower, upper = state.members[case], state.lower[case], state.upper[case]
        for party in range(state.running.shape[1]):
            if state.running[case, party]:
                fitness = state.fitness[case, party]
                entries = state.owned[case, _span(state, case, party)]
                parents = (
                    members[_tournament(stream, fitness)],
                    members[_tournament(stream, fitness)],
                    members[_tournament(stream, fitness)],
                )
                for child in state.children[case]:
                    cross(stream, state.kinds, entries, parents, child)
                    mutate(stream, state.kinds, entries, lower, upper, child)
                    parents = parents[1], parents[2], parents[0]
                made += CHILDREN
    return made


@lean_kernel
def tell(state: Populations, values: Floats, violation: Floats, sign: float) -> None:
    """Take the children's results. The best two of them and two random members stay."""
    cases, parties, size, _ = state.fitness.shape
    for case in range(cases):
        for party in range(parties):
            if not state.running[case, party]:
                continue
            fitness, one = state.fitness[case, party], below(state.stream, size)
            other = (one + 1 + below(state.stream, size - 1)) % size
            for child in range(CHILDREN):
                row = case * CHILDREN + child
                result = _fitness(values[row, party], violation[row, party], sign)
                worse = one if _rank(fitness, one) > _rank(fitness, other) else other
                state.placed[case, party, child] = DISCARDED
                if result <= _rank(fitness, worse):  # Ties move, to cross plateaus.
                    state.placed[case, party, child] = worse
                    fitness[worse, 0], fitness[worse, 1] = result
                    for entry in state.owned[case, _span(state, case, party)]:
                        state.members[case, worse, entry] = state.children[case, child, entry]


@lean_kernel
def stop_converged(state: Populations, alpha: float) -> None:
    """Stop the populations whose spread has fallen to `alpha` times their first."""
    for case in range(state.running.shape[0]):
        for party in range(state.running.shape[1]):
            if state.running[case, party]:
                least = alpha * state.first_spread[case, party]
                state.running[case, party] = _spread(state, case, party) > least


@lean_kernel
def copy_best(state: Populations, rows: Floats) -> None:
    """Write each party's best member into its entries of `rows`, shape (cases, entries)."""
    for case in range(state.running.shape[0]):
        for party in range(state.running.shape[1]):
            fitness, best = state.fitness[case, party], 0
            for member in range(len(fitness)):
                if _rank(fitness, member) < _rank(fitness, best):
                    best = member
            for entry in state.owned[case, _span(state, case, party)]:
                rows[case, entry] = state.members[case, best, entry]


@kernel
def nearest_members(state: Populations) -> Integers:
    """For each child of the first case, the member nearest to it."""
    nearest = np.zeros(CHILDREN, dtype=np.int64)
    for child in range(CHILDREN):
        least = math.inf
        for member in range(state.members.shape[1]):
            distance = 0.0
            for entry in range(len(state.kinds)):
                offset = state.children[0, child, entry] - state.members[0, member, entry]
                distance += _scaled(state, 0, entry, offset) ** 2
            if distance < least:
                least, nearest[child] = distance, member
    return nearest
