"""The curves of one seed's training, and the iteration that did best."""

import math
from dataclasses import dataclass, field

Curves = dict[str, list[list[float]]]
"""For each figure, its [iteration, value] points."""

_MOST_POINTS = 4000
"""In a curve under a time limit, where nothing else bounds the iterations."""


@dataclass
class History:
    """One seed's training so far."""

    seed: int
    iterations_done: int = 0
    chosen_iteration: int | None = None
    chosen_value: float = -math.inf
    curves: Curves = field(default_factory=dict)

    def log(self, iteration: int, figures: dict[str, float]) -> None:
        self.iterations_done = iteration
        for name, value in figures.items():
            if not math.isfinite(value):
                raise FloatingPointError(f"{name} is {value} in iteration {iteration}")
            self.curves.setdefault(name, []).append([iteration, float(f"{value:.6g}")])

    def thin(self) -> None:
        """Halve each curve that has grown too long. The chosen iteration stays."""
        for points in self.curves.values():
            if len(points) > _MOST_POINTS:
                chosen = self.chosen_iteration
                points[:] = [
                    p for place, p in enumerate(points) if place % 2 == 0 or p[0] == chosen
                ]
