"""For a continuous follower: branching on its optimality conditions (Bard and Moore, 1990).

A response is optimal when multipliers exist that are zero on every inequality with slack. A node
holds some inequalities tight and the multipliers of others at zero, so it needs no big-M.
"""

from typing import NamedTuple

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.follower import Reply
from bilevel.linear.matrices import Ranges, joined
from bilevel.linear.program import Program
from bilevel.variables import Floats
from solvers.programming.linear.tree import Tree
from solvers.run import Run


class Pattern(NamedTuple):
    """Indices of inequalities."""

    tight: tuple[int, ...] = ()
    unpriced: tuple[int, ...] = ()


class ComplementarityTree(Tree[Pattern]):
    """The follower's conditions are its bounds and then its rows, each with one or two ends."""

    def __init__(self, problem: LinearProblem, run: Run) -> None:
        super().__init__(problem, run)
        y, follower = self.matrices.y, self.matrices.follower
        self._size = len(self.matrices.whole)
        self._all = joined(self.matrices.bounds, self.rows)
        normals = np.vstack([np.eye(self._size), follower.matrix])
        lower, upper = self._all.part(slice(len(normals)))
        binds = normals[:, y].any(axis=1)
        equalities = binds & (lower == upper)
        self._end, self._index = np.nonzero(np.isfinite([lower, upper]) & binds & ~equalities)
        inwards = 1.0 - 2 * self._end
        self._normals = inwards[:, np.newaxis] * normals[self._index]
        self._level = np.array([lower, upper])[self._end, self._index]
        self._offset = inwards * self._level

        priced = np.vstack([self._normals, normals[equalities], np.zeros(self._size)])[:, y]
        self._prices = Program(priced.T, warm=True)
        self._price_floor = np.where(np.arange(len(priced)) < len(self._index), 0.0, -np.inf)

    def root(self) -> Pattern:
        return Pattern()

    def region(self, node: Pattern) -> tuple[Ranges, Ranges]:
        ranges = self._all.copy()
        for side in node.tight:
            ranges[1 - self._end[side]][self._index[side]] = self._level[side]
        return ranges.part(slice(self._size)), ranges.part(slice(self._size, None))

    def branch(self, node: Pattern, point: Floats, reply: Reply) -> list[Pattern] | None:
        """Find the multipliers with the least duality gap, and branch where most of it lies."""
        count, cost = len(self._index), self.problem.exact_follower.cost
        slack, ceiling = np.zeros_like(self._price_floor), np.full_like(self._price_floor, np.inf)
        slack[:count] = np.maximum(self._normals @ point - self._offset, 0.0)
        slack[list(node.tight)] = ceiling[list(node.unpriced)] = 0.0
        status, _, prices = self._prices.solve(
            slack, Ranges(self._price_floor, ceiling), Ranges(cost, cost), self.limit
        )
        if prices is None:
            return [] if status == "infeasible" else None
        undecided = prices[:count] > 0
        undecided[list(node.tight)] = False
        if not undecided.any():
            return None  # Every point here is bi-level feasible.
        side = int(np.where(undecided, (prices * slack)[:count], -1.0).argmax())
        children = [node._replace(unpriced=(*node.unpriced, side))]
        if self._index[side] not in self._index[list(node.tight)]:  # Not at both ends at once.
            children.append(node._replace(tight=(*node.tight, side)))
        return children
