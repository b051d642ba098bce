"""What sets each SMD problem apart.

The leader chooses x = (a, b) and the follower y = (c, d). A residual z of b and d couples them:

    F = F1(a) ± F2(c) + F3(b) ± ‖z‖²        f = f1(a) + f2(c) + ‖z‖²
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bilevel.smd import responses, terms
from bilevel.smd.responses import OPEN_END, QUARTER_TURN
from bilevel.smd.terms import Term
from bilevel.variables import Floats

WIDE = (-5.0, 10.0)
"""The range of a and c."""


@dataclass(frozen=True, kw_only=True)
class Definition:
    residual_formula: str
    residual: Callable[[Floats, Floats], Floats]
    b_range: tuple[float, float] = WIDE
    d_range: tuple[float, float] = WIDE
    leader_a: Term = terms.SPHERE
    leader_b: Term = terms.SPHERE
    leader_c: Term = terms.SPHERE
    leader_d: Term | None = None
    c_sign: int = -1
    z_sign: int = -1
    """In the leader's objective. At −1 the leader gains from the follower's errors."""
    follower_a: Term = terms.SPHERE
    follower_c: Term = terms.SPHERE
    leader_constraints: tuple[tuple[Term, str], ...] = ()
    """Each with the name of its argument."""
    follower_constraints: tuple[tuple[Term, str], ...] = ()
    best_c: Callable[[int], float] = lambda entries: 0.0
    """Every entry of the follower's optimistic c."""
    best_d: Callable[[Floats], Floats]
    """Its optimistic d, as a function of b."""
    best_x: Callable[[int], float] = lambda entries: 0.0
    """Every entry of the leader's optimum."""


def _cube_corner(entries: int) -> float:
    return 1 / math.sqrt(entries - 1)


_SMD1 = Definition(
    residual_formula="b − tan d",
    residual=lambda b, d: b - np.tan(d),
    d_range=(-math.pi / 2 + OPEN_END, math.pi / 2 - OPEN_END),
    c_sign=1,
    z_sign=1,
    best_d=np.arctan,
)
_SMD2 = Definition(
    residual_formula="b − ln d",
    residual=lambda b, d: b - np.log(d),
    b_range=(-5.0, 1.0),
    d_range=(OPEN_END, math.e),
    best_d=np.exp,
)
_SMD5 = Definition(
    residual_formula="|b| − d²",
    residual=lambda b, d: np.abs(b) - d * d,
    leader_c=terms.ROSENBROCK,
    follower_c=terms.ROSENBROCK,
    best_c=lambda entries: 1.0,
    best_d=lambda b: np.sqrt(np.abs(b)),
)
_SMD10 = replace(
    _SMD1,
    leader_a=terms.SPHERE_AT_TWO,
    leader_b=terms.SPHERE_AT_TWO,
    z_sign=-1,
    follower_c=terms.SPHERE_AT_TWO,
    leader_constraints=((terms.CUBE, "x"),),
    follower_constraints=((terms.CUBE, "c"),),
    best_c=_cube_corner,
    best_x=_cube_corner,
)

DEFINITIONS = {
    1: _SMD1,
    2: _SMD2,
    3: replace(
        _SMD1,
        residual_formula="b² − tan d",
        residual=lambda b, d: b * b - np.tan(d),
        follower_c=terms.RASTRIGIN,
        best_d=lambda b: np.arctan(b * b),
    ),
    4: Definition(
        residual_formula="|b| − ln(1 + d)",
        residual=lambda b, d: np.abs(b) - np.log1p(d),
        b_range=(-1.0, 1.0),
        d_range=(0.0, math.e),
        follower_c=terms.RASTRIGIN,
        best_d=lambda b: np.expm1(np.abs(b)),
    ),
    5: _SMD5,
    6: Definition(
        residual_formula="b − d",
        residual=np.subtract,
        leader_c=terms.SPLIT_FOR_LEADER,
        follower_c=terms.SPLIT_FOR_FOLLOWER,
        best_d=np.copy,
    ),
    7: replace(_SMD2, leader_a=terms.GRIEWANK, follower_a=terms.CUBES),
    8: replace(
        _SMD5,
        residual_formula="b − d³",
        residual=lambda b, d: b - d * d * d,
        leader_a=terms.ACKLEY,
        follower_a=terms.MAGNITUDES,
        best_d=np.cbrt,
    ),
    9: Definition(
        residual_formula="b − ln(1 + d)",
        residual=lambda b, d: b - np.log1p(d),
        b_range=(-5.0, 1.0),
        d_range=responses.RING_RANGE,
        leader_constraints=((terms.RING, "x"),),
        follower_constraints=((terms.RING, "y"),),
        best_d=np.expm1,
    ),
    10: _SMD10,
    11: replace(
        _SMD2,
        b_range=(-1.0, 1.0),
        d_range=(1 / math.e, math.e),
        leader_constraints=((terms.ABOVE_DIAGONAL, "z"),),
        follower_constraints=((terms.OUTSIDE_BALL, "z"),),
        best_d=responses.smd11,
    ),
    12: replace(
        _SMD10,
        b_range=(-1.0, 1.0),
        d_range=(-QUARTER_TURN, QUARTER_TURN),
        leader_d=terms.TANGENTS,
        leader_constraints=((terms.CUBE, "x"), (terms.NOT_NEGATIVE, "z")),
        follower_constraints=((terms.CUBE, "c"), (terms.OUTSIDE_BALL, "z")),
        best_d=responses.smd12,
    ),
}
