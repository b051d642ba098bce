"""The rule that knows nothing."""

import numpy as np

from bilevel import BilevelProblem
from bilevel.variables import Floats
from solvers.rules.rule import Rule


class Random(Rule):
    """One uniform draw within the leader's bounds."""

    name = "random"

    def decide(self, problem: BilevelProblem, rng: np.random.Generator) -> Floats:
        return problem.leader.space.sample(rng, 1)[0]
