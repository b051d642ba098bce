"""Hill climbing on the leader's variables, for any bi-level problem."""

import numpy as np
from pydantic import PositiveInt

from solvers import Options, Solver


class ClimberOptions(Options):
    neighbours: PositiveInt = 8
    """Decisions tried in each step."""


class Climber(Solver):
    """Draws one entry of the best decision afresh, and keeps what earns more."""

    name = "climber"
    follower_use = "exact in solving"
    options = ClimberOptions()

    def solve(self, problem, run):
        space, count = problem.leader.space, self.options.neighbours
        rows, best_rank = space.sample(run.rng, count), (np.inf, np.inf)
        while run.remaining > 0:
            problem.repair_leader(rows)
            responses = run.respond(rows)
            result = run.evaluate(rows, responses)
            violation = result.violation + result.follower_violation.sum(axis=1)
            cost = -result.value if problem.sense == "max" else result.value
            index = np.lexsort((cost, violation))[0]
            if (rank := (violation[index], cost[index])) <= best_rank:
                best, best_rank = rows[index], rank
                run.report(problem.solution(best, responses[index]))
            redrawn = run.rng.integers(space.size, size=(count, 1)) == np.arange(space.size)
            rows = np.where(redrawn, space.sample(run.rng, count), best)
