"""A seeded random descent, for several followers side by side or one with only whole variables."""

from typing import NamedTuple

import numpy as np

from bilevel.problem import sign, tie_width
from bilevel.two_level import NOBODY, BilevelProblem, Followers, Response
from bilevel.variables import Floats, uniform_rows

_CHANGES_PER_CHILD = 1.5
_PATIENCE = 20
"""Rounds without a gain for the leader, after which ties count as broken."""
_ROUNDING = 1e-13
"""What a follower may lose while its ties are broken. More would pay the leader for a non-tie."""


class _Effort(NamedTuple):
    starts: int
    rounds: int
    children: int
    """Of each start, in each round."""
    smallest_step: float
    """As a share of a variable's range."""


_SOLVER_EFFORT = _Effort(starts=1, rounds=30, children=48, smallest_step=1e-3)
_REFEREE_EFFORT = _Effort(starts=8, rounds=400, children=32, smallest_step=1e-9)
_TIE_EFFORT = _Effort(starts=1, rounds=200, children=128, smallest_step=1e-4)


def respond(problem: BilevelProblem, leader: Floats, hints: Floats | None = None) -> Response:
    """As solvers get it. A row of `hints` is the first start for its leader row."""
    return _search(problem, leader, hints, _SOLVER_EFFORT)


def best_response(problem: BilevelProblem, leader: Floats, hints: Floats | None = None) -> Response:
    """As the referee gets it: never worse for a follower than what solvers get."""
    response = _search(problem, leader, respond(problem, leader, hints).rows, _REFEREE_EFFORT)
    break_ties(problem, leader, response.rows)
    return response


def _search(
    problem: BilevelProblem, leader: Floats, hints: Floats | None, effort: _Effort
) -> Response:
    rows = np.empty((len(leader), problem.follower.space.size))
    for index, decision in enumerate(leader):
        hint = None if hints is None else hints[index]
        rows[index] = _Neighbourhood(problem, decision, effort).descend(hint)
    gaps = np.full((len(leader), problem.follower.parties), np.inf)
    evaluations = gaps.size * effort.starts * effort.rounds * effort.children
    return Response(rows, gaps, evaluations, ties_proved=False)


def break_ties(problem: BilevelProblem, leader: Floats, rows: Floats) -> None:
    """Move responses, in place, towards what the leader prefers, at no loss to any follower."""
    for decision, row in zip(leader, rows, strict=True):
        row[:] = _Neighbourhood(problem, decision, _TIE_EFFORT).favour_leader(row)


class _Neighbourhood:
    """Random changes to the responses to one leader decision, evaluated a batch at a time."""

    def __init__(self, problem: BilevelProblem, decision: Floats, effort: _Effort) -> None:
        self._problem, self._effort = problem, effort
        self._rng = np.random.default_rng(0)  # The same decision always gets the same answer.
        self._leader = np.tile(decision, (effort.starts * effort.children, 1))
        self._entries = Followers(*(part[0] for part in problem.followers(self._leader[:1])))
        self._owned = self._entries.owner != NOBODY

    def descend(self, hint: Floats | None) -> Floats:
        """Each follower keeps its own best entries, since no other's value depends on them."""
        starts, owner = self._effort.starts, self._entries.owner
        shares = np.bincount(owner[self._owned], minlength=self._problem.follower.parties)[owner]
        children = self._uniform((starts, self._effort.children))
        if hint is not None:
            children[0, 0] = hint
        for _ in range(self._effort.rounds - 1):
            parents = self._select(children)
            children = self._mutate(parents, _CHANGES_PER_CHILD / np.maximum(shares, 2))
        return self._select(self._select(children)[np.newaxis])[0]

    def favour_leader(self, row: Floats) -> Floats:
        problem, direction = self._problem, sign(self._problem.follower.sense)
        (merit,), (allowed,) = problem.evaluate_followers(self._leader[:1], row[np.newaxis])
        least = direction * merit - _ROUNDING * np.abs(merit)
        chance = _CHANGES_PER_CHILD / max(self._owned.sum(), 2)
        idle = 0
        for _ in range(self._effort.rounds):
            (children,) = self._mutate(row[np.newaxis], chance)
            problem.repair_follower(self._leader, children)
            children[0] = row
            result = problem.evaluate(self._leader, children)
            loses = (direction * result.follower_values < least) | (
                result.follower_violation > allowed
            )
            keys = -sign(problem.sense) * result.value, result.violation, loses.any(axis=1)
            row = children[best := np.lexsort(keys)[0]]
            gains = [key[0] - key[best] > tie_width(key[0]) for key in keys[:2]]
            if (idle := 0 if any(gains) else idle + 1) == _PATIENCE:
                break
        return row

    def _select(self, children: Floats) -> Floats:
        """From (starts, children, entries) to each start's best, follower by follower."""
        starts, count, size = children.shape
        rows = np.ascontiguousarray(children.reshape(starts * count, size))
        self._problem.repair_follower(self._leader[: len(rows)], rows)
        values, violation = self._problem.evaluate_followers(self._leader[: len(rows)], rows)
        keys = np.stack([-sign(self._problem.follower.sense) * values, violation])
        # Searching backwards lets a child replace an equal parent, and so cross a plateau.
        best = count - 1 - np.lexsort(keys.reshape(2, starts, count, -1)[:, :, ::-1], axis=1)[:, 0]
        chosen = best[:, np.newaxis, self._entries.owner]
        return np.take_along_axis(rows.reshape(children.shape), chosen, axis=1)[:, 0]

    def _uniform(self, shape: tuple[int, int]) -> Floats:
        _, lower, upper = self._entries
        rows = uniform_rows(self._rng, shape, lower, upper, self._problem.follower.space.whole)
        return np.where(self._owned, rows, lower)

    def _mutate(self, parents: Floats, chance: Floats | float) -> Floats:
        """Children of shape (starts, children, entries). Each start's first is its parent."""
        rng, space, (_, lower, upper) = self._rng, self._problem.follower.space, self._entries
        shape = len(parents), self._effort.children
        parents = parents[:, np.newaxis]
        scale = self._effort.smallest_step ** (rng.random((*shape, 1)) ** 2)
        noise = rng.standard_normal((*shape, space.size))
        steps = noise * scale * (upper - lower)
        steps = np.where(space.whole, np.copysign(np.ceil(np.abs(steps)), noise), steps)
        moved = np.where(space.categorical, self._uniform(shape), parents + steps)
        changed = (rng.random(moved.shape) < chance) & self._owned
        changed[:, 0] = False
        return np.where(changed, np.clip(moved, lower, upper), parents)
