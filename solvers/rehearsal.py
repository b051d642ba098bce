"""Warming a solver's code before the clock starts, by running it briefly and keeping nothing."""

import functools

import bilevel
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
