"""The leader's landscape with the follower folded in, and the best decision found on it."""

import math
from typing import NamedTuple

import numpy as np

from bilevel import BilevelProblem
from bilevel.numerical.descent import Descent
from bilevel.numerical.differences import Differences
from bilevel.numerical.follower import LevelTerms
from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats
from solvers.run import Run
from solvers.search.general.responses import Responder, responder

_WIDE = Differences(1e-4, 1e-7, central=True)
"""Wide enough that a response's own errors do not show in the leader's slopes."""
_NARROW = Differences(3e-7, 1e-9, central=True)
"""For the last steps into a kink, which wide differences blur."""
_MOST_TRUST = 16
"""The most evaluations between two audits, in units of what the last one cost."""
_KEPT = 16
"""Audited decisions, to fall back on when a later audit refutes the best."""
_CAUTION = 0.1
"""The share of a constraint's tolerance that is used, since the referee's response will differ."""


class BudgetSpentError(Exception):
    """Raised in place of an evaluation, to end the search wherever it is."""


class _Answered(NamedTuple):
    point: Point
    response: Floats


class Nested:
    """Evaluates leader decisions, and recommends the best one whose response has been audited.

    A search favours decisions whose response errs in the leader's favour. So a decision that looks
    best gets a global search of the follower first, and keeps getting more while it leads.
    """

    def __init__(self, problem: BilevelProblem, run: Run) -> None:
        self._problem, self._run = problem, run
        space, anchor = problem.leader.space, problem.follower.space.anchor
        self._responder: Responder = responder(problem, run, self._count)
        probe = problem.blocks(space.anchor[np.newaxis], anchor[np.newaxis])
        self._leader_terms = LevelTerms(problem.leader, problem.leader.constraints, probe)
        self._count(int(bool(problem.leader.constraints)), 0)
        tolerance = _CAUTION * self._leader_terms.tolerance
        self.leader_constraint_count = len(tolerance)
        """They come first in the landscape. The followers' violation is one more."""
        tolerance = np.append(tolerance, [0.0] * bool(problem.follower.constraints))
        box = space.lower, space.upper, space.whole, space.categorical
        self._raw = Landscape(*box, self._answered_terms, tolerance)
        self.landscape = Landscape(*box, self._terms, tolerance)
        self._answered = np.empty((0, len(anchor)))
        self._audited: list[_Answered] = []
        self._candidate: _Answered | None = None
        self._next_audit, self._trust = 0, 1

    @property
    def best(self) -> Point:
        return self._audited[0].point

    def audit(self, decision: Floats, response: Floats | None = None) -> None:
        """Search the follower globally, and recommend the best decision so audited."""
        before, decisions = self._run.evaluations, decision[np.newaxis].copy()
        self._problem.repair_leader(decisions)
        self._answered = self._responder.audit(decisions[0], response)[np.newaxis]
        upheld = response is not None and np.allclose(self._answered, response, 1e-3, 1e-3)
        self._trust = min(2 * self._trust, _MOST_TRUST) if upheld else 1
        self._audited.append(_Answered(self._raw.evaluate(decisions).point(0), self._answered[0]))
        self._audited.sort(key=lambda answered: answered.point.rank)
        del self._audited[_KEPT:]
        point, response = self._audited[0]
        if math.isfinite(point.cost):
            self._run.report(self._problem.solution(point.position, response))
        self._next_audit = self._run.evaluations + self._trust * (self._run.evaluations - before)

    def descend(self, start: Floats) -> Point:
        """A local optimum. One that improves the recommendation is then refined."""
        landscape, before = self.landscape, self.best
        most_steps = 10 + 2 * int(landscape.real.sum())
        end = Descent(_WIDE, most_steps)(landscape, landscape.at(start))
        self._settle()
        if self.best.rank < before.rank:
            Descent(_NARROW, most_steps)(landscape, landscape.at(self.best.position))
            self._settle()
        return end

    def _settle(self) -> None:
        """Audit the decision that looks best, if it beats the recommendation."""
        candidate, self._candidate = self._candidate, None
        if candidate is not None:
            self.audit(candidate.point.position, candidate.response)

    def recheck(self) -> None:
        """Audit the recommendation again, with new samples."""
        point, response = self._audited.pop(0)
        self.audit(point.position, response)

    def _count(self, leader_evaluations: int, follower_evaluations: int) -> None:
        if self._run.remaining == 0:
            raise BudgetSpentError
        self._run.count(
            leader_evaluations=leader_evaluations, follower_evaluations=follower_evaluations
        )

    def _terms(self, decisions: Floats) -> Floats:
        self._problem.repair_leader(decisions)
        self._answered = self._responder.answer(decisions)
        batch = self._raw.evaluate(decisions)
        row = batch.order()[0]
        leading = self._candidate or self._audited[0]
        if (point := batch.point(row)).rank < leading.point.rank:
            copied = point._replace(position=point.position.copy())
            self._candidate = _Answered(copied, self._answered[row])
        if self._run.evaluations >= self._next_audit:
            self._settle()
        return batch.terms

    def _answered_terms(self, decisions: Floats) -> Floats:
        self._count(len(decisions), 0)
        point = self._problem.blocks(decisions, self._answered)
        terms = self._leader_terms(*point)
        # The slope of a constraint that every response meets exactly would be noise alone.
        excess = terms[:, 1:]
        excess[np.abs(excess) < _CAUTION / 2 * self._leader_terms.tolerance] = 0.0
        if not self._problem.follower.constraints:
            return terms
        unanswered = self._problem.follower.violation(*point).sum(axis=1, keepdims=True)
        return np.hstack([terms, unanswered])
