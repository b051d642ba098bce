"""Local descent on a landscape's real entries, by sequential quadratic programming.

SciPy's SLSQP forgets its curvature between calls. A follower that is solved again for each of many
nearby leader decisions needs a few steps with that curvature, and dozens without.
"""

import math

import numpy as np
from scipy.optimize import nnls

from bilevel.numerical.differences import FORWARD, Differences
from bilevel.numerical.landscape import Landscape, Point
from bilevel.numerical.line import Line
from bilevel.variables import Floats

_MOST_STALLS = 4
"""Steps in a row that hardly lower the violation."""
_LEVEL = 1e-3
"""A slope counts as level at this share of the steepest one seen."""
_FIRST_STEP = 0.1
"""As a share of the box, while no curvature is known."""
_ROUNDING = 4e-15
_SLACK = 1e-3
"""The share of its tolerance by which a constraint is widened, so that equalities have room."""
_REPAIRS = (1.0, 0.3, 0.03)
"""The shares of the violation that a step tries to remove, until the linear model allows one."""


class Descent:
    """Keeps what it learns of the curvature from one call to the next."""

    def __init__(self, differences: Differences = FORWARD, most_steps: int = 80) -> None:
        self._differences, self._most_steps = differences, most_steps
        self.negligible_gain = 0.0
        """A step that promises no more than this is the last."""
        self._steepest = 0.0
        self._factor: Floats | None = None
        """S, where S·Sᵀ estimates the inverse of the Lagrangian's Hessian."""

    def __call__(self, landscape: Landscape, start: Point) -> Point:
        """A local optimum, or else the best point met on the way."""
        if not (landscape.real.any() and np.isfinite(start.terms).all()):
            return start
        inherited = self._factor is not None
        with np.errstate(all="ignore"):
            point, converged = self._descend(landscape, start)
            if inherited and not converged:
                self._factor = None
                point, converged = self._descend(landscape, point)
        if not converged:
            self._factor = None
        return point

    def unhindered(self, landscape: Landscape, start: Floats, dropped: int) -> Point:
        """A local optimum without the first constraints, which can wall a descent in."""
        free = landscape.relaxed(dropped)
        return landscape.at(self(free, free.at(start)).position)

    def _descend(self, landscape: Landscape, point: Point) -> tuple[Point, bool]:
        differences, width = self._differences, landscape.width[landscape.real]
        slack, penalty = _SLACK * landscape.tolerance, np.zeros(len(landscape.tolerance))
        scale = differences.scale(landscape, point.position)
        slopes = differences.slopes(landscape, point, scale)
        steepness = math.hypot(*(slopes[0] * width).tolist())
        self._steepest, unscaled = max(self._steepest, steepness), self._factor is None
        if self._factor is None:
            self._factor = np.diag(width * math.sqrt(_FIRST_STEP / (steepness or 1.0)))
        factor, best, converged, stalls = self._factor, point, False, 0
        for _ in range(self._most_steps):
            excess = point.terms[1:] - slack
            if (plan := _plan(landscape, point.position, factor, slopes, excess)) is None:
                break
            whitened, multipliers, left = plan
            move = factor @ whitened
            gain, feasible = -float(slopes[0] @ move), True
            if len(penalty):
                penalty = np.maximum(1.5 * multipliers, (penalty + 1.5 * multipliers) / 2)
                gain += float(penalty @ (np.maximum(excess, 0.0) - left))
                feasible = bool((excess <= slack).all())
            length = min(float((np.abs(move) / scale).max()) / differences.resolution, 1e15)
            if converged := feasible and (length <= 1 or gain <= _ROUNDING * abs(point.cost)):
                break
            line = Line(landscape, point, move, length)
            share, moved = line.search(gain, penalty, slopes[1:])
            if share == 0:
                converged = feasible and length < 1e3
                break
            stalls = stalls + 1 if moved.violation > 0.9 * point.violation > 0 else 0
            point, best = moved, moved if moved.rank < best.rank else best
            converged = feasible and gain <= self.negligible_gain and not point.violation
            if converged or stalls == _MOST_STALLS:
                break
            scale = differences.scale(landscape, point.position)
            before, slopes = slopes, differences.slopes(landscape, point, scale)
            change = slopes - before
            bend = (change[0] + multipliers @ change[1:]) @ factor
            _learn(factor, share * whitened, bend, rescale=unscaled)
            unscaled = False
        # Steps also shrink where the curvature is overrated, but then the slope is still there.
        converged = converged and _slope_left(factor, whitened, width) <= _LEVEL * self._steepest
        # An earlier point can cost a little less by using up the constraints' tolerances.
        gained_by_tolerance = float(penalty @ landscape.tolerance)
        return best if best.beats(point, gained_by_tolerance) else point, converged


