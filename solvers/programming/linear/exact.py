"""The exact solver of linear problems."""

from bilevel import Problem
from solvers.base import Solver
from solvers.run import Run


class Exact(Solver):
    name = "exact"
    accepts = ()

    def solve(self, problem: Problem, run: Run) -> None:
        raise NotImplementedError
