"""What the leader's episodes and the followers' have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bilevel.levels import Level
from bilevel.problem import sign
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats

Singles = NDArray[np.float32]
Layers = Sequence[tuple[Singles, Singles]]
"""Weights of shape (actors, inputs, outputs) and biases of shape (actors, 1, outputs)."""

PENALTY_PER_W = 5.0
"""What a watt of violation costs in reward: more than it could earn at either level."""

_USUAL_SNR_DB, _SNR_SPREAD_DB = 60.0, 20.0


class Episodes(ABC):
    """Episodes that run in step, one for each row. Arrays have the shape (teams, rows, entries).

    A team is the agents that share a state and a reward: the leader's two, or one slice's follower.
    """

    problem: SlicingProblem
    steps: ClassVar[int]
    action_sizes: tuple[int, ...]
    """For each agent of a team. The team's action is theirs end to end, each entry in [-1, 1]."""

    @abstractmethod
    def observe(self) -> Singles: ...

    @abstractmethod
    def act(self, actions: Singles) -> None: ...

    @abstractmethod
    def decisions(self) -> Floats:
        """The allocation so far as rows of its level, repaired to be feasible."""

    @abstractmethod
    def rewards(self) -> Floats:
        """The objective at `decisions` less the penalty for the repair, shape (teams, rows)."""


def actions_of(actors: Layers, states: Singles) -> Singles:
    """Each actor's action, shape (actors, rows, entries)."""
    for weight, bias in actors[:-1]:
        states = np.maximum(states @ weight + bias, 0.0)
    weight, bias = actors[-1]
    return np.tanh(states @ weight + bias)


def penalised(level: Level, values: Floats, violation_w: Floats) -> Floats:
    """Rewards of shape (teams, rows), from objectives and violations of shape (rows, teams)."""
    return (sign(level.sense) * values - PENALTY_PER_W * violation_w).T


def normalised_db(snr_per_w: Floats) -> Floats:
    return (10 * np.log10(snr_per_w) - _USUAL_SNR_DB) / _SNR_SPREAD_DB
