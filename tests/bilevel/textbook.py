"""Small problems with known answers, none of them built like an SMD problem."""

import numpy as np

from bilevel import Constraint, CustomProblem, Level, Objective, Variable


def level(variables, objective, *constraints, sense="min"):
    """Its functions take flat rows, transposed, so that `x[0]` is a batch of first entries."""

    def on_rows(function):
        return lambda x, y: function(x.rows.T, y.rows.T) + np.zeros(len(x.rows))

    return Level(
        variables=variables,
        sense=sense,
        objective=Objective("", on_rows(objective)),
        constraints=[Constraint(f"c{i}", "", on_rows(c)) for i, c in enumerate(constraints)],
    )


def reals(name, size, lower, upper):
    return [Variable(name, "real", (size,), lower, upper)]


def shimizu_aiyoshi():
    """Shimizu and Aiyoshi (1981), example 2: the follower projects x onto its box."""
    return CustomProblem(
        leader=level(
            reals("x", 2, -30, 30),
            lambda x, y: (x[0] - 30) ** 2 + (x[1] - 20) ** 2 - 20 * y[0] + 20 * y[1],
            lambda x, y: 30 - x[0] - 2 * x[1],
            lambda x, y: x[0] + x[1] - 25,
            lambda x, y: x[1] - 15,
        ),
        follower=level(reals("y", 2, 0, 10), lambda x, y: ((x - y) ** 2).sum(axis=0)),
        optimum=225,
    )


def linear(scale=1.0):
    """Bard (1998): the optimum is the vertex x = y = 4, and large x leave the follower nothing."""
    return CustomProblem(
        leader=level(reals("x", 1, 0, 10), lambda x, y: x[0] - 4 * y[0]),
        follower=level(
            reals("y", 1, 0, 10),
            lambda x, y: scale * y[0],
            lambda x, y: 3 - x[0] - y[0],
            lambda x, y: y[0] - 2 * x[0],
            lambda x, y: 2 * x[0] + y[0] - 12,
            lambda x, y: 3 * x[0] - 2 * y[0] - 4,
        ),
        optimum=-12,
    )


def duopoly(unit=1.0):
    """Stackelberg's game in a box far too wide: the leader makes 6 units, and the follower 3."""

    def price(x, y):
        return 12 - (x[0] + y[0]) / unit

    return CustomProblem(
        leader=level(
            reals("x", 1, 0, 12 * unit), lambda x, y: x[0] / unit * price(x, y), sense="max"
        ),
        follower=level(reals("y", 1, 0, 1e4 * unit), lambda x, y: y[0] * price(x, y), sense="max"),
        optimum=18,
    )


def indifferent():
    """The follower only has to split x, an equality. The leader wants the split (2, 1)."""
    return CustomProblem(
        leader=level(reals("x", 1, 0, 5), lambda x, y: (y[0] - 2) ** 2 + (y[1] - 1) ** 2),
        follower=level(
            reals("y", 2, 0, 5),
            lambda x, y: 0,
            lambda x, y: y[0] + y[1] - x[0],
            lambda x, y: x[0] - y[0] - y[1],
        ),
        optimum=0,
    )


def two_wells():
    """The follower's wells at ±1 swap at x = 0. Staying in the worse one would pay the leader."""
    return CustomProblem(
        leader=level(
            reals("x", 1, -1, 1), lambda x, y: (x[0] - 0.5) ** 2 - 4 * np.maximum(x[0] * y[0], 0)
        ),
        follower=level(reals("y", 1, -2, 2), lambda x, y: 5 * (y[0] ** 2 - 1) ** 2 + x[0] * y[0]),
        optimum=0,
    )


def mixed():
    """All kinds of variable. The optimum is n = 7, colours = (2, 0, 3) and r = 0.25."""
    return CustomProblem(
        leader=level(
            [
                Variable("n", "integer", (), 0, 20),
                Variable("colours", "categorical", (3,), 0, 3),
                Variable("r", "real", (), -1, 1),
            ],
            lambda x, y: y[0] - 7 - (x[1:4].T != [2, 0, 3]).sum(axis=1) - (y[1] - 0.25) ** 2,
            lambda x, y: y[0] - 7,
            sense="max",
        ),
        follower=level(
            [Variable("m", "integer", (), 0, 20), Variable("s", "real", (), -1, 1)],
            lambda x, y: (y[0] - x[0]) ** 2 + (y[1] - x[4]) ** 2,
        ),
        optimum=0,
    )
