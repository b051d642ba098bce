"""The functions from which the SMD problems are built. Each maps a batch of vectors to numbers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bilevel.variables import Floats


class Term(NamedTuple):
    """A function with its formula, in which `{}` stands for the argument."""

    formula: str
    function: Callable[[Floats], Floats]
    definition: str = ""


def squared_norm(v: Floats) -> Floats:
    return np.vecdot(v, v)


def _rastrigin(c: Floats) -> Floats:
    return squared_norm(c) + 2 * squared_norm(np.sin(math.pi * c))


def _rosenbrock(c: Floats) -> Floats:
    return squared_norm(c[:, 1:] - c[:, :-1] ** 2) + squared_norm(c[:, :-1] - 1)


def _griewank(a: Floats) -> Floats:
    return 1 + squared_norm(a) / 400 - np.cos(a / np.sqrt(1 + np.arange(a.shape[1]))).prod(axis=1)


def _ackley(a: Floats) -> Floats:
    radius = np.sqrt(squared_norm(a) / a.shape[1])
    ripple = np.cos(2 * math.pi * a).mean(axis=1)
    return -20 * np.expm1(-0.2 * radius) + (math.e - np.exp(ripple))


def _halves(c: Floats) -> tuple[Floats, Floats]:
    u_size = math.ceil(c.shape[1] / 2) - 1
    return c[:, :u_size], c[:, u_size:]


def _split_for_leader(c: Floats) -> Floats:
    u, w = _halves(c)
    return squared_norm(u) - squared_norm(w)


def _split_for_follower(c: Floats) -> Floats:
    u, w = _halves(c)
    return squared_norm(u) + squared_norm(w[:, 1::2] - w[:, :-1:2])


def _ring(v: Floats) -> Floats:
    square = squared_norm(v)
    return np.floor(square + 0.5) - square


def _cube(v: Floats) -> Floats:
    cubes = v * v * v
    return cubes.sum(axis=1, keepdims=True) - cubes - v


SPHERE = Term("‖{}‖²", squared_norm)
SPHERE_AT_TWO = Term("‖{} − 2‖²", lambda v: squared_norm(v - 2))
CUBES = Term("Σ {}³", lambda v: np.vecdot(v * v, v))
MAGNITUDES = Term("Σ |{}|", lambda v: np.abs(v).sum(axis=1))
TANGENTS = Term("Σ tan |{}|", lambda v: np.tan(np.abs(v)).sum(axis=1))
RASTRIGIN = Term("Ras({})", _rastrigin, "Ras(c) = Σ (1 + c_i² − cos(2π c_i))")
ROSENBROCK = Term("Ros({})", _rosenbrock, "Ros(c) = Σ ((c_{i+1} − c_i²)² + (c_i − 1)²)")
GRIEWANK = Term("Gri({})", _griewank, "Gri(a) = 1 + ‖a‖²/400 − Π cos(a_i/√i)")
ACKLEY = Term("Ack({})", _ackley, "Ack(a) = 20 + e − 20 exp(−0.2 √mean(a²)) − exp(mean(cos(2π a)))")
SPLIT_FOR_LEADER = Term(
    "(‖u‖² − ‖w‖²)", _split_for_leader, "c = (u, w), where u has ceil(entries of c / 2) − 1 entries"
)
SPLIT_FOR_FOLLOWER = Term(
    "‖u‖² + Pair(w)", _split_for_follower, "Pair(w) = (w_2 − w_1)² + (w_4 − w_3)² + …"
)
RING = Term("Ring({})", _ring, "Ring(v) = floor(‖v‖² + 0.5) − ‖v‖²")
CUBE = Term("Cube({})", _cube, "Cube(v)_j = Σ_{i ≠ j} v_i³ − v_j")
ABOVE_DIAGONAL = Term("1/√(entries of b) − {}", lambda v: 1 / math.sqrt(v.shape[1]) - v)
NOT_NEGATIVE = Term("−{}", np.negative)
OUTSIDE_BALL = Term("1 − ‖{}‖²", lambda v: 1 - squared_norm(v))
