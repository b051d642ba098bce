"""How NBLEA makes a child from its parents, for real, integer and categorical entries."""

import math

import numpy as np
from numpy.typing import NDArray

from bilevel.compiled import inner_kernel
from bilevel.variables import Floats, Integers

REAL, INTEGER, CATEGORICAL = range(3)
Stream = NDArray[np.uint64]
"""The one word of a SplitMix64 generator. Passing a NumPy Generator costs more than a step."""

_CROSSOVER_CHANCE = 0.9
_OUTWARD = 0.1
"""ω1: the step away from the parents' mean."""
_ACROSS = 2.0
"""The scale of ω2, a Cauchy step along the line between the other two parents."""
_INHERIT_CHANCE = 0.5
"""That crossover takes a category from one of the other two parents."""
_MUTATIONS = 2.5
"""In a child, on average, unless that takes more than the highest chance for each entry."""
_HIGHEST_MUTATION_CHANCE = 0.2
_SWAP, _MERGE, _REDRAW = range(3)
_DISTRIBUTION_INDEX = 20.0


@inner_kernel
def uniform(stream: Stream) -> float:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@inner_kernel
def below(stream: Stream, count: int) -> int:
    return int(uniform(stream) * count)


@inner_kernel
def draw(stream: Stream, kind: int, low: float, high: float) -> float:
    """One entry, uniform within its bounds."""
    if kind == REAL:
        return low + uniform(stream) * (high - low)
    return low + below(stream, int(high - low) + 1)


@inner_kernel
def cross(
    stream: Stream,
    kinds: Integers,
    entries: Integers,
    parents: tuple[Floats, Floats, Floats],
    child: Floats,
) -> None:
    """Parent-centric crossover around the first parent, in the plane of the three."""
    index, first, second = parents
    crossed = uniform(stream) < _CROSSOVER_CHANCE
    across = _ACROSS * math.tan(math.pi * (uniform(stream) - 0.5))
    for entry in entries:
        child[entry] = index[entry]
        if crossed and kinds[entry] != CATEGORICAL:
            mean = (index[entry] + first[entry] + second[entry]) / 3.0
            child[entry] += _OUTWARD * (index[entry] - mean)
            child[entry] += across * (second[entry] - first[entry]) / 2.0
        elif crossed and uniform(stream) < _INHERIT_CHANCE:
            child[entry] = first[entry] if uniform(stream) < 0.5 else second[entry]


@inner_kernel
def mutate(
    stream: Stream, kinds: Integers, entries: Integers, lower: Floats, upper: Floats, child: Floats
) -> None:
    """Change a few entries, then bring them all back into their domains."""
    chance = min(_MUTATIONS / len(entries), _HIGHEST_MUTATION_CHANCE)
    for entry in entries:
        low, high = lower[entry], upper[entry]
        if uniform(stream) < chance:
            if kinds[entry] == CATEGORICAL:
                _mutate_category(stream, kinds, entries, lower, upper, child, entry)
            else:
                step = _polynomial_step(stream) * (high - low)
                whole_step = math.copysign(max(abs(step), 1.0), step)
                child[entry] += step if kinds[entry] == REAL else whole_step
        if kinds[entry] == INTEGER:
            child[entry] = np.rint(child[entry])
        child[entry] = min(max(child[entry], low), high)


@inner_kernel
def _mutate_category(
    stream: Stream,
    kinds: Integers,
    entries: Integers,
    lower: Floats,
    upper: Floats,
    child: Floats,
    entry: int,
) -> None:
    """Redraw the entry, swap it with another of its domain, or redraw all that share its value.

    A swap keeps each category's count. A merge empties a category, which steps of one entry cannot
    do where a half-empty category is worse than a full one.
    """
    move, old = below(stream, 3), child[entry]
    new, partner, candidates = draw(stream, CATEGORICAL, lower[entry], upper[entry]), entry, 0
    for other in entries:
        same_domain = lower[other] == lower[entry] and upper[other] == upper[entry]
        if kinds[other] == CATEGORICAL and same_domain:
            if move == _MERGE and child[other] == old:
                child[other] = new
            elif move == _SWAP and child[other] != old:
                candidates += 1
                partner = other if below(stream, candidates) == 0 else partner
    if partner == entry:
        child[entry] = new
    else:
        child[entry], child[partner] = child[partner], old


@inner_kernel
def _polynomial_step(stream: Stream) -> float:
    """A share of a variable's range, from −1 to 1 and mostly near 0."""
    side = 2.0 * uniform(stream) - 1.0
    return math.copysign(1.0 - abs(side) ** (1.0 / (_DISTRIBUTION_INDEX + 1.0)), side)