def _slope_left(factor: Floats, whitened: Floats, width: Floats) -> float:
    """The length of the Lagrangian's slope that a planned move implies, across the box."""
    try:
        return math.hypot(*(np.linalg.solve(factor.T, whitened) * width).tolist())
    except np.linalg.LinAlgError:
        return math.inf


def _plan(
    landscape: Landscape, position: Floats, factor: Floats, slopes: Floats, excess: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """The model's best move as `factor @ result`, its multipliers, and the violation it leaves."""
    real, free, count = landscape.real, -(slopes[0] @ factor), len(excess)
    move, here = factor @ free, position[real]
    above, below = landscape.upper[real] - here, here - landscape.lower[real]
    over = np.concatenate([excess + slopes[1:] @ move, move - above, -move - below])
    if over.max() <= 0:
        return free, np.zeros(count), np.zeros(count)
    normals, broken = np.concatenate([slopes[1:] @ factor, factor, -factor]), np.maximum(excess, 0)
    # Where a broken constraint is nearly flat, its linear model cannot be met within the bounds.
    reach = np.abs(slopes[1:] * np.where(slopes[1:] > 0, below, above)).sum(axis=1)
    modelled = broken <= reach
    for share in _REPAIRS:
        left = broken - share * np.where(modelled, broken, reach / 2)
        asked = np.concatenate([over[:count] - left, over[count:]])
        if (multipliers := _least_distance(normals, asked)) is not None:
            return free - multipliers @ normals, multipliers[:count] * modelled, left
    return None


def _least_distance(normals: Floats, over: Floats) -> Floats | None:
    """The multipliers of the shortest v with `normals @ v + over <= 0`, if there is such a v.

    Lawson and Hanson reduce this to non-negative least squares.
    """
    lengths = np.sqrt(np.vecdot(normals, normals))
    distances = over / lengths
    usable = np.isfinite(distances)
    multipliers = np.zeros(len(over))
    if (farthest := distances.max(where=usable, initial=0.0)) == 0:
        return multipliers
    system = np.vstack([normals[usable].T / lengths[usable], distances[usable] / farthest])
    target = np.zeros(len(system))
    target[-1] = 1.0
    try:
        weights, residual = nnls(system, target)
    except (RuntimeError, ValueError):  # It did not converge, or the curvature has overflowed.
        return None
    if residual < 1e-6:
        return None
    multipliers[usable] = weights * farthest / (residual**2 * lengths[usable])
    return multipliers


def _learn(factor: Floats, step: Floats, bend: Floats, *, rescale: bool) -> None:
    """Powell's damped BFGS update in place, in coordinates where the Hessian was the identity."""
    square, curvature = float(step @ step), float(step @ bend)
    if not 0 < square < math.inf:
        return
    if rescale and curvature > 0:
        size = math.sqrt(min(square / curvature, 100.0))
        factor *= size
        step, bend, square = step / size, bend * size, square / size**2
    if curvature < 0.2 * square:
        blend = 0.8 * square / (square - curvature)
        bend, curvature = blend * bend + (1 - blend) * step, 0.2 * square
    factor += (factor @ step)[:, np.newaxis] * (
        step / math.sqrt(square * curvature) - bend / curvature
    )
