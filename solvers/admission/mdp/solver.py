"""`mdp`: the best policy that ignores durations, given the true rates."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import PositiveInt

from bilevel import Problem
from bilevel.admission import AdmissionProblem, Scenario
from bilevel.admission.simulator import (
    Simulation,
    advance,
    fits,
    list_in_service,
    request,
    waiting,
)
from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.variables import Flags, Integers
from solvers.admission.mdp.policy_iteration import Optimum, optimise
from solvers.admission.mdp.states import EMPTY, NO_ROOM, States, enumerate_states, exceed
from solvers.base import Options
from solvers.policy import CompiledPolicy


class MdpOptions(Options):
    max_states: PositiveInt = 50_000
    """It declines a scenario that has more."""


class _Table(NamedTuple):
    states: States
    optimum: Optimum


class Mdp(CompiledPolicy[_Table]):
    name = "mdp"
    family = "mathematical programming"
    knows = ("true rates",)
    options: MdpOptions = MdpOptions()

    def declines(self, problem: Problem) -> str | None:
        limit = self.options.max_states
        if isinstance(problem, AdmissionProblem) and exceed(problem.scenario, limit):
            return (
                f"{problem.scenario.name} has more than {limit:,} states, which is the limit of "
                "mdp; mdp:max_states=N raises it"
            )
        return super().declines(problem)

    def fit(self, scenario: Scenario) -> _Table:
        states = enumerate_states(scenario, self.options.max_states)
        return _Table(states, optimise(scenario, states))

    def describe(self, fitted: _Table) -> dict[str, Any]:
        metrics = {
            "steady_rate": fitted.optimum.steady_rate,
            "fifo_steady_rate": fitted.optimum.fifo_steady_rate,
            "states": len(fitted.states.counts),
        }
        return {"metrics": metrics}

    def play(self, state: Simulation, fitted: _Table, rng: np.random.Generator) -> None:
        counts = np.zeros(len(fitted.states.levels), np.int64)
        _follow(state, fitted.states, fitted.optimum.accept, counts)


@lean_kernel
def _follow(state: Simulation, states: States, accept: Flags, counts: Integers) -> None:
    while waiting(state):
        if not fits(state):
            advance(state, False)
            continue
        asked = request(state)
        lowest = slot = states.first_slot[asked.class_index]
        _count_slices(state, states, counts)
        if asked.is_scale:
            slot = _raised_slot(states, asked.class_index, asked.bandwidth)
            counts[lowest] -= 1
        # A recorded request may be of a kind that the model lacks. It is accepted, as by FIFO.
        unknown = (asked.is_scale and slot == lowest) or states.added[EMPTY, slot] == NO_ROOM
        advance(state, unknown or accept[_others(states, counts, slot), slot])


@inner_kernel
def _count_slices(state: Simulation, states: States, counts: Integers) -> None:
    """A slice is at its lowest level unless a scale request of its own is in service."""
    for slot in range(len(counts)):
        counts[slot] = 0
    for position in range(list_in_service(state)):
        entry = state.in_service[position]
        counts[states.first_slot[entry.class_index]] += -1 if entry.is_scale else 1
        if entry.is_scale:
            counts[_raised_slot(states, entry.class_index, entry.bandwidth)] += 1


@inner_kernel
def _raised_slot(states: States, class_index: int, extra_bandwidth: float) -> int:
    """The nearest level above the lowest; a static class has only its one."""
    lowest, top = states.first_slot[class_index], states.first_slot[class_index + 1] - 1
    level, slot = states.levels[lowest] + extra_bandwidth, min(lowest + 1, top)
    while slot < top and states.levels[slot + 1] - level < level - states.levels[slot]:
        slot += 1
    return int(slot)


@inner_kernel
def _others(states: States, counts: Integers, asked_slot: int) -> int:
    """The state of these counts, less any recorded slices that the model has no room for."""
    others = EMPTY
    for slot in range(len(counts)):
        for _ in range(counts[slot]):
            larger = states.added[others, slot]
            if larger != NO_ROOM and states.added[larger, asked_slot] != NO_ROOM:
                others = larger
    return others
