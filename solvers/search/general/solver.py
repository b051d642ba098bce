"""The general `search`."""

import math

from bilevel import BilevelProblem
from bilevel.problem import sign
from solvers.base import FollowerUse, Solver
from solvers.run import Run


class Search(Solver):
    name = "search"
    family = "search"
    follower_use: FollowerUse = "own"

    def solve(self, problem: BilevelProblem, run: Run) -> None:
        best = (math.inf, math.inf)
        while run.remaining > 0:
            leader = problem.leader.space.sample(run.rng, 1)
            problem.repair_leader(leader)
            response = run.respond(leader)
            result = run.evaluate(leader[0], response[0])
            violation = float(result.violation + result.follower_violation.sum())
            if (rank := (violation, -sign(problem.sense) * float(result.value))) < best:
                best = rank
                run.report(problem.solution(leader[0], response[0]))
