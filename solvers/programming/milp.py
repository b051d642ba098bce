"""`milp`: the high-point relaxation's bound, and its leader decision as a solution."""

import functools
import math
from typing import Annotated

import highspy
import numpy as np
from pydantic import Field

from bilevel.slicing import SlicingProblem
from bilevel.slicing.formulas import TOLERANCE
from bilevel.slicing.repair import affordable_subchannels
from bilevel.variables import UNASSIGNED, Floats
from solvers.base import Options, Solver
from solvers.programming.limits import Limits
from solvers.programming.relaxation import Choice, Relaxation
from solvers.programming.water import best_powers
from solvers.rehearsal import rehearse
from solvers.rules.slicing import best_paying_users
from solvers.run import Run

_HIGHS_SHARE = 0.8
"""Of the time left. HiGHS looks at its clock seldom, and a late answer does not count."""


class MilpOptions(Options):
    gap: Annotated[float, Field(ge=0, lt=1)] = 4e-4
    """Stop once the bound is proved to be this close to the relaxation's optimum, relative."""


class Milp(Solver):
    """Its response is the one that the leader would like, so it claims more than it earns."""

    name = "milp"
    family = "mathematical programming"
    accepts = (SlicingProblem,)
    follower_use = "none"
    options: MilpOptions = MilpOptions()

    def prepare(self) -> None:
        _warm_up()

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        limits, incumbent = Limits(problem), _Incumbent(problem, run)
        run.bound(bound := limits.bound())
        incumbent.offer(Choice(best_paying_users(problem), np.zeros(problem.user_count, bool)))

        def is_close() -> bool:
            return bound <= incumbent.claim * (1 + self.options.gap)

        relaxation = None if is_close() else _build(limits, run)
        while relaxation is not None and run.remaining > 0:
            proved, choice = relaxation.solve(_HIGHS_SHARE * run.remaining, self.options.gap / 2)
            run.bound(bound := min(bound, proved))
            if choice is None:
                break
            levels_w = incumbent.offer(choice)
            if is_close() or not _refine(relaxation, levels_w, run):
                break
        run.details["relaxation_solved"] = is_close()


@functools.cache
def _warm_up() -> None:
    # HiGHS refuses to run on one thread in a process where it has already run on more.
    highspy.Highs.resetGlobalScheduler(True)
    rehearse(Milp())


def _build(limits: Limits, run: Run) -> Relaxation | None:
    """The model, or None if building it leaves too little time to solve it."""
    start_s = run.elapsed
    relaxation = Relaxation(limits)
    for user in range(len(limits.price)):
        relaxation.add_user(user)
        if run.remaining < run.elapsed - start_s:
            return None
    relaxation.close()
    return relaxation


def _refine(relaxation: Relaxation, levels_w: Floats, run: Run) -> bool:
    """Add tangents at each user's levels. Says whether there is now more to prove."""
    refined = False
    for user, own_levels_w in enumerate(levels_w):
        refined |= run.remaining > 0 and relaxation.add_tangents(user, own_levels_w)
    return refined


class _Incumbent:
    """The best point that is known to meet the constraints of both levels, at true rates."""

    def __init__(self, problem: SlicingProblem, run: Run) -> None:
        self._problem = problem
        self._run = run
        self.claim = -math.inf

    def offer(self, choice: Choice) -> Floats:
        """Give a choice its best powers, and report it if it claims more.

        Returns the water levels, a row for each user, at which tangents price this choice exactly.
        """
        problem, cell, slice_of_user = (
            self._problem,
            self._problem.cell,
            self._problem.slice_of_user,
        )
        users = choice.users.copy()
        users[np.flatnonzero(users >= 0)[affordable_subchannels(cell) :]] = UNASSIGNED
        needed_mbps = cell.min_rate_mbps[slice_of_user] * (1 - TOLERANCE / 2)
        power_w, *levels_w = best_powers(
            cell, users, cell.price[slice_of_user], needed_mbps, choice.covered
        )
        used = users >= 0
        owners = np.where(used, slice_of_user[users], UNASSIGNED)
        members = np.where(used, users - cell.first_user[owners], UNASSIGNED)
        budgets_w = np.bincount(owners[used], power_w[used], problem.slice_count)
        leader, follower = np.append(owners, budgets_w), np.append(members, power_w)
        if (claim := float(self._run.evaluate(leader, follower).value)) > self.claim:
            self.claim = claim
            self._run.report(problem.solution(leader, follower))
        return np.column_stack(levels_w)
