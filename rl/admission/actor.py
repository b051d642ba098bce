"""`ppo`'s policy in compiled code."""

from typing import NamedTuple

import numpy as np

from bilevel.admission import simulator
from bilevel.admission.simulator import Simulation, advance, fits, request, waiting
from bilevel.compiled import lean_kernel
from rl.admission import features, layers
from rl.admission.features import Encoder, note, observe
from rl.admission.layers import Perceptron, Singles, apply_perceptron
from rl.models import Arrays, array


class Actor(NamedTuple):
    encoder: Encoder
    network: Perceptron
    observation: Singles


def build(weights: Arrays, classes: int, reads_durations: bool) -> Actor:
    size = features.size(classes)
    network = layers.perceptron(weights, "actor", size, 1)
    matrix = network.first.matrix
    matrix[-1] -= array(weights, "centre", size) @ matrix[:-1]
    encoder = features.encoder(weights, classes, reads_durations)
    return Actor(encoder, network, np.zeros(size, np.float32))


def play(actor: Actor, state: Simulation) -> None:
    """Take the likelier action on every request that fits."""
    if not simulator.decisions(state):
        features.forget(actor.encoder)
    _play(actor, state)


@lean_kernel
def logit(actor: Actor) -> float:
    """The log-odds of accepting, for `actor.observation`."""
    apply_perceptron(actor.network, actor.observation)
    return actor.network.last.output[0]


@lean_kernel
def _play(actor: Actor, state: Simulation) -> None:
    while waiting(state):
        note(actor.encoder, request(state))
        accept = fits(state)
        if accept:
            observe(actor.encoder, state, actor.observation)
            accept = logit(actor) > 0
        advance(state, accept)
