"""The exact follower of a linear problem: its optimum, and then the leader's best tie."""

import math
from typing import NamedTuple

import numpy as np

from bilevel.linear.matrices import Matrices, Ranges, at_most, joined
from bilevel.linear.program import TOLERANCE, Limit, Program
from bilevel.problem import TIE
from bilevel.variables import Floats

SOLVER_LIMIT = Limit(nodes=1_000)
REFEREE_LIMIT = Limit(nodes=50_000)

ROW_TOLERANCE = 10 * TOLERANCE
"""By how much the referee lets a scaled row be broken."""
ROUNDING = 1e-12
"""And by this share of its terms' sizes: in large ones, rounding passes any fixed limit."""


class Reply(NamedTuple):
    row: Floats
    """If the follower has no answer, the point that breaks its constraints least."""
    gap: float
    """Relative. Infinite if it has no answer."""
    ties_proved: bool = False


class Follower:
    """Its rows are the follower's, then the leader's that involve it, then its own cost."""

    def __init__(self, matrices: Matrices) -> None:
        leader, follower, x, y = matrices.leader, matrices.follower, matrices.x, matrices.y
        self.cost, self._value_per_cost = matrices.own_cost
        self._leader_cost = leader.cost[y]
        self._bounds, self._whole = matrices.bounds.part(y), matrices.whole[y]
        coupling = np.count_nonzero(leader.matrix[:, y], axis=1) > 0
        matrix = np.vstack([follower.matrix, leader.matrix[coupling]])
        self._rows = joined(follower.rows, leader.rows.part(coupling))
        self._own = np.arange(len(matrix)) < len(follower.matrix)
        self._on_x, self._on_y = matrix[:, x], matrix[:, y]
        self._program = Program(np.vstack([self._on_y, self.cost]), self._whole)
        self._elastic: Program | None = None

    def reply(self, x: Floats, limit: Limit) -> Reply:
        used, noise = self._on_x @ x, _noise(self._on_x, x)
        strict = Ranges(self._rows.lower - used, self._rows.upper - used)
        rows = Ranges(strict.lower - noise, strict.upper + noise)
        # Room for rounding would move the follower's optimum, perhaps past a limit of the leader's.
        reply = self._reply(self._bounds, strict, rows, limit)
        if reply is None and noise.any():
            reply = self._reply(self._bounds, rows, rows, limit)
        return reply or self._without_answer(rows, limit)

    def tie_width(self, cost: float) -> float:
        """How much more than `cost` another choice of whole variables may cost, and still tie."""
        return TIE * max(abs(cost), 1 / self._value_per_cost)

    def _reply(self, bounds: Ranges, strict: Ranges, rows: Ranges, limit: Limit) -> Reply | None:
        """The optimum within the follower's `strict` rows, and the best tie within all `rows`."""
        own_rows = Ranges(
            np.where(self._own, strict.lower, -np.inf), np.where(self._own, strict.upper, np.inf)
        )
        _, bound, best = self._program.solve(
            self.cost, bounds, joined(own_rows, at_most([np.inf])), limit
        )
        if best is None:
            return None
        cost = float(self.cost @ best)
        gap = max(cost - bound, 0.0) * TIE / self.tie_width(cost)
        choosing = (bounds.lower < bounds.upper)[self._whole].any()
        ceiling = cost + choosing * self.tie_width(cost)
        ceiling += float(_noise(self.cost, best))
        status, _, tie = self._program.solve(
            self._leader_cost, bounds, joined(rows, at_most([ceiling])), limit
        )
        if tie is None:  # Every optimum breaks a constraint of the leader's, or work ran out.
            broken = (rows.excess(self._on_y @ best) > TOLERANCE).any()
            return Reply(best, gap, status == "infeasible" and bool(broken))
        if choosing and not self._whole.all():
            # The tolerance on ties is for choices, and may not shift the continuous variables.
            held = Ranges(*(np.where(self._whole, tie, end) for end in bounds))
            tie = (self._reply(held, strict, rows, limit) or Reply(tie, gap)).row
        return Reply(tie, gap, status == "optimal" and gap <= TIE)

    def _without_answer(self, rows: Ranges, limit: Limit) -> Reply:
        """A decision that misses by no more than the referee allows still gets an optimal reply."""
        count, size = self._on_y[self._own].shape
        if self._elastic is None:
            matrix = np.hstack([self._on_y[self._own], np.eye(count), -np.eye(count)])
            self._elastic = Program(matrix, np.append(self._whole, np.zeros(2 * count, bool)))
        slack = Ranges(np.zeros(2 * count), np.full(2 * count, np.inf))
        cost = np.append(np.zeros(size), np.ones(2 * count))
        point = self._elastic.solve(
            cost, joined(self._bounds, slack), rows.part(self._own), limit
        ).point
        nearest = np.clip(0.0, *self._bounds) if point is None else point[:size]
        used = self._on_y @ nearest
        if (rows.excess(used)[self._own] <= ROW_TOLERANCE).all():
            widened = Ranges(
                np.where(self._own, np.minimum(rows.lower, used), rows.lower),
                np.where(self._own, np.maximum(rows.upper, used), rows.upper),
            )
            if reply := self._reply(self._bounds, widened, widened, limit):
                return reply
        return Reply(nearest, math.inf)


def _noise(matrix: Floats, point: Floats) -> Floats:
    """How much rounding may add to `matrix` · `point`, beyond what HiGHS tolerates anyway."""
    return np.maximum(ROUNDING / 10 * np.abs(matrix) @ np.abs(point) - TOLERANCE / 10, 0.0)
