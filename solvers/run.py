"""A solver's link to its trial: the clock, its random stream, counted evaluations and reports."""

import math
import time
import zlib
from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from bilevel import BilevelProblem, Blocks, Evaluation, InputError, Problem
from bilevel.problem import Solution, sign
from bilevel.variables import Floats, Space
from solvers.journal import Journal

Decisions = Mapping[str, Any] | Floats
"""One decision or a batch of them, by variable name or as flat rows."""

_LEADER_EVALUATIONS, _FOLLOWER_EVALUATIONS, _RESPONSES = range(3)


class Run:
    """The clock starts when it is created."""

    def __init__(
        self, problem: Problem, journal: Journal, seed: int, max_evaluations: int | None = None
    ) -> None:
        # With the seed alone, a solver would make the same lucky draws on every instance.
        self.rng = np.random.default_rng([seed, zlib.crc32(problem.name.encode())])
        self.budget = journal.checkpoints_s[-1]
        """In seconds."""
        self.details: dict[str, Any] = {}
        """Figures of the solver's own, as JSON data. They are stored, and never ranked."""
        self.proved_infeasible = False
        """Set it when the solver has proved that the problem has no solution."""
        self.pulse = journal.pulse
        """The sign of life of a solver that has no budget."""
        self._problem = problem
        self._journal = journal
        self._counters = journal.counters
        self._max_evaluations = max_evaluations
        self._latest: bytes | None = None
        self._tightest_bound = sign(problem.sense) * math.inf
        self._start = time.perf_counter()

    @property
    def elapsed(self) -> float:
        """Seconds on the clock."""
        return time.perf_counter() - self._start

    @property
    def remaining(self) -> float:
        """Seconds left, or 0 once `max_evaluations` are spent."""
        if self._max_evaluations is not None and self.evaluations >= self._max_evaluations:
            return 0.0
        return max(self.budget - (time.perf_counter() - self._start), 0.0)

    @property
    def evaluations(self) -> int:
        """Leader evaluations, follower evaluations and responses so far, together."""
        return sum(self._counters)

    def report(self, solution: Solution) -> None:
        """Copy `solution` and make it the current recommendation, unless the budget is over."""
        packed = self._problem.pack(solution)
        if packed != self._latest:
            self._latest = packed
            self._journal.add_solution(self.elapsed, packed)

    def bound(self, value: float) -> None:
        """Report a proved limit on the refereed value. The tightest one is kept."""
        if math.isnan(value):
            raise InputError("bound: expected a number, got NaN")
        if math.isfinite(value) and sign(self._problem.sense) * (self._tightest_bound - value) > 0:
            self._tightest_bound = float(value)
            self._journal.add_bound(self.elapsed, value)

    def evaluate(self, leader: Decisions, follower: Decisions) -> Evaluation:
        """Both levels' objectives and violations. Each point counts as a leader evaluation.

        The arrays have a batch axis unless `leader` is a single decision.
        """
        problem = self._bilevel()
        leader_rows, follower_rows = _paired(problem, leader, follower)
        self._counters[_LEADER_EVALUATIONS] += len(leader_rows)
        result = problem.evaluate(leader_rows, follower_rows)
        if _is_batch(problem.leader.space, leader):
            return result
        return Evaluation(*(column[0] for column in result))

    def evaluate_followers(
        self, leader: Floats, follower: Floats, count: int | None = None
    ) -> tuple[Floats, Floats]:
        """The followers' objectives and violations for batches of rows, shape (batch, followers).

        Every entry counts as a follower evaluation. A solver that uses only some, because the other
        followers have stopped or own nothing, passes their number as `count`.
        """
        problem = self._bilevel()
        values, violation = problem.evaluate_followers(*_paired(problem, leader, follower))
        self._counters[_FOLLOWER_EVALUATIONS] += values.size if count is None else int(count)
        return values, violation

    def count(
        self, *, leader_evaluations: int = 0, follower_evaluations: int = 0, responses: int = 0
    ) -> None:
        """Record evaluations and responses that a solver got from the problem itself."""
        self._counters[_RESPONSES] += responses
        self._counters[_LEADER_EVALUATIONS] += leader_evaluations
        self._counters[_FOLLOWER_EVALUATIONS] += follower_evaluations

    @overload
    def respond(self, leader: Mapping[str, Any]) -> dict[str, Any]: ...
    @overload
    def respond(self, leader: Floats) -> Floats: ...
    def respond(self, leader: Decisions) -> Decisions:
        """The followers' answer, in the form of `leader`: exact if `has_exact_follower`."""
        problem = self._bilevel()
        response = problem.respond(_rows(problem.leader.space, leader))
        self._counters[_RESPONSES] += len(response.rows)
        self._counters[_FOLLOWER_EVALUATIONS] += response.evaluations
        batched = _is_batch(problem.leader.space, leader)
        if not isinstance(leader, Mapping):
            return response.rows if batched else response.rows[0]
        if batched:
            return dict(Blocks(problem.follower.space, response.rows))
        return problem.follower.space.write(response.rows[0])

    def _bilevel(self) -> BilevelProblem:
        if not isinstance(self._problem, BilevelProblem):
            raise TypeError(f"{self._problem.kind} problems have no follower to evaluate")
        return self._problem


def _is_batch(space: Space, decisions: Decisions) -> bool:
    return space.is_batch(decisions) if isinstance(decisions, Mapping) else np.ndim(decisions) == 2


def _rows(space: Space, decisions: Decisions) -> Floats:
    if not isinstance(decisions, np.ndarray) and isinstance(decisions, Mapping):
        return space.read(decisions, batched=space.is_batch(decisions))
    rows = np.ascontiguousarray(decisions, dtype=np.float64)
    if rows.ndim > 2 or rows.shape[-1] != space.size:
        raise InputError(
            f"expected rows of {space.size} entries ({', '.join(space.variables)}), "
            f"got an array of shape {rows.shape}"
        )
    return rows if rows.ndim == 2 else rows[np.newaxis]


def _paired(
    problem: BilevelProblem, leader: Decisions, follower: Decisions
) -> tuple[Floats, Floats]:
    rows = _rows(problem.leader.space, leader), _rows(problem.follower.space, follower)
    if len(rows[0]) != len(rows[1]):
        raise InputError(
            f"expected one follower decision for each of {len(rows[0])} leader decisions, "
            f"got {len(rows[1])}"
        )
    return rows
