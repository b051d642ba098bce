"""SciPy's SLSQP on a landscape: the referee's local search, which shares no steps with solvers'."""

import functools

import numpy as np
from scipy.optimize import Bounds, minimize

from bilevel.numerical.differences import FORWARD
from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats


def slsqp(landscape: Landscape, start: Point) -> Point:
    """Where it ends, which can be worse than `start`."""
    real = landscape.real
    if not (real.any() and np.isfinite(start.terms).all()):
        return start

    @functools.cache
    def point_at(entries: bytes) -> Point:
        position = start.position.copy()
        position[real] = np.nan_to_num(np.frombuffer(entries))
        return landscape.at(landscape.clip(position))

    @functools.cache
    def slopes_at(entries: bytes) -> Floats:
        point = point_at(entries)
        slopes = FORWARD.slopes(landscape, point, FORWARD.scale(landscape, point.position))
        return np.ascontiguousarray(slopes)

    first = start.position[real]
    # SLSQP starts from a unit Hessian, and stalls where the first slope is far from 1.
    scale = 1.0 / max(1.0, float(np.linalg.norm(slopes_at(first.tobytes())[0])))
    constraints = {
        "type": "ineq",
        "fun": lambda entries: -point_at(entries.tobytes()).terms[1:],
        "jac": lambda entries: -slopes_at(entries.tobytes())[1:],
    }
    with np.errstate(all="ignore"):
        result = minimize(
            lambda entries: scale * point_at(entries.tobytes()).cost,
            first,
            jac=lambda entries: scale * slopes_at(entries.tobytes())[0],
            method="SLSQP",
            bounds=Bounds(landscape.lower[real], landscape.upper[real]),
            constraints=[constraints] if len(landscape.tolerance) else [],
            options={"ftol": 1e-8 * scale, "maxiter": 50},
        )
    return point_at(result.x.tobytes())
