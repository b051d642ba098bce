"""Admission as a Gymnasium environment, on the simulator that the referee uses."""

import os
from typing import Any

import gymnasium
import numpy as np

import bilevel
from bilevel import InputError, Problem, catalog
from bilevel.admission import AdmissionProblem, simulator
from bilevel.admission.simulator import Simulation, advance, fits, request, waiting
from bilevel.compiled import lean_kernel
from rl.admission import features
from rl.admission.features import Encoder, note, observe
from rl.admission.layers import Singles
from rl.admission.traffic import Traffic

_LARGEST_FEATURE = 1e6


class AdmissionEnv(gymnasium.Env[Singles, int]):
    """An episode is one training trace, and a step is one request: 1 accepts it and 0 refuses it.

    Observations are those of `rl.admission.features`, and an episode's rewards sum to its revenue.
    `reset(options={"instance": problem})` plays the trace of that instance, of the same scenario.
    """

    def __init__(self, problem: Problem | str | os.PathLike[str] = "scenario-1") -> None:
        given = problem if isinstance(problem, Problem) else bilevel.load(problem)
        if not isinstance(derived := catalog.derived(given, "admission"), AdmissionProblem):
            raise InputError(f"expected an admission or slicing problem, got {given.kind}")
        self._traffic = Traffic(derived, seed=0)
        classes, known = len(derived.scenario.classes), derived.scenario.durations_known
        self._encoder = features.encoder(features.design(self._traffic), classes, known)
        self._size = features.size(classes)
        self.action_space = gymnasium.spaces.Discrete(2)  # type: ignore[assignment]
        self.observation_space = gymnasium.spaces.Box(-1.0, _LARGEST_FEATURE, (self._size,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        if instance := (options or {}).get("instance"):
            if instance.scenario != self._traffic.scenario:
                raise InputError(f"instance: expected one of {self._traffic.scenario.name}")
            state = simulator.start(instance.scenario, instance.trace)
        else:
            index = int(self.np_random.integers(2**62))
            state = self._traffic.episode(index, self._traffic.test_deployments).start()
        # Numba finds the types of a flat tuple several times faster than those of named ones.
        self._arguments = *self._encoder, *state
        features.forget(self._encoder)
        observation, _, _, _, info = self._step(-1)
        return observation, info

    def step(self, action: int) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        if action not in (0, 1):
            raise ValueError(f"expected the action 0 or 1, got {action!r}")
        return self._step(int(action))

    def _step(self, action: int) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        observation = np.zeros(self._size, np.float32)
        earned, ended, fit, time = _answer(action, observation, *self._arguments)
        return observation, earned, ended, False, {"fits": fit, "time": time}


_ENCODER_FIELDS = len(Encoder._fields)


@lean_kernel
def _answer(action: int, observation: Singles, *fields: Any) -> tuple[float, bool, bool, float]:
    """Answer, unless `action` is negative, and observe the next request."""
    encoder, state = Encoder(*fields[:_ENCODER_FIELDS]), Simulation(*fields[_ENCODER_FIELDS:])
    earned = advance(state, action == 1) if action >= 0 and waiting(state) else 0.0
    if not waiting(state):
        return earned, True, False, 0.0
    note(encoder, request(state))
    observe(encoder, state, observation)
    return earned, False, fits(state), request(state).time
