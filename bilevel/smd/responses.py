"""The follower's optimistic d, as a function of b, where it is more than a formula."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from bilevel.levels import Constraint
from bilevel.smd.terms import squared_norm
from bilevel.variables import Floats

OPEN_END = 1e-5
"""How far an open end of a range is moved inward."""
RING_RANGE = (-1 + OPEN_END, math.e - 1)
QUARTER_TURN = math.pi / 4 - OPEN_END

_INSIDE = 1e-9
"""The outer edge of a ring is itself infeasible."""


def smd11(b: Floats) -> Floats:
    """Any z of length 1 is optimal, and the leader's constraint allows only the diagonal."""
    diagonal = np.minimum(1 / math.sqrt(b.shape[1]), b + 1)
    return np.exp(b - _if_on_sphere(diagonal, b, 1.0))


def smd12(b: Floats) -> Floats:
    """Any z of length 1 is optimal. The leader needs z ≥ 0, and prefers the least Σ |b − z|."""
    reach = math.tan(QUARTER_TURN)
    preferred = np.array([_nearest_unit_vector(row, reach) for row in b])
    z = _if_on_sphere(preferred, b, reach)
    return np.clip(np.arctan(b - z), -QUARTER_TURN, QUARTER_TURN)


def _if_on_sphere(z: Floats, b: Floats, reach: float) -> Floats:
    """`z` where it has length 1, and elsewhere another optimum, which the leader cannot accept."""
    farthest = b + np.copysign(reach, b)
    other = farthest / np.linalg.norm(farthest, axis=1, keepdims=True)
    return np.where((1 - squared_norm(z) <= Constraint.tolerance)[:, np.newaxis], z, other)


def _nearest_unit_vector(b: Floats, reach: float) -> Floats:
    z = np.minimum(np.maximum(b, 0), b + reach)
    order = np.argsort(-b, kind="stable")
    if z @ z > 1:
        # Cap the largest entries at one level, taking in more until the next is below it.
        for capped in range(1, len(z) + 1):
            rest = z[order[capped:]]
            level = math.sqrt(max(1 - rest @ rest, 0) / capped)
            if not (rest > level).any():
                return np.minimum(z, level)
    for entry in order:
        z[entry] = min(b[entry] + reach, math.sqrt(z[entry] ** 2 + max(1 - z @ z, 0)))
    return z


def smd9_on_a_ring(b: Floats) -> tuple[float, Floats]:
    """‖c‖ and d for one b whose free optimum lies between two rings. Searched, so not proved."""
    free = np.expm1(b)
    outer = math.ceil(free @ free)
    inner = outer - 0.5 - _INSIDE

    def misfit(d: Floats) -> float:
        return float(squared_norm(b - np.log1p(d)))

    # On the outer ring, c makes up whatever length d lacks.
    outward = _best_in_ball(lambda d: misfit(d) + outer - float(d @ d), free, outer)
    inward = _best_in_ball(misfit, free, inner)
    missing = max(outer - float(outward @ outward), 0.0)
    return (
        (math.sqrt(missing), outward) if misfit(outward) + missing < misfit(inward) else (0, inward)
    )


def _best_in_ball(cost: Callable[[Floats], float], free: Floats, square: float) -> Floats:
    """The best of local searches from `free`, and from it with each entry pushed either way."""

    def into_ball(d: Floats) -> Floats:
        return d * math.sqrt(square / max(float(d @ d), square))

    pushed = [
        np.where(entry, end, free) for entry in np.eye(len(free)) for end in (0, RING_RANGE[1])
    ]
    optima = [
        minimize(
            cost,
            into_ball(start),
            method="SLSQP",
            jac="3-point",
            bounds=[RING_RANGE] * len(free),
            constraints={"type": "ineq", "fun": lambda d: square - d @ d, "jac": lambda d: -2 * d},
            options={"ftol": 1e-14},
        ).x
        for start in [free, *pushed]
    ]
    return min(map(into_ball, optima), key=cost)
