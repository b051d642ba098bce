"""Where the search gets its responses: from the problem, or from a warm-started local follower."""

from typing import Protocol

import numpy as np

from bilevel import BilevelProblem
from bilevel.numerical.descent import Descent
from bilevel.numerical.exploration import Effort, Findings, explore
from bilevel.numerical.follower import Count, NumericalFollower, favour_leader
from bilevel.numerical.landscape import Landscape
from bilevel.variables import Floats
from solvers.run import Run

_AUDIT = Effort(starts=1)
_REMEMBERED = 256
_TIE_PATIENCE = 8
"""Answers in a row whose ties were broken to no gain, after which ties are ignored again."""
_TIE_GAIN = 1e-5


class Responder(Protocol):
    def answer(self, decisions: Floats) -> Floats:
        """A quick response to each row."""

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        """The best response to one decision that can be had, given an earlier one if any."""


def responder(problem: BilevelProblem, run: Run, count: Count) -> Responder:
    if not problem.has_exact_follower and problem.has_one_real_follower:
        return WarmFollower(problem, run.rng, count)
    return _ProblemsFollower(run, count)


class _ProblemsFollower:
    def __init__(self, run: Run, count: Count) -> None:
        self._run, self._count = run, count

    def answer(self, decisions: Floats) -> Floats:
        self._count(0, 0)
        return self._run.respond(decisions)

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        return self.answer(decision[np.newaxis])[0] if response is None else response


class WarmFollower:
    """Descends from the response to the nearest earlier decision, with the curvature seen there."""

    def __init__(self, problem: BilevelProblem, rng: np.random.Generator, count: Count) -> None:
        space = problem.leader.space
        width = space.upper - space.lower
        self._unit = np.where(np.isfinite(width) & (width > 0), width, 1.0)
        self._follower, self._rng = NumericalFollower(problem, count), rng
        self._descent = Descent()
        self._decisions = np.empty((_REMEMBERED, space.size))
        self._responses = np.empty((_REMEMBERED, problem.follower.space.size))
        self._answers = self._patience = 0
        self._spread = 1.0

    def answer(self, decisions: Floats) -> Floats:
        return np.array([self._answer(decision) for decision in decisions])

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        own, leaders = self._follower.views(decision)
        findings = explore(own, self._rng, _AUDIT, [] if response is None else [response])
        self._spread = findings.spread
        chosen = self._favoured(own, leaders, findings)
        if response is None or not np.allclose(chosen, response, 0, 1e-4 * own.width):
            self._answers = 0  # The earlier answers would lead back into the wrong basin.
        return self._remember(decision, chosen)

    def _answer(self, decision: Floats) -> Floats:
        own, leaders = self._follower.views(decision)
        offsets = (self._decisions[: self._answers] - decision) / self._unit
        start = own.clip(self._responses[np.vecdot(offsets, offsets).argmin()])
        if own.whole.any():  # No descent changes a whole entry.
            findings = explore(own, self._rng, _AUDIT, [start])
            return self._remember(decision, self._favoured(own, leaders, findings))
        optimum = self._descent(own, own.at(start))
        if optimum.violation:
            optimum = explore(own, self._rng, _AUDIT).optima[0]
        if self._patience <= 0:
            return self._remember(decision, optimum.position)
        findings = Findings([optimum], self._spread)
        return self._remember(decision, self._favoured(own, leaders, findings))

    def _favoured(self, own: Landscape, leaders: Landscape, findings: Findings) -> Floats:
        """Breaking ties costs more than a descent, so `_answer` does it only while it pays."""
        choice = favour_leader(own, leaders, findings, self._rng, _AUDIT)
        plain = leaders.at(findings.optima[0].position)
        paid = choice.beats(plain, _TIE_GAIN * max(1.0, abs(plain.cost)))
        self._patience = _TIE_PATIENCE if paid else self._patience - 1
        return choice.position

    def _remember(self, decision: Floats, response: Floats) -> Floats:
        slot = self._answers % _REMEMBERED
        self._decisions[slot], self._responses[slot] = decision, response
        self._answers += 1
        return response
