"""What all rules share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from bilevel import BilevelProblem
from bilevel.variables import Floats
from solvers.base import Solver
from solvers.rehearsal import rehearse
from solvers.run import Run


class Rule(Solver):
    family = "rule"
    follower_use = "none"

    def prepare(self) -> None:
        rehearse(self)

    def solve(self, problem: BilevelProblem, run: Run) -> None:
        leader = self.decide(problem, run.rng)
        problem.repair_leader(leader[np.newaxis])
        run.report(problem.solution(leader))

    @abstractmethod
    def decide(self, problem: Any, rng: np.random.Generator) -> Floats:
        """One leader row within its bounds. It is repaired before it is reported."""
