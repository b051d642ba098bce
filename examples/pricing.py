"""An operator prices three kinds of traffic, and a tenant then buys bandwidth of each."""

import numpy as np

from bilevel import Constraint, CustomProblem, Level, Objective, Variable


def generate(rng):
    worth = rng.uniform(4, 8, size=3)

    def revenue(x, y):
        return ((x["price"] - 1) * y["mbps"]).sum(axis=1)

    def utility(x, y):
        return (worth * np.log1p(y["mbps"]) - x["price"] * y["mbps"]).sum(axis=1)

    operator = Level(
        variables=[Variable("price", "real", (3,), 1, 8)],
        sense="max",
        objective=Objective("Σ (price − 1) · mbps", revenue),
    )
    tenant = Level(
        variables=[Variable("mbps", "real", (3,), 0, 10)],
        sense="max",
        objective=Objective("Σ worth · ln(1 + mbps) − price · mbps", utility),
        constraints=[Constraint("link", "Σ mbps ≤ 8", lambda x, y: y["mbps"].sum(axis=1) - 8)],
    )
    return CustomProblem(leader=operator, follower=tenant)
