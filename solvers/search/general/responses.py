"""Where the search gets its responses: from the problem, or from a warm-started local follower."""

from typing import Protocol

import numpy as np

from bilevel import BilevelProblem
from bilevel.numerical.descent import Descent
from bilevel.numerical.exploration import Effort, Findings, explore
from bilevel.numerical.follower import Count, NumericalFollower, favour_leader
from bilevel.numerical.landscape import Landscape, Point, tie_margin
from bilevel.variables import Floats
from solvers.run import Run

_AUDIT = Effort(starts=1)
_AT_ONCE = 12
_MOST_STEPS, _MOST_LEANING_STEPS = 25, 10
_ACCURACY = 1e-3
"""Of a quick answer, as a share of the margin within which two answers tie."""
_REMEMBERED = 256
_NUDGES = np.array([-1 / 64, -1 / 512, 1 / 512, 1 / 64])
"""As shares of an entry's range."""
_NEARBY = 1e-4
"""Decisions this close, as a share of the box, are taken to share a basin."""
_TIE_GAIN = 1e-5


class Responder(Protocol):
    def answer(self, decisions: Floats) -> Floats:
        """A quick response to each row."""

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        """The best response to one decision that can be had, given an earlier one if any."""


def responder(problem: BilevelProblem, run: Run, count: Count) -> Responder:
    if problem.has_one_real_follower and not problem.has_exact_follower:
        return WarmFollower(problem, run.rng, count)
    return _ProblemsFollower(run, count)


class _ProblemsFollower:
    def __init__(self, run: Run, count: Count) -> None:
        self._run, self._count = run, count

    def answer(self, decisions: Floats) -> Floats:
        answers = []
        for first in range(0, len(decisions), _AT_ONCE):
            self._count(0, 0)  # It ends the search if the budget is spent.
            answers.append(self._run.respond(decisions[first : first + _AT_ONCE]))
        return np.concatenate(answers)

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        return self.answer(decision[np.newaxis])[0] if response is None else response


class _Habit:
    """A costly step, which is taken until it has failed to pay `patience` times in a row."""

    def __init__(self, patience: int) -> None:
        self._patience, self._left = patience, 0

    def __bool__(self) -> bool:
        return self._left > 0

    def record(self, paid: bool) -> None:
        self._left = self._patience if paid else self._left - 1


class WarmFollower:
    """Descends from the response to the nearest earlier decision, with the curvature seen there."""

    def __init__(self, problem: BilevelProblem, rng: np.random.Generator, count: Count) -> None:
        space = problem.leader.space
        width = space.upper - space.lower
        self._unit = np.where(width > 0, width, 1.0)
        self._follower, self._rng = NumericalFollower(problem, count), rng
        self._descent = Descent(most_steps=_MOST_STEPS)
        self._free_descent = Descent(most_steps=_MOST_STEPS)
        self._lean = Descent(most_steps=_MOST_LEANING_STEPS)
        self._decisions = np.empty((_REMEMBERED, space.size))
        self._responses = np.empty((_REMEMBERED, problem.follower.space.size))
        self._answers, self._spread = 0, 1.0
        self._suspects = np.zeros(problem.follower.space.size, bool)
        """The entries in which an audit has found a quick answer wrong."""
        self._relaxing, self._nudging = _Habit(16), _Habit(128)
        self._rescuing, self._favouring = _Habit(2), _Habit(8)

    def answer(self, decisions: Floats) -> Floats:
        return np.array([self._answer(decision) for decision in decisions])

    def audit(self, decision: Floats, response: Floats | None) -> Floats:
        own, leaders = self._follower.views(decision)
        findings = explore(own, self._rng, _AUDIT, [] if response is None else [response])
        self._spread = findings.spread
        margin = tie_margin(findings.optima[0].cost, findings.spread)
        self._descent.negligible_gain = self._free_descent.negligible_gain = _ACCURACY * margin
        self._relaxing.record(paid=bool(len(own.tolerance)))
        refuted = response is not None and findings.optima[0].beats(own.at(response), margin)
        if response is not None and refuted:
            errors = np.abs(findings.optima[0].position - response) / np.maximum(own.width, 1e-300)
            self._suspects |= errors >= errors.max() / 100
        self._nudging.record(paid=refuted)
        self._rescuing.record(paid=True)
        if response is None or refuted:
            self._answers = 0  # The earlier answers would lead back into the wrong basin.
        return self._remember(decision, self._favoured(own, leaders, findings, Descent()))

    def _answer(self, decision: Floats) -> Floats:
        own, leaders = self._follower.views(decision)
        offsets = (self._decisions[: self._answers] - decision) / self._unit
        distances = np.vecdot(offsets, offsets)
        optimum = self._descend(own, own.clip(self._responses[distances.argmin()]))
        if self._nudging and distances.min() > _NEARBY**2:
            optimum = self._nudged(own, optimum)
        findings = Findings([optimum], self._spread)
        # No descent changes a whole entry.
        if own.whole.any() or (self._rescuing and optimum.violation):
            findings = explore(own, self._rng, _AUDIT, [optimum.position])
            self._rescuing.record(paid=not findings.optima[0].violation)
        if self._favouring:
            return self._remember(decision, self._favoured(own, leaders, findings, self._lean))
        return self._remember(decision, findings.optima[0].position)

    def _descend(self, own: Landscape, start: Floats) -> Point:
        if self._relaxing:
            free = self._free_descent.unhindered(own, start, len(own.tolerance))
            self._relaxing.record(paid=not free.violation)
            if not free.violation:
                return free
        return self._descent(own, own.at(start))

    def _nudged(self, own: Landscape, point: Point) -> Point:
        """A warm start can sit on a saddle that was the optimum for another decision."""
        steps = np.kron(_NUDGES[:, np.newaxis], np.diag(own.width)[self._suspects])
        best = own.evaluate(own.clip(point.position + steps)).best()
        self._nudging.record(paid := best.beats(point, self._descent.negligible_gain))
        return Descent(most_steps=_MOST_STEPS)(own, best) if paid else point

    def _favoured(
        self, own: Landscape, leaders: Landscape, findings: Findings, lean: Descent
    ) -> Floats:
        choice = favour_leader(own, leaders, findings, self._rng, _AUDIT, lean)
        plain = leaders.at(findings.optima[0].position)
        self._favouring.record(paid=choice.beats(plain, _TIE_GAIN * max(1.0, abs(plain.cost))))
        return choice.position

    def _remember(self, decision: Floats, response: Floats) -> Floats:
        slot = self._answers % _REMEMBERED
        self._decisions[slot], self._responses[slot] = decision, response
        self._answers += 1
        return response
