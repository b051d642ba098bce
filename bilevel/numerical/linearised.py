"""A step in the whole entries, from the mixed-integer program of a landscape's linear model."""

import numpy as np

from bilevel.linear.matrices import Ranges
from bilevel.linear.program import Limit, Program
from bilevel.numerical.differences import CENTRAL
from bilevel.numerical.landscape import Landscape, Point

_LIMIT = Limit(nodes=2000)
_RADII = (np.inf, 1.0)
"""How far an integer may move. The first is exact where all is linear, and the second is safer."""


def linearised_steps(landscape: Landscape, point: Point) -> list[Point]:
    """Where the model's optima lie. Categories stay as they are."""
    position, real = point.position, landscape.real
    integer = landscape.whole & ~landscape.categorical & (landscape.width > 0)
    if not (integer.any() and np.isfinite(point.terms).all()):
        return []
    slopes = np.zeros((len(point.terms), len(position)))
    if real.any():
        slopes[:, real] = CENTRAL.slopes(landscape, point, CENTRAL.scale(landscape, position))
    steps = np.where(position < landscape.upper, 1.0, -1.0)
    moved = landscape.terms(position + np.diag(steps)[integer])
    slopes[:, integer] = np.nan_to_num((moved - point.terms).T / steps[integer], posinf=0, neginf=0)
    sizes = np.abs(slopes).max(axis=1)
    sizes[sizes == 0] = 1.0
    slopes /= sizes[:, np.newaxis]
    room = (landscape.tolerance / 2 - point.terms[1:]) / sizes[1:]
    program, rows = Program(slopes[1:], landscape.whole), Ranges(np.full_like(room, -np.inf), room)
    found = []
    for radius in _RADII:
        reach = np.where(integer, radius, np.where(real, np.inf, 0.0))
        lower, upper = landscape.clip(position + np.array([-reach, reach])) - position
        if (move := program.solve(slopes[0], Ranges(lower, upper), rows, _LIMIT).point) is not None:
            found.append(landscape.at(landscape.clip(position + move)))
    return found
