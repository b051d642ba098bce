"""How far a descent goes along its planned move."""

import math
from typing import NamedTuple

import numpy as np

from bilevel.numerical.landscape import Landscape, Point
from bilevel.variables import Floats

_MOST_BACKTRACKS = 12


class Line(NamedTuple):
    landscape: Landscape
    start: Point
    move: Floats
    """Of the real entries."""
    length: float
    """In units of the shortest move that is worth making."""

    def at(self, share: float) -> Point:
        position = self.start.position.copy()
        position[self.landscape.real] += share * self.move
        return self.landscape.evaluate(self.landscape.clip(position)[np.newaxis]).point(0)

    def search(self, gain: float, penalty: Floats, normals: Floats) -> tuple[float, Point]:
        """The first share of the move that brings enough of the promised `gain`, or else 0."""

        def merit(at: Point) -> float:
            return at.cost + (float(penalty @ np.maximum(at.terms[1:], 0.0)) if len(penalty) else 0)

        share, before = 1.0, merit(self.start)
        for _ in range(_MOST_BACKTRACKS):
            trial = self.at(share)
            if trial.violation and not self.start.violation:
                share, trial = self._before_unseen(share, trial, normals)
            rise = merit(trial) - before
            # The penalties can be far too small at first, so a step towards feasibility counts too.
            nearer = trial.violation < (1 - share / 10) * self.start.violation
            if nearer or rise <= -1e-4 * share * gain:
                return share, trial
            curved = gain > 0 and rise < math.inf
            parabola = share * gain / (2 * (rise + share * gain)) if curved else 0.0
            share *= min(max(parabola, 0.05), 0.5)
            if share * self.length < 1:
                break
        return 0.0, self.start

    def _before_unseen(self, share: float, trial: Point, normals: Floats) -> tuple[float, Point]:
        """The model cannot see flat constraints, so bisect to where the first of them breaks."""
        flat = ~normals.any(axis=1)

        def blocked(at: Point) -> bool:
            return bool((at.terms[1:] > self.landscape.tolerance)[flat].any())

        if blocked(trial):
            share, beyond, trial = 0.0, share, self.start
            while (beyond - share) * self.length > 1:
                if blocked(middle := self.at((share + beyond) / 2)):
                    beyond = (share + beyond) / 2
                else:
                    share, trial = (share + beyond) / 2, middle
        return share, trial
