"""The episodes of the paper's followers, compiled. `PaperFollowers` says what they hold."""

import math

import numpy as np

from bilevel.compiled import inner_kernel, kernel, lean_kernel
from bilevel.slicing import Cell
from bilevel.variables import UNASSIGNED, Floats, Integers
from rl.slicing.episodes.base import Layers, Singles

POWER_STEP_W = 0.05

_SATURATED = 9.0
"""From here on, tanh is 1 in float32."""


@kernel
def begin(cell: Cell, gains: Floats, leader: Floats, places: int) -> tuple[Floats, Singles]:
    """The first follower rows, and the states with zeros for the assignment and the powers."""
    slices, subchannels = len(cell.price), gains.shape[1]
    first_gain = (places + 1) * subchannels
    first_rate = first_gain + places * subchannels
    follower = np.zeros((len(leader), 2 * subchannels))
    states = np.zeros((slices, len(leader), first_rate + places + 1), np.float32)
    for row in range(len(leader)):
        follower[row, :subchannels] = UNASSIGNED
        for owner in range(slices):
            first = cell.first_user[owner]
            users, count = cell.first_user[owner + 1] - first, 0
            state, budget_w = states[owner, row], leader[row, subchannels + owner]
            for subchannel in range(subchannels):
                if leader[row, subchannel] == owner:
                    follower[row, subchannel], count = count % users, count + 1
                    for place in range(users):
                        entry = first_gain + place * subchannels + subchannel
                        state[entry] = gains[first + place, subchannel]
            even_w = min(max(budget_w / max(count, 1), cell.min_power_w), cell.max_power_w)
            for subchannel in range(subchannels):
                if leader[row, subchannel] == owner:
                    follower[row, subchannels + subchannel] = even_w
            for place in range(users):
                desired_mbps = cell.desired_rate_mbps[first + place]
                state[first_rate + place] = desired_mbps / cell.min_rate_mbps[owner]
            state[-1] = budget_w / (subchannels * cell.max_power_w)
    return follower, states


@kernel
def play(
    leader: Floats,
    first_states: Singles,
    layers: Layers,
    users: Integers,
    limits_w: tuple[float, float],
    steps: int,
    follower: Floats,
) -> None:
    """`show` and `step` in turn, with these actors between them, until nothing changes."""
    (least_w, most_w), subchannels = limits_w, follower.shape[1] // 2
    (weight, bias), entries = layers[0], layers[-1][1].shape[2]
    places = entries // subchannels - 1
    for row in range(len(leader)):
        decision, response = leader[row : row + 1], follower[row : row + 1]
        settled = _affine(first_states[:, row : row + 1].copy(), weight, bias)
        for _ in range(steps):
            states = np.zeros((len(users), 1, entries), np.float32)
            show(decision, response, places, most_w, states)
            outputs = _affine(states, weight, settled)
            for index in range(1, len(layers)):
                _limit(outputs, 0.0, np.inf)
                outputs = _affine(outputs, layers[index][0], layers[index][1])
            # Scores need no tanh, which keeps their order until it saturates.
            _limit(outputs, -_SATURATED, _SATURATED)
            for subchannel in range(subchannels):
                owner = int(decision[0, subchannel])
                if owner != UNASSIGNED:
                    entry = places * subchannels + subchannel
                    outputs[owner, 0, entry] = math.tanh(outputs[owner, 0, entry])
            if not step(decision, outputs, users, least_w, most_w, response):
                break


@kernel
def _affine(inputs: Singles, weight: Singles, bias: Singles) -> Singles:
    """inputs @ weight + bias for one row, most of whose entries are 0. Later ones may be absent."""
    outputs = bias.copy()
    for actor in range(len(inputs)):
        for entry in range(inputs.shape[2]):
            factor = inputs[actor, 0, entry]
            if factor != 0:
                for output in range(outputs.shape[2]):
                    outputs[actor, 0, output] += factor * weight[actor, entry, output]
    return outputs


@inner_kernel
def _limit(values: Singles, least: float, most: float) -> None:
    low, high = np.float32(least), np.float32(most)
    for actor in range(len(values)):
        for entry in range(values.shape[2]):
            values[actor, 0, entry] = min(max(values[actor, 0, entry], low), high)


@lean_kernel
def show(leader: Floats, follower: Floats, places: int, most_w: float, states: Singles) -> None:
    """Write the assignment, one-hot, and then the powers at the start of the states."""
    subchannels = follower.shape[1] // 2
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            owner, user = int(leader[row, subchannel]), int(follower[row, subchannel])
            if owner != UNASSIGNED:
                power = follower[row, subchannels + subchannel] / most_w
                states[owner, row, user * subchannels + subchannel] = 1.0
                states[owner, row, places * subchannels + subchannel] = power


@lean_kernel
def step(
    leader: Floats,
    actions: Singles,
    users: Integers,
    least_w: float,
    most_w: float,
    follower: Floats,
) -> bool:
    """Gives whether anything changed."""
    subchannels, changed = follower.shape[1] // 2, False
    for row in range(len(leader)):
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if owner != UNASSIGNED:
                column = actions[owner, row, subchannel::subchannels]
                best = 0
                for user in range(users[owner]):
                    if column[user] > column[best]:
                        best = user
                before_w = follower[row, subchannels + subchannel]
                power_w = min(max(before_w + POWER_STEP_W * column[-1], least_w), most_w)
                changed |= best != follower[row, subchannel] or power_w != before_w
                follower[row, subchannel], follower[row, subchannels + subchannel] = best, power_w
    return changed
