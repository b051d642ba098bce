"""Slopes of a landscape's terms along its real entries."""

import math

import numpy as np

from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats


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
