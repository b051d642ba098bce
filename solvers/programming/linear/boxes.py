"""For a follower with whole variables: branching on the leader's variables that it sees.

A response stays feasible in some box of decisions, and there the follower does at least as well.
That box gets this limit, and the rest is cut into boxes. With whole linking variables each such
branching settles at least one decision, so the search ends. Branching on a step is tried first,
since it removes far more where it applies.
"""

import math

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import TOLERANCE, Answer
from bilevel.variables import Floats, Integers
from solvers.programming.linear.steps import Steps
from solvers.programming.linear.tree import Tree
from solvers.run import Run

_THINNEST = 1e-7
"""A continuous variable's interval is not split below this share of its size."""


def linking_columns(problem: LinearProblem) -> Integers:
    """The leader's variables that can move a constraint on the follower's."""
    matrices = problem.matrices
    rows = matrices.follower.matrix[matrices.follower.matrix[:, matrices.y].any(axis=1)]
    free = matrices.bounds.lower < matrices.bounds.upper
    return np.flatnonzero((rows.any(axis=0) & free)[matrices.x])


class BoxTree(Tree[Ranges]):
    """A node is its region."""

    def __init__(self, problem: LinearProblem, run: Run) -> None:
        super().__init__(problem, run)
        self._linking = linking_columns(problem)
        self._steps = Steps(problem, self.conditions)

    def root(self) -> Ranges:
        return self.everywhere

    def answer(self, node: Ranges) -> Answer:
        return self.relax(node)

    def branch(self, node: Ranges, point: Floats, bound: float) -> list[Ranges | None]:
        reply = self.offer(point)
        if bound >= self.cutoff or reply.gap == math.inf:
            return [None]
        if (parts := self._steps.split(node, point, reply.row)) is not None:
            return [*parts]
        follower = self.problem.exact_follower
        cost = float(follower.cost @ reply.row)
        if (ceiling := cost + follower.tie_width(cost)) >= node.upper[-1]:
            return [None]
        safe, children = self._carve(node, point[self.matrices.x], reply.row)
        safe.upper[-1] = ceiling
        return [*children, safe]

    def _carve(
        self, region: Ranges, x: Floats, response: Floats
    ) -> tuple[Ranges, list[Ranges | None]]:
        """A box around `x` in which `response` stays feasible, and the rest of the region."""
        normals, linking = self.conditions.normals, self._linking
        slack = np.maximum(self.conditions.limits - normals @ np.append(x, response), 0.0)
        safe, rest = region.copy(), []
        demand = (np.abs(normals[:, linking]).T / (slack + TOLERANCE)).max(axis=1, initial=0.0)
        for column in linking[np.argsort(demand * (safe.upper - safe.lower)[linking])]:
            normal, whole, reach = normals[:, column], self.matrices.whole[column], [0.0, 0.0]
            for end, way in enumerate((-1, 1)):
                room, nearing = abs(safe[end][column] - x[column]), way * normal > 0
                steps = (slack[nearing] + whole * TOLERANCE / 100) / np.abs(normal[nearing])
                reach[end] = steps.min(initial=room)
                if reach[end] < room:
                    reach[end] = np.floor(reach[end]) if whole else reach[end]
                    edge = x[column] + way * reach[end]
                    rest += self._beyond(safe, column, end, edge)
                    safe[end][column] = edge
            moved = np.select([normal < 0, normal > 0], reach)
            slack = np.maximum(slack - np.abs(normal) * moved, 0.0)
        return safe, rest

    def _beyond(self, box: Ranges, column: int, end: int, edge: float) -> list[Ranges | None]:
        """The part of `box` past `edge`."""
        near, far, way = box.copy(), box.copy(), 2 * end - 1
        if self.matrices.whole[column]:
            far[1 - end][column] = edge + way
            return [far]
        # A continuous piece keeps its edge, where the same point could come up for ever: halve it.
        size = max(1.0, abs(edge))
        width = min(abs(box[end][column] - edge), 1e3 * size)
        if width < _THINNEST * size:
            return [None]
        near[1 - end][column] = edge
        near[end][column] = far[1 - end][column] = edge + way * width / 2
        return [near, far]
