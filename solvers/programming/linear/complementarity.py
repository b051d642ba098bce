"""For a continuous follower: branching on the inequalities that keep it from doing better.

Along a direction in which the follower gains, an optimal response meets some inequality at once.
Each such inequality gives a child, in which it is tight. Later children may assume that it has no
multiplier, which spares them its work, and no big-M is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import TOLERANCE, Answer, Program
from bilevel.variables import Floats
from solvers.programming.linear.tree import Tree
from solvers.run import Run

_FIRST_OFFER_NODES, _NODES_PER_OFFER = 16, 128
"""Asking the follower costs several LP nodes, and only gives earlier solutions."""
_CAP_RATIO = 1e6
"""Between the nearest condition's multiplier and the farthest's. It goes by rank, in any units."""


class Pattern(NamedTuple):
    region: Ranges
    answer: Answer
    tight: tuple[int, ...] = ()
    """Indices of the follower's conditions, like `unpriced`."""
    unpriced: tuple[int, ...] = ()


class ComplementarityTree(Tree[Pattern]):
    def __init__(self, problem: LinearProblem, run: Run) -> None:
        super().__init__(problem, run)
        normals, cost = self.conditions.normals, problem.exact_follower.cost
        self._lengths = np.linalg.norm(normals, axis=1)
        # Multipliers, within caps, cancel as large a multiple of the follower's cost as they can.
        self._pricing = Program(np.vstack([normals[:, self.matrices.y], cost]).T, warm=True)
        self._multiple = np.append(np.zeros(len(normals)), -1.0)
        self._balanced = Ranges(np.zeros(len(cost)), np.zeros(len(cost)))
        self._nodes_per_offer = 1 if self.matrices.whole.any() else _NODES_PER_OFFER
        self._next_offer_nodes = min(_FIRST_OFFER_NODES, self._nodes_per_offer)

    def root(self) -> Pattern:
        return Pattern(self.everywhere, self.relax(self.everywhere))

    def answer(self, node: Pattern) -> Answer:
        return node.answer

    def known_bound(self, node: Pattern) -> float:
        return node.answer.bound

    def branch(self, node: Pattern, point: Floats, bound: float) -> list[Pattern | None]:
        slack = np.maximum(self.conditions.limits - self.conditions.normals @ point, 0.0)
        distances = slack / self._lengths
        distances /= max(1.0, distances.max(initial=0.0))
        blocking = self._blocking(node, distances)
        if (
            blocking is None
            or distances[blocking].min(initial=1.0) <= TOLERANCE
            or self.nodes + len(blocking) >= self._next_offer_nodes
        ):
            self.offer(point)
            self._next_offer_nodes = self.nodes + self._nodes_per_offer
        if blocking is None or bound >= self.cutoff:
            return [None]
        # The most promising child comes last, where it may assume the most.
        parts = sorted(
            ((which, *self._tightened(node.region, which)) for which in blocking),
            key=lambda part: -part[2].bound,
        )
        order = [which for which, _, _ in parts]
        return [
            Pattern(region, answer, (*node.tight, which), (*node.unpriced, *order[:place]))
            for place, (which, region, answer) in enumerate(parts)
        ]

    def _blocking(self, node: Pattern, distances: Floats) -> list[int] | None:
        """Conditions of which one is tight at each of the node's bi-level feasible points.

        They are those whose caps bind, and the LP's dual is the direction that they block. Lower
        caps on far conditions make them few and far. None if no direction is left, or on failure.
        """
        nearer = np.sort(distances).searchsorted(distances - TOLERANCE)
        caps = np.append(_CAP_RATIO ** (1 - nearer / len(nearer)), math.inf)
        caps[list(node.unpriced)] = 0.0
        caps[list(node.tight)] = caps[:-1][self.conditions.is_equality] = math.inf
        allowed = Ranges(np.zeros(len(caps)), caps)
        if self._pricing.relax(self._multiple, allowed, self._balanced, self.limit).point is None:
            return None
        binds = self._pricing.reduced_costs() < 0
        return np.flatnonzero(binds & (caps > 0) & (caps < math.inf)).tolist()

    def _tightened(self, region: Ranges, which: int) -> tuple[Ranges, Answer]:
        region = region.copy()
        self.conditions.require(region, which, self.conditions.limits[which], math.inf)
        return region, self.relax(region)
