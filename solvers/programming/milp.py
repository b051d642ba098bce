"""`milp`: the high-point relaxation's bound, and its leader decision as a solution."""

import functools
import math
from typing import Annotated

import numpy as np
from pydantic import Field

from bilevel.slicing import SlicingProblem
from bilevel.slicing.formulas import TOLERANCE
from bilevel.slicing.repair import affordable_subchannels
from bilevel.variables import UNASSIGNED, Floats
from solvers.base import Options, Solver
from solvers.programming import highs
from solvers.programming.limits import Limits
from solvers.programming.relaxation import Choice, Relaxation
from solvers.programming.water import best_powers
from solvers.rehearsal import rehearse
from solvers.rules.slicing import best_paying_users
from solvers.run import Run

_HIGHS_SHARE = 0.8
"""Of the time left. HiGHS looks at its clock seldom, and a late answer does not count."""
_ROOT_OVER_LP = 8
"""HiGHS ignores its clock while it looks for cuts, which can take this many times the LP's time."""


class MilpOptions(Options):
    gap: Annotated[float, Field(ge=0, lt=1)] = 4e-4
    """Stop once the bound is proved to be this close to the relaxation's optimum, relative."""


class Milp(Solver):
    """Its response is the one that the leader would like, so it claims more than it earns."""

    name = "milp"
    family = "mathematical programming"
    accepts = (SlicingProblem,)
    needs_standard_model = True
    follower_use = "none"
    options: MilpOptions = MilpOptions()

    def prepare(self) -> None:
        _warm_up()

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        prove(problem, run, self.options.gap, reports=True)


def prove(problem: SlicingProblem, run: Run, gap: float, *, reports: bool) -> float:
    """Report the relaxation's bound and give it. With `reports`, report its decisions too."""
    limits, bracket = Limits(problem), _Bracket(problem, run, gap, reports)
    bracket.tighten(limits.bound())
    bracket.offer(Choice(best_paying_users(problem), np.zeros(problem.user_count, bool)))
    if not bracket.closed and (relaxation := build(limits, run)):
        _close(bracket, relaxation, run)
    run.details["relaxation_solved"] = bracket.closed
    return bracket.bound


class _Bracket:
    """The relaxation's optimum lies between a feasible point's true claim and a bound."""

    def __init__(self, problem: SlicingProblem, run: Run, gap: float, reports: bool) -> None:
        self._problem, self._reports = problem, reports
        self._run = run
        self.gap = gap
        self._claim, self.bound = -math.inf, math.inf

    @property
    def closed(self) -> bool:
        return self.bound <= self._claim * (1 + self.gap)

    def tighten(self, bound: float) -> None:
        self.bound = min(self.bound, bound)
        self._run.bound(bound)

    def offer(self, choice: Choice) -> Floats:
        """Give a choice its best powers, and report it if it claims more.

        Returns the water levels, a row for each user, at which tangents price this choice exactly.
        """
        problem = self._problem
        cell, slice_of_user = problem.cell, problem.slice_of_user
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
        leader = np.concatenate([owners, budgets_w], dtype=float)
        follower = np.concatenate([members, power_w], dtype=float)
        if (claim := float(self._run.evaluate(leader, follower).value)) > self._claim:
            self._claim = claim
            if self._reports:
                self._run.report(problem.solution(leader, follower))
        return np.column_stack(levels_w)


@functools.cache
def _warm_up() -> None:
    highs.allow_one_thread()
    rehearse(Milp())


def build(limits: Limits, run: Run) -> Relaxation | None:
    """The model, or None if building it leaves too little time to solve it."""
    start_s = run.elapsed
    relaxation = Relaxation(limits)
    for user in range(len(limits.price)):
        relaxation.add_user(user)
        if run.remaining < run.elapsed - start_s:
            return None
    relaxation.close()
    return relaxation


def _close(bracket: _Bracket, relaxation: Relaxation, run: Run) -> None:
    """Solve the LP, then the MILP, again and again with tangents where it overestimated."""
    whole, reserve_s = False, 0.0
    while (left_s := run.remaining) > reserve_s:
        bound, choice = relaxation.solve(_HIGHS_SHARE * left_s, bracket.gap / 2, whole=whole)
        bracket.tighten(bound)
        if choice is None:
            return
        levels_w = bracket.offer(choice)
        if bracket.closed:
            return
        if not whole:
            whole, reserve_s = True, _ROOT_OVER_LP * (left_s - run.remaining)
        elif run.remaining <= reserve_s or not relaxation.refine(levels_w):
            return
