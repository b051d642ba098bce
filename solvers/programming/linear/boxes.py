"""For a follower with whole variables: branching on the leader's variables that it sees.

A response stays feasible in some box of decisions, and there the follower does at least as well.
That box gets this limit, and the rest is cut into boxes. With whole linking variables each step
settles at least one decision, so the search ends.
"""

import math
from typing import NamedTuple

import numpy as np

from bilevel.linear import LinearProblem
from bilevel.linear.follower import Reply
from bilevel.linear.matrices import Ranges
from bilevel.linear.program import TOLERANCE
from bilevel.variables import Floats, Integers
from solvers.programming.linear.tree import Tree
from solvers.run import Run

_THINNEST = 1e-7
"""A continuous variable's interval is not split below this share of its size."""


class Box(NamedTuple):
    bounds: Ranges
    ceiling: float = math.inf
    """On the follower's cost."""


def linking_columns(problem: LinearProblem) -> Integers:
    """The leader's variables that can move one of the follower's constraints on its own."""
    matrices = problem.matrices
    rows = matrices.follower.matrix[matrices.follower.matrix[:, matrices.y].any(axis=1)]
    free = matrices.bounds.lower < matrices.bounds.upper
    return np.flatnonzero((rows.any(axis=0) & free)[matrices.x])


class BoxTree(Tree[Box]):
    def __init__(self, problem: LinearProblem, run: Run) -> None:
        super().__init__(problem, run)
        matrix, rows = self.matrices.follower.matrix, self.matrices.follower.rows
        normals, limits = np.vstack([matrix, -matrix]), np.append(rows.upper, -rows.lower)
        kept = np.isfinite(limits) & normals[:, self.matrices.y].any(axis=1)
        self._normals, self._limits = normals[kept], limits[kept]
        self._linking = linking_columns(problem)

    def root(self) -> Box:
        return Box(self.matrices.bounds)

    def region(self, node: Box) -> tuple[Ranges, Ranges]:
        rows = self.rows.copy()
        rows.upper[-1] = node.ceiling
        return node.bounds, rows

    def branch(self, node: Box, point: Floats, reply: Reply) -> list[Box] | None:
        ceiling = self.problem.exact_follower.tie_ceiling(reply.row)
        if reply.gap == math.inf or ceiling >= node.ceiling:
            return None
        x = point[self.matrices.x]
        slack = np.maximum(self._limits - self._normals @ np.append(x, reply.row), 0.0)
        safe, children = node.bounds.copy(), []
        room = np.maximum(x - safe.lower[: len(x)], safe.upper[: len(x)] - x)
        demand = (np.abs(self._normals[:, : len(x)]).T / (slack + TOLERANCE)).max(1, initial=0.0)
        for column in self._linking[np.argsort(demand[self._linking] * room[self._linking])]:
            reach = [self._reach(safe, x, column, end, slack) for end in (0, 1)]
            for end in 0, 1:
                edge = x[column] + (2 * end - 1) * reach[end]
                if reach[end] < abs(safe[end][column] - x[column]):
                    pieces = self._beyond(safe, column, end, edge)
                    if pieces is None:
                        return None
                    children += [Box(piece, node.ceiling) for piece in pieces]
                    safe[end][column] = edge
            normal = self._normals[:, column]
            moved = np.select([normal > 0, normal < 0], reach[::-1])
            slack = np.maximum(slack - np.abs(normal) * moved, 0.0)
        return [*children, Box(safe, ceiling)]

    def _reach(self, box: Ranges, x: Floats, column: int, end: int, slack: Floats) -> float:
        """How far a variable can move towards one end while the response stays feasible."""
        normal = (2 * end - 1) * self._normals[:, column]
        steps = (slack[normal > 0] + TOLERANCE / 100) / normal[normal > 0]
        reach = min(steps.min(initial=math.inf), abs(box[end][column] - x[column]))
        return np.floor(reach) if self.matrices.whole[column] else reach

    def _beyond(self, box: Ranges, column: int, end: int, edge: float) -> list[Ranges] | None:
        """The part of `box` past `edge`. None if that is too thin to split."""
        piece = box.copy()
        if self.matrices.whole[column]:
            piece[1 - end][column] = edge + 2 * end - 1
            return [piece]
        # A continuous piece keeps its edge, where the same point could come up for ever: halve it.
        size = max(1.0, abs(edge))
        width = min(abs(box[end][column] - edge), 1e3 * size)
        if width < _THINNEST * size:
            return None
        far = box.copy()
        piece[1 - end][column] = edge
        piece[end][column] = far[1 - end][column] = edge + (2 * end - 1) * width / 2
        return [piece, far]
