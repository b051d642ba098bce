"""What `ppo` and the Gymnasium environment observe: a vector that ignores the slices' order.

The time ahead is cut into windows that grow geometrically. A request in service adds its bandwidth
to each window, by the share of the window for which it will stay. The vector holds, in order:

- that profile for all requests together, and then for each class's deployments;
- each class's recent arrival rate over its usual one, less 1;
- the waiting request: its share of each window, its class (one-hot), for each class whether it
  leaves room for a deployment, whether it is a scale request, and its bandwidth;
- the free bandwidth.

The first two parts describe the link alone, and are the critic's input.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.admission.simulator import (
    FIT_TOLERANCE,
    Request,
    Simulation,
    free_bandwidth,
    list_in_service,
    request,
)
from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.variables import Floats
from rl.admission.layers import Singles
from rl.admission.traffic import Traffic
from rl.models import Arrays, array

WINDOWS = 8
_ARRIVALS_REMEMBERED = 8.0
_MOST_RELATIVE_RATE = 3.0


class Encoder(NamedTuple):
    windows: Singles
    """Each window's start, and then one over each one's length."""
    usual_duration: Floats
    """By class and is_scale. It stands in for durations that are hidden."""
    usual_rate: Floats
    room_needed: Floats
    """For a deployment of each class."""
    per_bandwidth: float
    reads_durations: bool
    recent: Floats
    """The one part that changes: each class's relative rate, and then the last arrival's time."""


def design(traffic: Traffic) -> Arrays:
    """An encoder's constants, in the units of this traffic."""
    habits = traffic.habits
    lowest_levels = np.array([slice_class.levels[0] for slice_class in traffic.scenario.classes])
    ends = np.geomspace(habits.duration[:, 0].min() / 4, habits.longest_duration, WINDOWS)
    return {
        "window_edges": np.concatenate([[0.0], ends]),
        "usual_duration": habits.duration,
        "usual_rate": habits.arrival_rate,
        "room_needed": lowest_levels - FIT_TOLERANCE * traffic.scenario.capacity,
        # About the spread of the bandwidth in use, whether the link holds 3 slices or 300.
        "bandwidth_unit": np.array(math.sqrt(traffic.scenario.capacity * habits.bandwidth)),
    }


def encoder(constants: Arrays, classes: int, reads_durations: bool) -> Encoder:
    edges = array(constants, "window_edges", WINDOWS + 1)
    return Encoder(
        np.array([edges[:-1], 1 / np.diff(edges)], np.float32),
        array(constants, "usual_duration", classes, 2).astype(float),
        array(constants, "usual_rate", classes).astype(float),
        array(constants, "room_needed", classes).astype(float),
        1 / float(array(constants, "bandwidth_unit")),
        reads_durations,
        np.zeros(classes + 1),
    )


def link_size(classes: int) -> int:
    return (classes + 1) * WINDOWS + classes


def size(classes: int) -> int:
    return link_size(classes) + WINDOWS + 2 * classes + 3


def forget(encoder: Encoder) -> None:
    """Start a trace, taking its traffic to be as usual."""
    encoder.recent[:-1], encoder.recent[-1] = 1.0, math.inf


@lean_kernel
def note(encoder: Encoder, asked: Request) -> None:
    """Count a request towards the recent rates. Call it once for each, before `observe`."""
    if not asked.is_scale:
        gap = max(asked.time - encoder.recent[-1], 0.0)
        encoder.recent[-1] = asked.time
        for index in range(len(encoder.usual_rate)):
            encoder.recent[index] *= math.exp(
                -gap * encoder.usual_rate[index] / _ARRIVALS_REMEMBERED
            )
        raised = encoder.recent[asked.class_index] + 1 / _ARRIVALS_REMEMBERED
        encoder.recent[asked.class_index] = min(raised, _MOST_RELATIVE_RATE)


@inner_kernel
def _stay(encoder: Encoder, class_index: int, is_scale: bool, remaining: float) -> float:
    if encoder.reads_durations and not math.isnan(remaining):
        return remaining
    return encoder.usual_duration[class_index, int(is_scale)]


@inner_kernel
def _add_profile(encoder: Encoder, height: float, stay: float, out: Singles, first: int) -> None:
    part = out[first : first + WINDOWS]
    for window in range(WINDOWS):
        share = (np.float32(stay) - encoder.windows[0, window]) * encoder.windows[1, window]
        part[window] += np.float32(height) * min(max(share, np.float32(0)), np.float32(1))


@inner_kernel
def add_to_link(
    encoder: Encoder, index: int, is_scale: bool, bandwidth: float, remaining: float, out: Singles
) -> None:
    """Put one more request in service in the profiles at the start of `out`."""
    height, stay = bandwidth * encoder.per_bandwidth, _stay(encoder, index, is_scale, remaining)
    _add_profile(encoder, height, stay, out, 0)
    if not is_scale:
        _add_profile(encoder, height, stay, out, (index + 1) * WINDOWS)


@lean_kernel
def observe(encoder: Encoder, state: Simulation, out: Singles) -> int:
    """Fill `out` for the waiting request. Returns the number of requests in service."""
    for position in range(len(out)):
        out[position] = 0.0
    serving = list_in_service(state)
    for position in range(serving):
        held = state.in_service[position]
        add_to_link(encoder, held.class_index, held.is_scale, held.bandwidth, held.remaining, out)
    classes, asked = len(encoder.usual_rate), request(state)
    first = (classes + 1) * WINDOWS
    for index in range(classes):
        out[first + index] = encoder.recent[index] - 1.0
    stay = _stay(encoder, asked.class_index, asked.is_scale, asked.duration)
    _add_profile(encoder, 1.0, stay, out, first + classes)
    out[first + classes + WINDOWS + asked.class_index] = 1.0
    left = free_bandwidth(state) - asked.bandwidth
    for index in range(classes):
        out[first + 2 * classes + WINDOWS + index] = left >= encoder.room_needed[index]
    out[-3] = asked.is_scale
    out[-2] = asked.bandwidth * encoder.per_bandwidth
    out[-1] = free_bandwidth(state) * encoder.per_bandwidth
    return serving
