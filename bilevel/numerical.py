"""A follower for problems with no exact one: SciPy's SLSQP from several fixed starts."""

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from bilevel.errors import InputError
from bilevel.problem import sign
from bilevel.two_level import BilevelProblem, Response
from bilevel.variables import Floats

SOLVER_STARTS = 3
REFEREE_STARTS = 16

_STEP = 1e-7
"""For finite differences, as a share of a variable's range."""
_TIE = 1e-6
"""Local optima this close tie. SLSQP does not resolve the exact followers' 1e-9."""


def respond(problem: BilevelProblem, leader: Floats, starts: int) -> Response:
    """The best local optimum for each leader row. Nothing is proved, so the gap is infinite."""
    space = problem.follower.space
    if space.whole.any() or problem.follower.parties > 1:
        raise InputError(
            f"{problem.name}: the numerical follower needs one follower with real variables; "
            "give the problem its own `respond` and `best_response`"
        )
    # The sequence's first point is a corner, where SLSQP often cannot move.
    unit_starts = qmc.Halton(space.size, scramble=False).random(starts + 1)[1:]
    points = space.lower + unit_starts * (space.upper - space.lower)
    rows, evaluations = np.empty((len(leader), space.size)), 0
    for index, decision in enumerate(leader):
        search = _LocalSearch(problem, decision)
        optima = np.array([search.descend(point) for point in points])
        rows[index] = optima[_choose(problem, decision, optima)]
        evaluations += search.evaluations + len(optima)
    return Response(rows, np.full((len(leader), 1), np.inf), evaluations)


def _choose(problem: BilevelProblem, decision: Floats, optima: Floats) -> int:
    """The follower's best feasible optimum, with ties going to the leader."""
    result = problem.evaluate(np.tile(decision, (len(optima), 1)), optima)
    violation = result.follower_violation[:, 0]
    merit = sign(problem.follower.sense) * result.follower_values[:, 0]
    best = merit[violation == violation.min()].max()
    worse = merit < best - _TIE * max(1.0, abs(best))
    leader_cost = -sign(problem.sense) * result.value
    return int(np.lexsort((leader_cost, result.violation, worse, violation))[0])


class _LocalSearch:
    """SLSQP on one follower, with each finite-difference Jacobian as a single batch."""

    def __init__(self, problem: BilevelProblem, decision: Floats) -> None:
        self._problem = problem
        self._space = problem.follower.space
        self._leader = np.tile(decision, (self._space.size, 1))
        self._terms_at: dict[bytes, Floats] = {}
        self._slopes_at: dict[bytes, Floats] = {}
        self.evaluations = 0

    def descend(self, start: Floats) -> Floats:
        constraints = {
            "type": "ineq",
            "fun": lambda point: -self._terms(point)[1:],
            "jac": lambda point: -self._slopes(point)[1:],
        }
        # SLSQP starts from a unit Hessian, and stalls where the first slope is far from 1.
        scale = 1.0 / max(1.0, float(np.linalg.norm(self._slopes(start)[0])))
        result = minimize(
            lambda point: scale * self._terms(point)[0],
            start,
            jac=lambda point: scale * self._slopes(point)[0],
            method="SLSQP",
            bounds=list(zip(self._space.lower, self._space.upper, strict=True)),
            constraints=[constraints] if self._problem.follower.constraints else [],
            options={"ftol": 1e-12 * scale, "maxiter": 100},
        )
        return np.clip(result.x, self._space.lower, self._space.upper)

    def _batch(self, points: Floats) -> Floats:
        """One row for each point: the cost, then every constraint value."""
        self.evaluations += len(points)
        level = self._problem.follower
        blocks = self._problem.blocks(self._leader[: len(points)], points)
        columns = [c.function(*blocks).reshape(len(points), -1) for c in level.constraints]
        return np.hstack([-sign(level.sense) * level.values(*blocks), *columns])

    def _terms(self, point: Floats) -> Floats:
        if (key := point.tobytes()) not in self._terms_at:
            self._terms_at[key] = self._batch(point[np.newaxis].copy())[0]
        return self._terms_at[key]

    def _slopes(self, point: Floats) -> Floats:
        if (key := point.tobytes()) not in self._slopes_at:
            steps = _STEP * np.maximum(self._space.upper - self._space.lower, _STEP)
            steps = np.where(point + steps > self._space.upper, -steps, steps)
            moved = self._batch(point + np.diag(steps))
            self._slopes_at[key] = np.ascontiguousarray((moved - self._terms(point)).T / steps)
        return self._slopes_at[key]
