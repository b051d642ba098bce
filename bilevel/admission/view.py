"""What a policy written in Python sees of the simulator."""

import math
import reprlib
import struct
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from bilevel.admission.scenario import DeclaredClass, Scenario
from bilevel.admission.simulator import (
    SERVING,
    Simulation,
    advance,
    fits,
    free_bandwidth,
    list_in_service,
    request,
    waiting,
)
from bilevel.compiled import lean_kernel

Kind = Literal["deploy", "scale"]
KINDS: tuple[Kind, Kind] = ("deploy", "scale")

_SERVING_LAYOUT = struct.Struct("=q?dd")
_NO_ANSWER_YET = -1


class Serving(NamedTuple):
    """A request in service."""

    kind: Kind
    class_index: int
    bandwidth: float
    remaining: float | None
    """The time until it ends, or None where durations are hidden."""


class View(NamedTuple):
    """One request and the link at its arrival. It is a copy, with no way back to the trace."""

    time: float
    kind: Kind
    class_index: int
    slice_class: DeclaredClass
    bandwidth: float
    duration: float | None
    """None where durations are hidden."""
    free: float
    capacity: float
    fits: bool
    """What does not fit is refused, whatever the answer."""
    packed_in_service: bytes

    @property
    def is_scale(self) -> bool:
        return self.kind == "scale"

    @property
    def in_service(self) -> list[Serving]:
        """Deployments and scale requests that hold bandwidth now, oldest first."""
        entries = _SERVING_LAYOUT.iter_unpack(self.packed_in_service)
        return [
            Serving(KINDS[is_scale], class_index, bandwidth, None if math.isnan(left) else left)
            for class_index, is_scale, bandwidth, left in entries
        ]


def play(
    scenario: Scenario, state: Simulation, decide: Callable[[View], object], pulse: memoryview
) -> None:
    """Ask `decide` about every request. `pulse[0]` counts its answers as they come."""
    classes, capacity, known = scenario.classes, scenario.capacity, scenario.durations_known
    in_service = state.in_service.view(np.uint8).data
    arrays, answer = tuple(state), _NO_ANSWER_YET
    while True:
        count, time, index, is_scale, bandwidth, duration, free, fit = _step(answer, *arrays)
        if count < 0:
            return
        accept = decide(
            View(
                time,
                KINDS[is_scale],
                index,
                classes[index],
                bandwidth,
                duration if known else None,
                free,
                capacity,
                fit,
                bytes(in_service[: count * SERVING.itemsize]),
            )
        )
        if accept not in (True, False):
            raise TypeError(f"decide must return True or False, got {reprlib.repr(accept)}")
        answer = 1 if accept else 0
        pulse[0] += 1


@lean_kernel
def _step(answer: int, *arrays: Any) -> tuple[int, float, int, bool, float, float, float, bool]:
    """Give an answer and look at the next request. The count in service is -1 at the end."""
    state = Simulation(*arrays)
    if answer != _NO_ANSWER_YET:
        advance(state, answer == 1)
    if not waiting(state):
        return -1, 0.0, 0, False, 0.0, 0.0, 0.0, False
    time, index, is_scale, bandwidth, duration = request(state)
    count, free = list_in_service(state), free_bandwidth(state)
    return count, time, index, is_scale, bandwidth, duration, free, fits(state)
