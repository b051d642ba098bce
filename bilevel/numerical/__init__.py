"""A follower with real variables, and perhaps whole ones too, for problems with no exact one."""

import numpy as np

from bilevel.numerical.exploration import Effort, explore
from bilevel.numerical.follower import NumericalFollower, favour_leader
from bilevel.two_level import BilevelProblem, Response
from bilevel.variables import Floats

SOLVER_EFFORT = Effort(starts=1)
REFEREE_EFFORT = Effort(starts=16, with_scipy=True)


def respond(problem: BilevelProblem, leader: Floats, effort: Effort) -> Response:
    """The best answer found to each leader row. Nothing is proved, so the gap is infinite."""
    evaluations = 0

    def count(leader_evaluations: int, follower_evaluations: int) -> None:
        nonlocal evaluations
        evaluations += leader_evaluations + follower_evaluations

    follower = NumericalFollower(problem, count)
    rows = np.empty((len(leader), problem.follower.space.size))
    for index, decision in enumerate(leader):
        # The same draws each time, so that a decision always gets the same answer.
        rng = np.random.default_rng(0)
        own, leaders = follower.views(decision)
        rows[index] = favour_leader(own, leaders, explore(own, rng, effort), rng, effort).position
    return Response(rows, np.full((len(leader), 1), np.inf), evaluations)
