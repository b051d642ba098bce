"""For a continuous follower: branching on its optimality conditions (Bard and Moore, 1990).

A response is optimal when multipliers exist that are zero on every inequality with slack. A node
holds some inequalities tight and the multipliers of others at zero, so it needs no big-M.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.follower import Reply
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import Program
from bilevel.variables import Floats
from solvers.programming.linear.tree import Tree
from solvers.run import Run


class Pattern(NamedTuple):
    """Indices of the follower's conditions."""

    tight: tuple[int, ...] = ()
    unpriced: tuple[int, ...] = ()


class ComplementarityTree(Tree[Pattern]):
    def __init__(self, problem: LinearProblem, run: Run) -> None:
        super().__init__(problem, run)
        self._prices = Program(-self.conditions.normals[:, self.matrices.y].T, warm=True)

    def root(self) -> Pattern:
        return Pattern()

    def region(self, node: Pattern) -> Ranges:
        region = self.everywhere.copy()
        for which in node.tight:
            self.conditions.require(region, which, self.conditions.limits[which], math.inf)
        return region

    def branch(self, node: Pattern, point: Floats, reply: Reply) -> list[Pattern | None]:
        """Find the multipliers with the least duality gap, and branch where most of it lies."""
        conditions, cost = self.conditions, self.problem.exact_follower.cost
        loose = ~conditions.is_equality
        loose[list(node.tight)] = False
        if not cost.any():
            return [None]  # The follower is indifferent, so every point is bi-level feasible.
        slack = loose * np.maximum(conditions.limits - conditions.normals @ point, 0.0)
        allowed = Ranges(np.zeros(len(slack)), np.full(len(slack), np.inf))
        allowed.upper[list(node.unpriced)] = 0.0
        status, _, prices = self._prices.solve(slack, allowed, Ranges(cost, cost), self.limit)
        if prices is None:
            return [] if status == "infeasible" else [None]
        if not (undecided := loose & (prices > 0)).any():
            return [None]  # Every point here is bi-level feasible.
        which = int(np.where(undecided, prices * slack, -1.0).argmax())
        return [
            node._replace(unpriced=(*node.unpriced, which)),
            node._replace(tight=(*node.tight, which)),
        ]
