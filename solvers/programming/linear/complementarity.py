"""For a continuous follower: branching on its optimality conditions (Bard and Moore, 1990).

A response is optimal when multipliers exist that are zero on every inequality with slack. A node
holds some inequalities tight and the multipliers of others at zero, so it needs no big-M.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import TOLERANCE, Program
from bilevel.variables import Floats
from solvers.programming.linear.tree import Tree
from solvers.run import Run

_NODES_PER_OFFER = 32
"""Asking the follower costs more than a node, and only gives earlier solutions."""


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

    def branch(self, node: Pattern, point: Floats, bound: float) -> list[Pattern | None]:
        """Find the multipliers with the least duality gap, and branch where most of it lies.

        The child that drops that multiplier has the same point, so it is branched on at once.
        """
        conditions, cost = self.conditions, self.problem.exact_follower.cost
        if self.nodes % _NODES_PER_OFFER == 1:
            self.offer(point)
        loose = ~conditions.is_equality
        loose[list(node.tight)] = False
        slack = np.where(loose, np.maximum(conditions.limits - conditions.normals @ point, 0), 0.0)
        slack /= max(1.0, slack.max(initial=0.0))
        allowed = Ranges(np.zeros(len(slack)), np.full(len(slack), np.inf))
        allowed.upper[list(node.unpriced)] = 0.0
        children: list[Pattern | None] = []
        while cost.any() and bound < self.cutoff:
            status, gap, prices = self._prices.relax(slack, allowed, Ranges(cost, cost), self.limit)
            if prices is None:
                return children if status == "infeasible" else [None]
            if not (undecided := loose & (prices > 0)).any():
                break  # Every point that is left is bi-level feasible.
            if gap <= TOLERANCE:
                self.offer(point)
            which = int(np.where(undecided, prices * slack, -1.0).argmax())
            children.append(node._replace(tight=(*node.tight, which)))
            node = node._replace(unpriced=(*node.unpriced, which))
            allowed.upper[which] = 0.0
        self.offer(point)
        return [*children, None]
