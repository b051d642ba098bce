"""Local descent on a landscape's real entries, by sequential quadratic programming.

SciPy's SLSQP forgets its curvature between calls. A follower that is solved again for each of many
nearby leader decisions needs a few steps with that curvature, and dozens without.
"""

import math

import numpy as np
from scipy.optimize import nnls

from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Flags, Floats

_MOST_BACKTRACKS = 12
_FIRST_STEP = 0.1
"""As a share of the box, while no curvature is known."""
_ROUNDING = 4e-15
_SLACK = 1e-3
"""The share of its tolerance by which a constraint is widened, so that equalities have room."""
_REPAIRS = (1.0, 0.3, 0.03)
"""The shares of the violation that a step tries to remove, until the linear model allows one."""


class Differences:
    """Finite differences within the bounds, each Jacobian as one batch."""

    def __init__(self, step: float, resolution: float, *, central: bool) -> None:
        self.step, self.central = step, central
        self.resolution = resolution
        """Shorter moves are lost in the slopes' errors. Like `step`, it is a share of `scale`."""

    @staticmethod
    def scale(landscape: Landscape, position: Floats) -> Floats:
        return np.minimum(landscape.width, np.maximum(np.abs(position), 1.0))[landscape.real]

    def slopes(self, landscape: Landscape, point: Point, scale: Floats) -> Floats:
        """Shape (terms, real entries). A slope that is undefined counts as 0."""
        real = landscape.real
        here, size = point.position[real], len(scale)
        ahead, behind = here + self.step * scale, here - self.step * scale
        if self.central:
            ahead = np.minimum(ahead, landscape.upper[real])
            behind = np.maximum(behind, landscape.lower[real])
            moved = np.concatenate([ahead, behind])
        else:
            ahead = moved = np.where(ahead > landscape.upper[real], behind, ahead)
            behind = here
        rows = point.position[np.newaxis].repeat(len(moved), axis=0)
        index = np.arange(len(moved))
        rows[index, real.nonzero()[0][index % size]] = moved
        terms = landscape.terms(rows)
        slopes = (terms[:size] - (terms[size:] if self.central else point.terms)).T / (
            ahead - behind
        )
        return slopes if math.isfinite(slopes.sum()) else np.where(np.isfinite(slopes), slopes, 0.0)


FORWARD = Differences(3e-8, 1e-7, central=False)
CENTRAL = Differences(3e-6, 1e-10, central=True)


class Descent:
    """Keeps what it learns of the curvature from one call to the next."""

    def __init__(self, differences: Differences = FORWARD, most_steps: int = 80) -> None:
        self._differences, self._most_steps = differences, most_steps
        self.negligible_gain = 0.0
        """A step that promises no more than this is the last."""
        self._factor: Floats | None = None
        """S, where S·Sᵀ estimates the inverse of the Lagrangian's Hessian."""

    def __call__(self, landscape: Landscape, start: Point) -> Point:
        """A local optimum, or else the best point met on the way."""
        if not (landscape.real.any() and np.isfinite(start.terms).all()):
            return start
        inherited = self._factor is not None
        with np.errstate(all="ignore"):
            point, converged = self._descend(landscape, start)
            if not converged:
                self._factor = None
                if inherited:
                    point, _ = self._descend(landscape, point)
        return point

    def unhindered(self, landscape: Landscape, start: Floats) -> Point:
        """A local optimum without the constraints, which can wall a descent in, far from it."""
        free = landscape.relaxed(len(landscape.tolerance))
        return landscape.at(self(free, free.at(start)).position)

    def _descend(self, landscape: Landscape, point: Point) -> tuple[Point, bool]:
        differences, real = self._differences, landscape.real
        slack, penalty = _SLACK * landscape.tolerance, np.zeros(len(landscape.tolerance))
        scale = differences.scale(landscape, point.position)
        slopes = differences.slopes(landscape, point, scale)
        unscaled = self._factor is None
        if self._factor is None:
            steepness = float(np.linalg.norm(slopes[0] * landscape.width[real])) or 1.0
            self._factor = np.diag(landscape.width[real] * math.sqrt(_FIRST_STEP / steepness))
        factor, best, converged = self._factor, point, False
        for _ in range(self._most_steps):
            excess = point.terms[1:] - slack
            planned = _plan(landscape, point.position, factor, slopes, excess)
            if planned is None:
                break
            whitened, multipliers, left = planned
            move = factor @ whitened
            gain = -float(slopes[0] @ move)
            if len(penalty):
                penalty = np.maximum(1.5 * multipliers, (penalty + 1.5 * multipliers) / 2)
                gain += float(penalty @ (np.maximum(excess, 0.0) - left))
            length = min(float((np.abs(move) / scale).max()) / differences.resolution, 1e15)
            feasible = not len(penalty) or (excess <= slack).all()
            if feasible and (length <= 1 or gain <= _ROUNDING * abs(point.cost)):
                converged = True
                break
            flat = ~slopes[1:].any(axis=1) & (excess <= slack)
            share, moved = _backtrack(landscape, point, move, gain, penalty, length, flat)
            if moved is None:
                converged = length < 1e3
                break
            point = moved
            best = point if point.rank < best.rank else best
            if feasible and gain <= self.negligible_gain and not point.violation:
                converged = True
                break
            scale = differences.scale(landscape, point.position)
            before, slopes = slopes, differences.slopes(landscape, point, scale)
            change = slopes - before
            bend = (change[0] + multipliers @ change[1:]) @ factor
            _learn(factor, share * whitened, bend, rescale=unscaled)
            unscaled = False
        # An earlier point can cost a little less by using up the constraints' tolerances.
        gained_by_tolerance = float(penalty @ landscape.tolerance)
        return best if best.beats(point, gained_by_tolerance) else point, converged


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


def _backtrack(
    landscape: Landscape,
    point: Point,
    move: Floats,
    gain: float,
    penalty: Floats,
    length: float,
    flat: Flags,
) -> tuple[float, Point | None]:
    """The first share of `move` that lowers cost plus penalties enough, and where it leads.

    The model cannot see the `flat` constraints, so a move that breaks one stops just before it.
    """

    def ahead(share: float) -> Point:
        position = point.position.copy()
        position[landscape.real] += share * move
        return landscape.evaluate(landscape.clip(position)[np.newaxis]).point(0)

    def blocked(at: Point) -> bool:
        return at.violation > 0 and bool((at.terms[1:] > landscape.tolerance)[flat].any())

    def merit(at: Point) -> float:
        return at.cost + float(penalty @ np.maximum(at.terms[1:], 0.0)) if len(penalty) else at.cost

    share, before = 1.0, merit(point)
    for _ in range(_MOST_BACKTRACKS):
        if blocked(trial := ahead(share)):
            share, beyond, trial = 0.0, share, point
            while (beyond - share) * length > 1:
                if blocked(middle := ahead((share + beyond) / 2)):
                    beyond = (share + beyond) / 2
                else:
                    share, trial = (share + beyond) / 2, middle
            if share == 0:
                break
        rise = merit(trial) - before
        # The penalties can be far too small at first, so a step towards feasibility counts too.
        if rise <= -1e-4 * share * gain or trial.violation < (1 - share / 10) * point.violation:
            return share, trial
        parabola = share * gain / (2 * (rise + share * gain)) if gain > 0 and rise < math.inf else 0
        share *= min(max(parabola, 0.05), 0.5)
        if share * length < 1:
            break
    return 0.0, None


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
