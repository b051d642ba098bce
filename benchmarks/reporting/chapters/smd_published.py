"""BL-CMA-ES on the SMD problems.

Medians from the supplement to He, Zhou and Chen, "Evolutionary bilevel optimization based on
covariance matrix adaptation", IEEE Transactions on Evolutionary Computation 23(2), 2019.
"""

import math
from typing import NamedTuple

NAME = "BL-CMA-ES (published)"

# For SMD1 to SMD12: leader evaluations, and thousands of follower evaluations.
_EVALUATIONS = {
    "": (
        (320, 314, 339, 369, 364, 448, 473, 1440, 322, 1590, 2510, 964),
        (21.4, 21.0, 21.5, 23.5, 22.0, 24.7, 23.6, 70.3, 20.2, 71.1, 127, 49.2),
    ),
    "-d10": (
        (725, 697, 730, 723, 906, 839, 1230, 3500, 845, 3500, 3500, 3500),
        (75.7, 76.7, 72.6, 76.7, 85.5, 81.2, 74.7, 249, 79.9, 210, 193, 215),
    ),
    "-d20": (
        (1380, 1290, 1420, 1440, 1880, 1680, 2810, 5000, 1800, 5010, 5000, 5010),
        (201, 198, 166, 197, 225, 225, 211, 686, 223, 392, 350, 407),
    ),
}
# The leader's and the follower's, at 5 variables.
_ERRORS = (
    (1e-6, 1e-6, 1e-6, 1e-6, 1e-6, 1e-6, 4.91e-2, 1e-6, 1e-6, 16.0, 2.66e-3, 1e-6),
    (1e-6, 1.28e-6, 1.12e-6, 8.18e-6, 1.49e-6, 1e-6, 62.5, 1e-6, 1.98e-6, 1e-6, 3.49e-3, 10.7),
)


class Published(NamedTuple):
    leader_error: float
    follower_error: float
    leader_evaluations: float
    follower_evaluations: float


FIGURES = {
    f"smd{index + 1}{size}": Published(
        math.nan if size else _ERRORS[0][index],
        math.nan if size else _ERRORS[1][index],
        leader[index],
        1000 * follower[index],
    )
    for size, (leader, follower) in _EVALUATIONS.items()
    for index in range(12)
}
"""By the name of the built-in problem."""
