"""The admission rules that have nothing to tune."""

import numpy as np

from bilevel.admission import Scenario
from bilevel.admission.simulator import (
    FIT_TOLERANCE,
    Simulation,
    accept_all,
    advance,
    free_bandwidth,
    list_in_service,
    request,
    waiting,
)
from bilevel.compiled import kernel, lean_kernel
from bilevel.variables import Floats
from solvers.policy import CompiledPolicy

_RAND2_REFUSED_SHARE = 0.1


class Fifo(CompiledPolicy[None]):
    """Accepts whatever fits."""

    name = "fifo"
    family = "rule"

    def fit(self, scenario: Scenario) -> None:
        return None

    def play(self, state: Simulation, fitted: None, rng: np.random.Generator) -> None:
        accept_all(*state)


class Rand1(CompiledPolicy[float]):
    """Accepts with probability (free − requested) / capacity."""

    name = "rand1"
    family = "rule"

    def fit(self, scenario: Scenario) -> float:
        return scenario.capacity

    def play(self, state: Simulation, fitted: float, rng: np.random.Generator) -> None:
        _accept_by_room(state, fitted, rng)


class Rand2(CompiledPolicy[None]):
    """Refuses one request in ten at random."""

    name = "rand2"
    family = "rule"

    def fit(self, scenario: Scenario) -> None:
        return None

    def play(self, state: Simulation, fitted: None, rng: np.random.Generator) -> None:
        _accept_most(state, rng)


class Peak(CompiledPolicy[Floats]):
    """Admits a slice when the top levels of all slices fit, and grants every scale request."""

    name = "peak"
    family = "rule"

    def fit(self, scenario: Scenario) -> Floats:
        return np.array([c.levels[-1] / scenario.capacity for c in scenario.classes])

    def play(self, state: Simulation, fitted: Floats, rng: np.random.Generator) -> None:
        _reserve_peaks(state, fitted)


@kernel
def _accept_by_room(state: Simulation, capacity: float, rng: np.random.Generator) -> None:
    while waiting(state):
        advance(state, rng.random() * capacity < free_bandwidth(state) - request(state).bandwidth)


@kernel
def _accept_most(state: Simulation, rng: np.random.Generator) -> None:
    while waiting(state):
        advance(state, rng.random() >= _RAND2_REFUSED_SHARE)


@lean_kernel
def _reserve_peaks(state: Simulation, peak_share: Floats) -> None:
    while waiting(state):
        asked, reserved_share = request(state), 0.0
        if not asked.is_scale:
            reserved_share = peak_share[asked.class_index]
            for position in range(list_in_service(state)):
                if not state.in_service[position].is_scale:
                    reserved_share += peak_share[state.in_service[position].class_index]
        advance(state, reserved_share <= 1 + FIT_TOLERANCE)
