"""Admission policies: they answer one request at a time, and never hold the trace."""

import math
import time
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, final

import numpy as np

from bilevel import InputError, Problem
from bilevel.admission import AdmissionProblem, DeclaredScenario, Scenario, View, simulator, view
from bilevel.admission.simulator import Simulation
from solvers.base import Solver
from solvers.run import Run

Knowledge = Literal["durations", "declared rates", "true rates"]
Fitted = TypeVar("Fitted")

_ROWS_BETWEEN_PULSES = 1 << 14


class PolicyRun(NamedTuple):
    """The part of a `Run` that a policy may use."""

    rng: np.random.Generator
    details: dict[str, Any]
    remaining: float = math.inf
    """A policy has no budget."""


class _Player(Solver):
    """Plays a whole trace, however long that takes, and reports the decisions."""

    accepts = (AdmissionProblem,)
    budgeted = False
    follower_use = "none"
    knows: ClassVar[tuple[Knowledge, ...]]
    """What its decisions may rest on besides the link's state, for the report's tables."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "solve" in vars(cls):
            raise InputError(f"{cls.__name__}: a policy writes decide(view), and not solve")

    @abstractmethod
    def _play(self, scenario: Scenario, state: Simulation, run: Run) -> None: ...

    @final
    def solve(self, problem: AdmissionProblem, run: Run) -> None:
        scenario = problem.scenario
        knew = [fact for fact in self.knows if fact != "durations" or scenario.durations_known]
        run.details["knew"] = knew
        start_s = run.elapsed
        state = simulator.start(scenario, problem.trace)
        self._play(scenario, state, run)
        seconds, decisions = run.elapsed - start_s, simulator.decisions(state)
        run.report(problem.solution(state.accepted[:-1]))
        metrics = run.details.setdefault("metrics", {})
        metrics["seconds_per_decision"] = seconds / decisions if decisions else None


class Policy(_Player):
    """Set `name` and write `decide`."""

    knows: ClassVar[tuple[Knowledge, ...]] = ("durations", "declared rates")

    def start(self, scenario: DeclaredScenario, run: PolicyRun) -> None:
        """Called before the first request of each trace, on the clock."""

    @abstractmethod
    def decide(self, view: View) -> bool:
        """Whether to accept the request. Called for those that do not fit too."""

    def set_up(self, problem: Problem) -> None:
        assert isinstance(problem, AdmissionProblem)
        view.play(problem.scenario, _paused(problem), bool, memoryview(b""))

    def _play(self, scenario: Scenario, state: Simulation, run: Run) -> None:
        self.start(scenario.declared, PolicyRun(run.rng, run.details))
        view.play(scenario, state, self.decide, run.pulse)


class CompiledPolicy(_Player, Generic[Fitted]):
    """A built-in policy, whose loop over the requests is a kernel."""

    knows: ClassVar[tuple[Knowledge, ...]] = ()

    @abstractmethod
    def fit(self, scenario: Scenario) -> Fitted:
        """Work out what `play` needs. It runs once for a scenario, off the clock."""

    @abstractmethod
    def play(self, state: Simulation, fitted: Fitted, rng: np.random.Generator) -> None:
        """Call `advance` while `waiting(state)`. A long trace is played in several calls."""

    def fit_key(self) -> Hashable:
        """All that `fit` depends on besides the scenario."""
        return self.options

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        """Entries for `run.details`. Those under "metrics" join the referee's."""
        return {}

    def set_up(self, problem: Problem) -> None:
        assert isinstance(problem, AdmissionProblem)
        fitted, _ = self._fitted(problem.scenario)
        self.play(_paused(problem), fitted, np.random.default_rng(0))

    def _fitted(self, scenario: Scenario) -> tuple[Fitted, float]:
        key = type(self), self.fit_key(), scenario
        if key not in _FITTED:
            start_s = time.perf_counter()
            _FITTED[key] = self.fit(scenario), time.perf_counter() - start_s
        return _FITTED[key]

    def _play(self, scenario: Scenario, state: Simulation, run: Run) -> None:
        fitted, seconds = self._fitted(scenario)
        run.details.update({"training_seconds": seconds} | self.describe(fitted))
        for first_row in range(0, len(state.rows), _ROWS_BETWEEN_PULSES):
            simulator.pause_at(state, first_row + _ROWS_BETWEEN_PULSES)
            self.play(state, fitted, run.rng)
            run.pulse[0] += 1


_FITTED: dict[Any, tuple[Any, float]] = {}
"""What `fit` gave and the seconds that it took. Forked trials inherit it."""


def _paused(problem: AdmissionProblem) -> Simulation:
    """A simulation in which nothing waits: playing it compiles a loop and decides nothing."""
    state = simulator.start(problem.scenario, problem.trace)
    simulator.pause_at(state, 0)
    return state
