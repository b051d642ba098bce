"""`trunk`: trunk reservation, with headroom for each class tuned on training traces."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bilevel.admission import AdmissionProblem, Scenario, Trace, presets, simulator
from bilevel.admission.file import TEST_DEPLOYMENTS
from bilevel.admission.simulator import (
    FIT_TOLERANCE,
    Simulation,
    advance,
    fits,
    free_bandwidth,
    list_in_service,
    request,
    waiting,
)
from bilevel.admission.trace import periods_per_deployment
from bilevel.compiled import lean_kernel
from bilevel.variables import Floats
from solvers.policy import CompiledPolicy

_TUNING_ROWS = 2_500_000
"""Divided by the number of classes, the rows that each candidate plays."""
_MOST_TRACES = 50
_DEPLOY, _SCALE = 0, 1
_GROWTH_SHARES = (0.0, 0.25, 0.5, 1.0)
_FIRST_HEADROOMS = (-0.5, -0.2, 0.1, 0.25, 0.5, 1.0)
_STEPS = (0.1, 0.05, 0.025)
"""Both in shares of the capacity."""


class Reservation(NamedTuple):
    headroom: Floats
    """By kind of request and class: what must stay free after accepting. Below 0 it overbooks."""
    growth_share: float
    """At 0 a deployment is weighed against the bandwidth that is free now. Otherwise each slice
    counts as its lowest level and this share of the way to its top, whatever it holds now."""
    growth: Floats
    """For each class, from its lowest level to its top."""
    capacity: float


class Trunk(CompiledPolicy[Reservation]):
    name = "trunk"
    family = "rule"

    def prepare(self) -> None:
        problem = presets.paper("scenario-1").drawn(0, purpose="train", deployments=1)
        _Tuner(problem.scenario, [problem.trace])

    def fit(self, scenario: Scenario) -> Reservation:
        return _Tuner(scenario, _training_traces(scenario)).tune()

    def describe(self, fitted: Reservation) -> dict[str, Any]:
        return {
            "deploy_headroom": fitted.headroom[_DEPLOY].tolist(),
            "scale_headroom": fitted.headroom[_SCALE].tolist(),
            "growth_share": fitted.growth_share,
        }

    def play(self, state: Simulation, fitted: Reservation, rng: np.random.Generator) -> None:
        _keep_headroom(state, fitted)


def _training_traces(scenario: Scenario) -> list[Trace]:
    """The recorded ones if there are any, or else about as many as tuning can play."""
    problem, rows = AdmissionProblem(scenario), _TUNING_ROWS // len(scenario.classes)
    if scenario.file.traces and scenario.file.traces.train:
        return [instance.trace for instance in problem.instances(1, 0, "train")]
    deployments = int(np.clip(rows / sum(periods_per_deployment(scenario)), 1, TEST_DEPLOYMENTS))
    traces: list[Trace] = []
    while len(traces) < _MOST_TRACES and sum(map(len, traces)) < rows:
        traces.append(problem.drawn(0, len(traces), "train", deployments=deployments).trace)
    return traces


class _Scored(NamedTuple):
    revenue: float
    rule: Reservation


class _Tuner:
    """Coordinate search. Every candidate plays the same traces, and one must earn more to win."""

    def __init__(self, scenario: Scenario, traces: list[Trace]) -> None:
        self._scenario, self._traces = scenario, traces
        self._classes = range(len(scenario.classes))
        rows = sum(map(len, traces)) * len(scenario.classes)
        self._played_share = min(1.0, 2 * _TUNING_ROWS / max(rows, 1))
        """Of each trace. Only long recorded ones are cut."""
        growth = np.array([c.levels[-1] - c.levels[0] for c in scenario.classes])
        self._fifo = self._score(
            Reservation(np.zeros((2, len(growth))), 0.0, growth, scenario.capacity)
        )

    def tune(self) -> Reservation:
        shares = _GROWTH_SHARES if self._scenario.elastic.any() else _GROWTH_SHARES[:1]
        best = max(map(self._first_sweep, shares), key=lambda scored: scored.revenue)
        for step, index in itertools.product(_STEPS, self._classes):
            best = self._shifted(best, _DEPLOY, index, (-step, step))
        for index in np.flatnonzero(self._scenario.elastic).tolist():
            best = self._shifted(best, _SCALE, index, _STEPS[:2])
        return best.rule

    def _first_sweep(self, growth_share: float) -> _Scored:
        best = self._score(self._fifo.rule._replace(growth_share=growth_share))
        shifts = [shift for shift in _FIRST_HEADROOMS if shift > 0 or growth_share > 0]
        for index in np.argsort(self._scenario.price, kind="stable").tolist():
            best = self._shifted(best, _DEPLOY, index, shifts)
        return best

    def _shifted(self, start: _Scored, kind: int, index: int, shifts: Iterable[float]) -> _Scored:
        """The best of `start` and those that differ from it in one headroom."""
        candidates = [start]
        for shift in shifts:
            headroom = start.rule.headroom.copy()
            headroom[kind, index] += shift * self._scenario.capacity
            candidates.append(self._score(start.rule._replace(headroom=headroom)))
        return max(candidates, key=lambda scored: scored.revenue)

    def _score(self, rule: Reservation) -> _Scored:
        revenue = 0.0
        for trace in self._traces:
            state = simulator.start(self._scenario, trace)
            simulator.pause_at(state, math.ceil(self._played_share * len(trace)))
            revenue += _keep_headroom(state, rule)
        return _Scored(revenue, rule)


@lean_kernel
def _keep_headroom(state: Simulation, rule: Reservation) -> float:
    """Returns the revenue."""
    revenue, slack = 0.0, FIT_TOLERANCE * rule.capacity
    while waiting(state):
        asked = request(state)
        left = free_bandwidth(state) - asked.bandwidth
        if not asked.is_scale and rule.growth_share > 0 and fits(state):
            left -= rule.growth_share * rule.growth[asked.class_index]
            for position in range(list_in_service(state)):
                entry = state.in_service[position]
                if entry.is_scale:
                    left += entry.bandwidth
                else:
                    left -= rule.growth_share * rule.growth[entry.class_index]
        headroom = rule.headroom[int(asked.is_scale), asked.class_index]
        revenue += advance(state, left + slack >= headroom)
    return revenue
