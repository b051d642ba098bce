"""Trained actors in NumPy, so that solving needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bilevel import InputError
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl.models import Arrays
from rl.slicing.episodes.base import Episodes, Layers, Singles, actions_of
from rl.slicing.episodes.followers import FOLLOWERS
from rl.slicing.episodes.leader import LEADERS
from rl.slicing.td3.settings import Config


class Actors(NamedTuple):
    layers: Layers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        layers = zip(*(part.layers for part in parts), strict=True)
        pairs = (zip(*layer, strict=True) for layer in layers)
        return cls([(np.concatenate(weights), np.concatenate(biases)) for weights, biases in pairs])

    @classmethod
    def read(cls, arrays: Arrays, episodes: Episodes) -> Self:
        """The actors that gave these `arrays`, which must be one for each agent in `episodes`."""
        teams, _, inputs = episodes.observe().shape
        count = teams * len(episodes.action_sizes)
        hidden = [np.size(arrays.get(f"bias{i}", 0)) // count for i in range(len(arrays) // 2 - 1)]
        layers = []
        for index, outputs in enumerate([*hidden, sum(episodes.action_sizes)]):
            weight = _checked(arrays, f"weight{index}", (count, inputs, outputs))
            layers.append((weight, _checked(arrays, f"bias{index}", (count, 1, outputs))))
            inputs = outputs
        return cls(layers)

    def arrays(self) -> Arrays:
        arrays: Arrays = {}
        for index, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight{index}": weight, f"bias{index}": bias}
        return arrays

    def actions(self, states: Singles) -> Singles:
        return actions_of(self.layers, states)


def _checked(arrays: Arrays, name: str, shape: tuple[int, ...]) -> Singles:
    array = arrays.get(name)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"damaged: expected {name} as finite numbers of shape {shape}")
    return array.astype(np.float32)


@dataclass(frozen=True)
class Leader:
    """The leader's two actors. Each gives zeros for the other's entries of the action."""

    actors: Actors
    config: Config

    @classmethod
    def read(cls, arrays: Arrays, config: Config, problem: SlicingProblem) -> Self:
        return cls(Actors.read(arrays, LEADERS[config](problem)), config)

    def __call__(self, problem: SlicingProblem) -> Floats:
        """The leader's row at the end of an episode."""
        episodes = LEADERS[self.config](problem)
        for _ in range(episodes.steps):
            episodes.act(self.actors.actions(episodes.observe()).sum(axis=0, keepdims=True))
        return episodes.decisions()[0]


@dataclass(frozen=True)
class Followers:
    """An actor for each slice."""

    actors: Actors
    config: Config

    @classmethod
    def read(cls, arrays: Arrays, config: Config, problem: SlicingProblem) -> Self:
        episodes = FOLLOWERS[config](problem, LEADERS[config](problem).decisions())
        return cls(Actors.read(arrays, episodes), config)

    def __call__(self, problem: SlicingProblem, leader: Floats) -> Floats:
        """The followers' rows at the end of an episode under each of these leader rows."""
        episodes = FOLLOWERS[self.config](problem, leader)
        episodes.play(self.actors.layers)
        return episodes.decisions()
