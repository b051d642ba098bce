"""A follower with real variables, and perhaps whole ones too, for problems with no exact one."""

import functools

import numpy as np
from threadpoolctl import ThreadpoolController

from bilevel.numerical.descent import Descent
from bilevel.numerical.exploration import Effort, explore
from bilevel.numerical.follower import NumericalFollower, favour_leader
from bilevel.two_level import BilevelProblem, Response
from bilevel.variables import Floats

_SOLVER_EFFORT = Effort(starts=1)
_REFEREE_EFFORT = Effort(starts=16, with_scipy=True)

_thread_pools = functools.cache(ThreadpoolController)


def respond(problem: BilevelProblem, leader: Floats) -> Response:
    return _search(problem, leader, _SOLVER_EFFORT)


def best_response(problem: BilevelProblem, leader: Floats) -> Response:
    return _search(problem, leader, _REFEREE_EFFORT)


def _search(problem: BilevelProblem, leader: Floats, effort: Effort) -> Response:
    """The best answer found to each leader row. Nothing is proved, so the gap is infinite."""
    evaluations = 0

    def count(leader_evaluations: int, follower_evaluations: int) -> None:
        nonlocal evaluations
        evaluations += leader_evaluations + follower_evaluations

    follower = NumericalFollower(problem, count)
    rows = np.empty((len(leader), problem.follower.space.size))
    # One thread and the same draws, so that a decision always gets the same answer: rounding that
    # differs with the number of threads can send SLSQP into another basin.
    with _thread_pools().limit(limits=1):
        for index, decision in enumerate(leader):
            rng = np.random.default_rng(0)
            own, leaders = follower.views(decision)
            findings = explore(own, rng, effort)
            rows[index] = favour_leader(own, leaders, findings, rng, effort, Descent()).position
    return Response(rows, np.full((len(leader), 1), np.inf), evaluations)
