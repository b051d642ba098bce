"""Warming a solver's code before the clock starts, by running it briefly and keeping nothing."""

import functools

import numpy as np

import bilevel
from bilevel.variables import Floats
from solvers.base import Solver
from solvers.journal import Journal
from solvers.run import Run

_SOURCES = ("paper", "smd11", "moore-bard-1990", "bard-1998")
"""One problem of each kind, since each kind has compiled code and imports of its own."""
_TIME_TO_COMPILE_S = 3600.0


@functools.cache
def _stand_in(source: str) -> bilevel.Problem:
    return bilevel.instances(source, 1, purpose="train")[0]


def rehearse(solver: Solver) -> None:
    """Run `solver` on each kind that it accepts. It must end by itself or by `max_evaluations`."""
    for problem in map(_stand_in, _SOURCES):
        if solver.declines(problem) is None:
            journal = Journal(_TIME_TO_COMPILE_S, problem.packed_size_bytes)
            solver.solve(problem, Run(problem, journal, 0, solver.options.max_evaluations))


@functools.cache
def rehearse_once(solver_class: type[Solver], **options: object) -> None:
    rehearse(solver_class(**options))


def exercise(problem: bilevel.BilevelProblem) -> tuple[Floats, Floats]:
    """Call all that a solver may ask of a problem, at one point. Gives that point's rows."""
    leader = problem.leader.space.sample(np.random.default_rng(0), 1)
    problem.repair_leader(leader)
    follower = problem.respond(leader).rows
    problem.repair_follower(leader, follower)
    problem.evaluate(leader, follower)
    return leader, follower
