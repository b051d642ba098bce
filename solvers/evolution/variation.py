"""How NBLEA makes a child from its parents, for real, integer and categorical entries."""

import math

import numpy as np
from numpy.typing import NDArray

from bilevel.compiled import lean_kernel
from bilevel.variables import Floats, Integers

REAL, INTEGER, CATEGORICAL = range(3)
Stream = NDArray[np.uint64]
"""The one word of a SplitMix64 generator. Passing a NumPy Generator costs more than a step."""

_CROSSOVER_CHANCE = 0.9
_OUTWARD = 0.1
"""ω1: the step away from the parents' mean."""
_ACROSS = 1.0
"""The deviation of ω2: the step along the line between the other two parents."""
_INHERIT_CHANCE = 0.3
"""That crossover takes a category from one of the other two parents."""
_MUTATIONS = 1.0
"""In a child, on average."""
_HIGHEST_MUTATION_CHANCE = 0.1
_SWAP_CHANCE = 0.5
"""That a category mutates by changing places with another, which keeps each one's count."""
_DISTRIBUTION_INDEX = 20.0


@lean_kernel
def uniform(stream: Stream) -> float:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@lean_kernel
def below(stream: Stream, count: int) -> int:
    return int(uniform(stream) * count)


@lean_kernel
def _normal(stream: Stream) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))


@lean_kernel
def draw(stream: Stream, kind: int, low: float, high: float) -> float:
    """One entry, uniform within its bounds."""
    if kind == REAL:
        return low + uniform(stream) * (high - low)
    return low + below(stream, int(high - low) + 1)


@lean_kernel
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
    outward, across = _OUTWARD, _ACROSS * _normal(stream)
    for entry in entries:
        child[entry] = index[entry]
        if crossed and kinds[entry] != CATEGORICAL:
            mean = (index[entry] + first[entry] + second[entry]) / 3.0
            child[entry] += outward * (index[entry] - mean)
            child[entry] += across * (second[entry] - first[entry]) / 2.0
        elif crossed and uniform(stream) < _INHERIT_CHANCE:
            child[entry] = first[entry] if uniform(stream) < 0.5 else second[entry]


@lean_kernel
def mutate(
    stream: Stream, kinds: Integers, entries: Integers, lower: Floats, upper: Floats, child: Floats
) -> None:
    """Change about one entry, then bring them all back into their domains."""
    chance = min(_MUTATIONS / len(entries), _HIGHEST_MUTATION_CHANCE)
    for entry in entries:
        low, high = lower[entry], upper[entry]
        if uniform(stream) < chance:
            other = entries[below(stream, len(entries))]
            alike = kinds[other] == CATEGORICAL and lower[other] == low and upper[other] == high
            if kinds[entry] != CATEGORICAL:
                step = _polynomial_step(stream) * (high - low)
                whole_step = math.copysign(max(abs(step), 1.0), step)
                child[entry] += step if kinds[entry] == REAL else whole_step
            elif alike and uniform(stream) < _SWAP_CHANCE:
                child[entry], child[other] = child[other], child[entry]
            else:
                child[entry] = draw(stream, CATEGORICAL, low, high)
        if kinds[entry] == INTEGER:
            child[entry] = math.floor(child[entry] + 0.5)
        child[entry] = min(max(child[entry], low), high)


@lean_kernel
def _polynomial_step(stream: Stream) -> float:
    """A share of a variable's range, from −1 to 1 and mostly near 0."""
    side = 2.0 * uniform(stream) - 1.0
    return math.copysign(1.0 - abs(side) ** (1.0 / (_DISTRIBUTION_INDEX + 1.0)), side)
