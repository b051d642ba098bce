"""One follower's problem at one leader decision, and its optimum with ties going to the leader."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bilevel.errors import InputError
from bilevel.levels import Constraint, Level
from bilevel.numerical.descent import Descent
from bilevel.numerical.exploration import Effort, Findings
from bilevel.numerical.landscape import Landscape, Point, tie_margin
from bilevel.problem import sign
from bilevel.two_level import BilevelProblem
from bilevel.variables import Blocks, Floats

Count = Callable[[int, int], None]
"""Is told of leader and follower evaluations before they are made."""

_LEANING = 0.01
"""The weight of the leader's objective beside the follower's, each in units of its spread."""
_SPREAD_SAMPLES = 8


class LevelTerms:
    """One level's cost and constraint values, as a landscape needs them."""

    def __init__(
        self, level: Level, constraints: Sequence[Constraint], probe: tuple[Blocks, Blocks]
    ):
        """`probe` is any point, at which the constraints' values are counted."""
        self._level, self._constraints = level, constraints
        self._sign = -sign(level.sense)
        sizes = [level.excess(constraint, *probe).size for constraint in constraints]
        self.tolerance = np.repeat([float(c.tolerance) for c in constraints], sizes)

    def __call__(self, x: Blocks, y: Blocks) -> Floats:
        cost = self._sign * self._level.values(x, y)
        if not self._constraints:
            return cost
        columns = [self._level.excess(c, x, y).reshape(len(cost), -1) for c in self._constraints]
        return np.concatenate([cost, *columns], axis=1)


class NumericalFollower:
    """A lone follower who answers leader decisions from evaluations alone."""

    def __init__(self, problem: BilevelProblem, count: Count) -> None:
        space = problem.follower.space
        if not np.isfinite(space.upper - space.lower).all():
            raise InputError(f"{problem.name}: {problem.unbounded_because}")
        self._problem, self._count = problem, count
        probe = problem.blocks(problem.leader.space.anchor[np.newaxis], space.anchor[np.newaxis])
        coupling = [c for c in problem.leader.constraints if not c.leader_only]
        self._own_terms = LevelTerms(problem.follower, problem.follower.constraints, probe)
        self._leader_terms = LevelTerms(problem.leader, coupling, probe)
        count(int(bool(coupling)), int(bool(problem.follower.constraints)))

    def views(self, decision: Floats) -> tuple[Landscape, Landscape]:
        """The follower's entries at one leader decision, as it sees them and as the leader does."""
        problem, space, row = self._problem, self._problem.follower.space, decision[np.newaxis]

        def blocks(positions: Floats) -> tuple[Blocks, Blocks]:
            leader = row.repeat(len(positions), axis=0)
            problem.repair_follower(leader, positions)
            return problem.blocks(leader, positions)

        def own_terms(positions: Floats) -> Floats:
            self._count(0, len(positions))
            return self._own_terms(*blocks(positions))

        def leader_terms(positions: Floats) -> Floats:
            self._count(len(positions), 0)
            return self._leader_terms(*blocks(positions))

        _, (lower,), (upper,) = problem.followers(row)
        box = lower, upper, space.whole, space.categorical
        return (
            Landscape(*box, own_terms, self._own_terms.tolerance),
            Landscape(*box, leader_terms, self._leader_terms.tolerance),
        )


def favour_leader(
    own: Landscape,
    leader: Landscape,
    findings: Findings,
    rng: np.random.Generator,
    effort: Effort,
    lean: Descent,
) -> Point:
    """Among the follower's optima the one that the leader likes best, as a point of `leader`.

    Optima may form a continuum. So `lean` first takes the follower towards the leader's objective
    and constraints. It then descends alone, and the result counts if it has lost nothing.
    """
    optimum = findings.optima[0]
    choice = leader.evaluate(np.array([point.position for point in findings.optima])).best()
    if optimum.violation or not own.real.any():
        return choice
    weight = _LEANING * findings.spread / leader.evaluate(own.sample(rng, _SPREAD_SAMPLES)).spread()

    def leaning_terms(positions: Floats) -> Floats:
        ours, theirs = own.terms(positions), leader.terms(positions)
        return np.hstack([ours[:, :1] + weight * theirs[:, :1], ours[:, 1:], theirs[:, 1:]])

    tolerance = np.concatenate([own.tolerance, leader.tolerance])
    leaning, position = replace(own, terms=leaning_terms, tolerance=tolerance), choice.position
    if choice.violation and len(own.tolerance):  # The follower's constraints may lie in the way.
        position = Descent().unhindered(leaning, position, len(own.tolerance)).position
    position = lean(leaning, leaning.at(position)).position
    settled = effort.descend(own, own.at(position))
    if optimum.beats(settled, tie_margin(optimum.cost, findings.spread)):
        return choice
    leant = leader.at(settled.position)
    return leant if leant.beats(choice, 0.0) else choice
