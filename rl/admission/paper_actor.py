"""`ppo-paper`'s policy in compiled code: playing a trace, and collecting experience from one.

A request is five numbers: its bandwidth, its time, and a one-hot of static, elastic or scale.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from bilevel.admission.simulator import (
    Simulation,
    advance,
    fits,
    free_bandwidth,
    list_in_service,
    request,
    reward,
    waiting,
)
from bilevel.admission.trace import Records
from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.variables import Flags, Floats
from rl.admission import layers
from rl.admission.layers import Linear, Perceptron, Singles, apply_linear, apply_perceptron, sample
from rl.models import Arrays, array

REQUEST_SIZE: Final = 5
CODE_SIZE: Final = 10
"""What the encoder makes of the requests in service."""
OWN_SIZE: Final = 1 + REQUEST_SIZE
"""The free bandwidth and the waiting request."""
ACCEPT, REFUSE = 0, 1

STEP: Final = np.dtype(
    [
        ("first", np.int64),  # Where its requests in service start in the list of all of them.
        ("serving", np.int64),
        ("accepted", np.bool_),
        ("logit", np.float32),
        ("reward", np.float64),
        ("illegal_worth", np.float64),  # Its worth if it was accepted and did not fit, or else 0.
    ],
    align=True,
)


class Actor(NamedTuple):
    from_input: Linear
    from_hidden: Linear
    """These two give the GRU's reset, update and new gates, in torch's order."""
    code: Linear
    head: Perceptron
    units: Floats
    """One over the unit of bandwidth, and one over the unit of time."""
    elastic: Flags
    reads_durations: bool
    entry: Singles
    hidden: Singles
    head_input: Singles


def build(weights: Arrays, elastic: Flags, reads_durations: bool) -> Actor:
    code = layers.linear(weights, "code.{}", None, CODE_SIZE)
    width = len(code.matrix) - 1
    return Actor(
        layers.linear(weights, "gru.{}_ih_l0", REQUEST_SIZE, 3 * width),
        layers.linear(weights, "gru.{}_hh_l0", width, 3 * width),
        code,
        layers.perceptron(weights, "head", CODE_SIZE + OWN_SIZE, 2),
        1 / array(weights, "units", 2).astype(float),
        elastic,
        reads_durations,
        *(np.zeros(size, np.float32) for size in (REQUEST_SIZE, width, CODE_SIZE + OWN_SIZE)),
    )


@inner_kernel
def _describe(
    actor: Actor, class_index: int, is_scale: bool, bandwidth: float, time: float, out: Singles
) -> None:
    out[0] = bandwidth * actor.units[0]
    out[1] = time * actor.units[1] if actor.reads_durations and not math.isnan(time) else 1.0
    out[2] = not is_scale and not actor.elastic[class_index]
    out[3] = not is_scale and actor.elastic[class_index]
    out[4] = is_scale


@inner_kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 2e-5. Unlike the library's, it becomes vector code."""
    single = np.float32
    x = min(max(x, single(-6)), single(6))
    s = x * x
    above = single(34459425) + s * (single(4729725) + s * (single(135135) + s * (single(990) + s)))
    below = single(945945) + s * (single(13860) + s * single(45))
    return x * above / (single(34459425) + s * (single(16216200) + s * below))


@inner_kernel
def _gru_step(actor: Actor, x: Singles) -> None:
    hidden, width, half = actor.hidden, len(actor.hidden), np.float32(0.5)
    apply_linear(actor.from_input, x)
    apply_linear(actor.from_hidden, hidden)
    gates, recalled = actor.from_input.output, actor.from_hidden.output
    for j in range(2 * width):
        gates[j] = half + half * _tanh(half * (gates[j] + recalled[j]))
    update, new, recalled_new = gates[width:], gates[2 * width :], recalled[2 * width :]
    for j in range(width):
        candidate = _tanh(new[j] + gates[j] * recalled_new[j])
        hidden[j] = candidate + update[j] * (hidden[j] - candidate)


@inner_kernel
def _logit(actor: Actor, state: Simulation, serving: int) -> float:
    """The log-odds of accepting, with `serving` requests listed in service."""
    for j in range(len(actor.hidden)):
        actor.hidden[j] = 0.0
    for position in range(serving):
        held = state.in_service[position]
        _describe(
            actor, held.class_index, held.is_scale, held.bandwidth, held.remaining, actor.entry
        )
        _gru_step(actor, actor.entry)
    apply_linear(actor.code, actor.hidden)
    x, asked = actor.head_input, request(state)
    for j in range(CODE_SIZE):
        x[j] = actor.code.output[j]
    x[CODE_SIZE] = free_bandwidth(state) * actor.units[0]
    own = x[CODE_SIZE + 1 :]
    _describe(actor, asked.class_index, asked.is_scale, asked.bandwidth, asked.duration, own)
    apply_perceptron(actor.head, x)
    return actor.head.last.output[ACCEPT] - actor.head.last.output[REFUSE]


@lean_kernel
def play(actor: Actor, state: Simulation) -> None:
    """Take the likelier action. For what does not fit, both come to a refusal."""
    while waiting(state):
        advance(state, fits(state) and _logit(actor, state, list_in_service(state)) > 0)


@lean_kernel
def collect(
    actor: Actor, state: Simulation, uniforms: Singles, steps: Records, own: Singles, lists: Singles
) -> tuple[int, int]:
    """Sample an action for every request, until the episode ends or the arrays are full.

    `own` gets each step's free bandwidth and request, and `lists` the requests in service of one
    step after another. Returns how many rows of the two are filled.
    """
    count = listed = 0
    while waiting(state) and count < len(steps):
        serving = list_in_service(state)
        if listed + serving > len(lists):
            break
        step = steps[count]
        step.first, step.serving, step.logit = listed, serving, _logit(actor, state, serving)
        for position in range(serving):
            held = state.in_service[position]
            row = lists[listed + position]
            _describe(actor, held.class_index, held.is_scale, held.bandwidth, held.remaining, row)
        for j in range(OWN_SIZE):
            own[count, j] = actor.head_input[CODE_SIZE + j]
        step.accepted = sample(step.logit, uniforms[count])
        step.illegal_worth = reward(state, True) if step.accepted and not fits(state) else 0.0
        step.reward = advance(state, step.accepted)
        count, listed = count + 1, listed + serving
    return count, listed
