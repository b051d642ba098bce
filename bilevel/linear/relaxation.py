"""The high-point relaxation, where the leader chooses for both levels, and what follows from it."""

import numpy as np

from bilevel.errors import InputError
from bilevel.linear.matrices import Matrices, Ranges, at_most, joined
from bilevel.linear.program import TOLERANCE, Limit, Program
from bilevel.variables import Floats

_REPAIR_LIMIT = Limit(nodes=100)


def all_constraints(matrices: Matrices) -> tuple[Floats, Ranges]:
    """The follower's rows and then the leader's."""
    follower, leader = matrices.follower, matrices.leader
    return np.vstack([follower.matrix, leader.matrix]), joined(follower.rows, leader.rows)


def with_implied_bounds(matrices: Matrices) -> Matrices:
    """Fill in missing bounds where the constraints imply them, so that solvers can sample.

    The follower's come from its own constraints alone, since it does not heed the leader's.
    """
    bounds, follower = matrices.bounds.copy(), matrices.follower
    if not (missing := np.isinf(bounds)).any():
        return matrices
    columns = np.arange(len(matrices.whole))
    for part, (matrix, rows) in (
        (matrices.x, all_constraints(matrices)),
        (matrices.y, (follower.matrix, follower.rows)),
    ):
        program = Program(matrix, warm=True)
        for end, offset in np.argwhere(missing[:, part]):
            column, direction = part.start + offset, 1.0 - 2 * end
            least = program.relax(direction * (columns == column), matrices.bounds, rows).bound
            if np.isfinite(least):
                bounds[end][column] = direction * np.floor(least - 1e-6 * abs(least))
    return matrices._replace(bounds=bounds)


def require_bounded_follower(matrices: Matrices, names: list[str]) -> None:
    """Look for a direction in which the follower gains for ever. No decision changes those."""
    y, (cost, _) = matrices.y, matrices.own_cost
    if np.isfinite(np.array(matrices.bounds)[:, y]).all():
        return
    matrix, rows = all_constraints(matrices)
    program = Program(np.vstack([matrix[:, y], cost]))
    steps = Ranges(*np.where(np.isinf(matrices.bounds), [[-1.0], [1.0]], 0.0)[:, y])
    cone = joined(Ranges(*np.where(np.isinf(rows), rows, 0.0)), at_most([0.0]))
    own_cone = cone.copy()
    own = len(matrices.follower.matrix)
    own_cone.lower[own:], own_cone.upper[own:] = -np.inf, np.inf
    for gainer, within, cause in (
        (cost, own_cone, "the follower is unbounded: its objective improves"),
        (
            matrices.leader.cost[y],
            cone,
            "the follower's optima are unbounded: among them the leader's objective improves",
        ),
    ):
        _, gain, step = program.relax(gainer, steps, within)
        if step is not None and gain < -TOLERANCE:
            column = int(np.argmin(gainer * step))
            way, end = ("rises", "an upper") if step[column] > 0 else ("falls", "a lower")
            raise InputError(
                f"{cause} without limit as {names[column]!r} {way}; "
                f"give it {end} bound or a constraint"
            )


class Projection:
    """Finds the nearest decision, by summed distance, for which all constraints can hold."""

    def __init__(self, matrices: Matrices) -> None:
        matrix, self._rows = all_constraints(matrices)
        self._x, (row_count, size) = matrices.x, matrix.shape
        count = self._x.stop
        blocks = [
            [matrix, np.zeros((row_count, 2 * count))],
            [np.eye(count, size), np.eye(count), -np.eye(count)],
        ]
        self._program = Program(np.block(blocks), np.append(matrices.whole, [False] * 2 * count))
        self._cost = np.append(np.zeros(size), np.ones(2 * count))
        distances = Ranges(np.zeros(2 * count), np.full(2 * count, np.inf))
        self._bounds = joined(matrices.bounds, distances)

    def nearest(self, x: Floats) -> Floats:
        rows = joined(self._rows, Ranges(x, x))
        point = self._program.solve(self._cost, self._bounds, rows, _REPAIR_LIMIT).point
        return x if point is None else point[self._x]
