"""CMA-ES on a landscape of real entries, with the settings of Hansen's tutorial (2016)."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from bilevel.numerical.landscape import Landscape
from bilevel.variables import Floats

_SMALLEST_STEP = 1e-10
_FLAT = 1e-10
"""A run ends when its recent best costs differ by less, relative to their size or to 1."""
_WORST_CONDITION = 1e14


def default_population(landscape: Landscape) -> int:
    return 4 + int(3 * math.log(landscape.real.sum()))


def cma_es(
    landscape: Landscape, rng: np.random.Generator, start: Floats, step: float, population: int
) -> Iterator[Floats]:
    """Each generation's best position, until the run has converged. `step` is a share of the box.

    Less violation ranks first. A sample outside the bounds is replaced by its nearest point inside.
    """
    real, size = landscape.real, int(landscape.real.sum())
    width = landscape.width[real]
    weights = math.log((population + 1) / 2) - np.log(np.arange(1, population // 2 + 1))
    weights /= weights.sum()
    parents = 1 / float(weights @ weights)
    step_rate = (parents + 2) / (size + parents + 5)
    damping = 1 + 2 * max(0.0, math.sqrt((parents - 1) / (size + 1)) - 1) + step_rate
    path_rate = (4 + parents / size) / (size + 4 + 2 * parents / size)
    rank_one = 2 / ((size + 1.3) ** 2 + parents)
    rank_many = min(1 - rank_one, 2 * (parents - 1.75 + 1 / parents) / ((size + 2) ** 2 + parents))
    expected_length = math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))

    mean, covariance = start[real], np.eye(size)
    step_path, path = np.zeros(size), np.zeros(size)
    recent: deque[tuple[float, float]] = deque(maxlen=10 + 30 * size // population)
    for _ in range(100 + int(150 * (size + 3) ** 2 / math.sqrt(population))):
        variances, axes = np.linalg.eigh(covariance)
        if variances[0] * _WORST_CONDITION <= variances[-1]:
            return
        deviations = np.sqrt(variances)
        if step * deviations[-1] < _SMALLEST_STEP:
            return
        rows = np.tile(start, (population, 1))
        normal = rng.standard_normal((population, size))
        rows[:, real] = mean + step * width * ((normal * deviations) @ axes.T)
        batch = landscape.evaluate(landscape.clip(rows))
        order = batch.order()
        yield batch.positions[order[0]]
        recent.append(batch.point(order[0]).rank)
        if len(recent) == recent.maxlen and np.allclose(recent, recent[-1], _FLAT, _FLAT):
            return

        moves = (batch.positions[order[: len(weights)]][:, real] - mean) / (step * width)
        # A clipped or repaired point can lie far out along a short axis, which would derail it.
        lengths = np.linalg.norm(moves @ axes / deviations, axis=1, keepdims=True)
        moves /= np.maximum(lengths / (math.sqrt(size) + 2), 1.0)
        move = weights @ moves
        mean = mean + step * width * move
        step_path *= 1 - step_rate
        step_path += math.sqrt(step_rate * (2 - step_rate) * parents) * (
            axes @ (move @ axes / deviations)
        )
        stride = float(np.linalg.norm(step_path)) / expected_length
        path *= 1 - path_rate
        if stride < 1.4 + 2 / (size + 1):
            path += math.sqrt(path_rate * (2 - path_rate) * parents) * move
        covariance *= 1 - rank_one - rank_many
        covariance += rank_one * np.outer(path, path) + rank_many * (moves.T * weights) @ moves
        step *= math.exp(min(1.0, step_rate / damping * (stride - 1)))
