"""The traces that a policy learns from and is chosen on. Test traces never pass through here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bilevel.admission import AdmissionProblem, Scenario, Trace, metrics, simulator
from bilevel.admission.file import TEST_DEPLOYMENTS
from bilevel.admission.simulator import Simulation
from bilevel.admission.trace import NO_PARENT, periods_per_deployment
from bilevel.errors import InputError
from bilevel.seeds import Purpose
from bilevel.variables import Floats, Integers

_LIVES_AN_EPISODE = 200


class Habits(NamedTuple):
    """Rough sizes of things in the training traces, by which inputs and rewards are scaled."""

    duration: Floats
    """The mean, shape (classes, 2): of deployments and of scale requests."""
    arrival_rate: Floats
    """Of each class's deployments."""
    holding_time: float
    turnover_time: float
    """The mean time left to a unit of offered bandwidth. Slow, wide slices count for most."""
    longest_duration: float
    bandwidth: float
    """Of a deployment, on average."""
    price: float
    scales_per_deployment: float


class Episode(NamedTuple):
    """A stretch of a trace, which starts with a deployment and an empty link."""

    scenario: Scenario
    trace: Trace
    rows: range

    def start(self) -> Simulation:
        state = simulator.start(self.scenario, self.trace, self.rows.start)
        simulator.pause_at(state, self.rows.stop)
        return state


class Traffic:
    """The recorded training traces if the problem's file lists any, or else simulated ones."""

    def __init__(self, problem: AdmissionProblem, seed: int) -> None:
        self.scenario = problem.scenario
        self._problem, self._seed = problem, seed
        recorded = _recorded(problem, "train")
        self._recorded = [(trace, _deployment_rows(trace)) for trace in recorded]
        self._rates = np.array([c.arrival_rate for c in self.scenario.classes])
        self.habits = self._measure(recorded or [self._draw(0, self.affordable(400_000, 1000))])

    @property
    def is_recorded(self) -> bool:
        return bool(self._recorded)

    def affordable(self, rows: int, deployments: int) -> int:
        """`deployments` of each class, or fewer if their trace could pass `rows` by much."""
        return int(np.clip(2 * rows / sum(periods_per_deployment(self.scenario)), 1, deployments))

    def steady_deployments(self, rows: int, most_in_all: int) -> int:
        """The length of a steady episode in which the slowest class turns over many times."""
        rates = self._rates
        affordable = 2 * rows / (rates @ periods_per_deployment(self.scenario))
        wanted = _LIVES_AN_EPISODE * self.habits.duration[:, 0].max()
        return max(int(min(wanted, affordable, most_in_all / rates.sum()) * rates.mean()), 1)

    @property
    def test_deployments(self) -> int:
        """The length of the problem's simulated traces, in deployments of each class."""
        source = self._problem.source
        if source.duration is None:
            return source.deployments or TEST_DEPLOYMENTS
        return max(round(source.duration * self._rates.mean()), 1)

    def episode(self, index: int, deployments: int, *, steady: bool = False) -> Episode:
        """Training episode `index`, with about `deployments` of each class.

        In a steady one, classes arrive side by side to the end, each at its own rate.
        """
        if not self._recorded:
            trace = self._draw(index, deployments, steady=steady)
            return Episode(self.scenario, trace, range(len(trace)))
        rng = np.random.default_rng([self._seed, index])
        sizes = np.array([len(rows) for _, rows in self._recorded])
        trace, rows = self._recorded[rng.choice(len(sizes), p=sizes / sizes.sum())]
        count = deployments * len(self._rates)
        first = rng.integers(max(len(rows) - count, 0) + 1)
        stop = rows[first + count] if first + count < len(rows) else len(trace)
        return Episode(self.scenario, trace, range(rows[first], stop))

    def validator(
        self, count: int, deployments: int
    ) -> Callable[[Callable[[Simulation], None]], float]:
        """A function that gives a player's mean revenue on a fixed set of validation traces."""
        traces = _recorded(self._problem, "validation") or [
            self._draw(index, deployments, purpose="validation") for index in range(count)
        ]

        def revenue(play: Callable[[Simulation], None], trace: Trace) -> float:
            play(state := simulator.start(self.scenario, trace))
            return metrics.replay(self.scenario, trace, state.accepted).revenue

        return lambda play: float(np.mean([revenue(play, trace) for trace in traces]))

    def _draw(
        self, index: int, deployments: int, purpose: Purpose = "train", *, steady: bool = False
    ) -> Trace:
        if steady or self._problem.source.duration is not None:
            duration = float(deployments / self._rates.mean())
            return self._problem.drawn(self._seed, index, purpose, duration=duration).trace
        return self._problem.drawn(self._seed, index, purpose, deployments=deployments).trace

    def _measure(self, traces: list[Trace]) -> Habits:
        rows = np.concatenate([trace.rows for trace in traces])
        is_scale = rows["parent"] != NO_PARENT
        deployments, classes = rows[~is_scale], len(self._rates)
        group = 2 * rows["class_index"] + is_scale
        count = np.bincount(group, minlength=2 * classes).reshape(classes, 2)
        total = np.bincount(group, rows["duration"], 2 * classes).reshape(classes, 2)
        overall = float(total[:, 0].sum() / max(len(deployments), 1)) or 1.0
        active = np.array(
            [sum(_arrival_span(trace, index) for trace in traces) for index in range(classes)]
        )
        volumes = deployments["bandwidth"] * deployments["duration"]
        turnover = volumes @ deployments["duration"] / (2 * volumes.sum() or 1.0)
        return Habits(
            duration=np.divide(total, count, out=np.full(total.shape, overall), where=total > 0),
            arrival_rate=np.divide(count[:, 0], active, out=np.zeros(classes), where=active > 0),
            holding_time=overall,
            turnover_time=float(turnover) or overall,
            longest_duration=float(deployments["duration"].max(initial=overall)),
            bandwidth=float(deployments["bandwidth"].sum() / max(len(deployments), 1)) or 1.0,
            price=float(self.scenario.price.mean()) or 1.0,
            scales_per_deployment=float(is_scale.sum() / max(len(deployments), 1)),
        )


def _recorded(problem: AdmissionProblem, purpose: Purpose) -> list[Trace]:
    traces = [one.trace for one in problem.instances(0, 0, purpose)]
    if traces and not any(map(len, traces)):
        raise InputError(f"traces.{purpose}: expected at least one request")
    return traces


def _deployment_rows(trace: Trace) -> Integers:
    return np.flatnonzero(trace.rows["parent"] == NO_PARENT)


def _arrival_span(trace: Trace, class_index: int) -> float:
    deployments = trace.rows[_deployment_rows(trace)]
    times = deployments["time"][deployments["class_index"] == class_index]
    return float(times.max(initial=trace.start)) - trace.start
