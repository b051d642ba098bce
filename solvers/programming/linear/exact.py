"""`exact` on linear problems: the optimum or a proof of infeasibility, else a bound and why."""

import math

import numpy as np

from bilevel.judging import CERTIFIED_GAP
from bilevel.linear import LinearProblem
from solvers.base import Solver
from solvers.programming.linear.boxes import BoxTree, linking_columns
from solvers.programming.linear.complementarity import ComplementarityTree
from solvers.programming.linear.tree import Tree
from solvers.rehearsal import rehearse_once
from solvers.run import Run


class Exact(Solver):
    """Branch and bound, finite for a continuous follower or for whole linking variables."""

    name = "exact"
    family = "mathematical programming"
    accepts = (LinearProblem,)
    needs_finite_bounds = False
    follower_use = "exact in solving"

    def prepare(self) -> None:
        rehearse_once(Exact)

    def solve(self, problem: LinearProblem, run: Run) -> None:
        tree: Tree
        if problem.follower.space.whole.any():
            tree, endless = BoxTree(problem, run), _why_endless(problem)
            run.details["method"] = "branching on the follower's steps and on linking variables"
        else:
            tree, endless = ComplementarityTree(problem, run), None
            run.details["method"] = "branching on the follower's optimality conditions"
        if endless:
            run.details["method"] += f"; {endless}"
        tree.search()
        run.details["nodes"] = tree.nodes
        run.proved_infeasible = tree.bound == math.inf
        unit = 1 / abs(problem.matrices.leader.value_per_cost)
        gap = (tree.best - tree.bound) / max(abs(tree.best), unit)
        run.details["optimal"] = optimal = gap <= (0.0 if endless else CERTIFIED_GAP)
        if not (optimal or run.proved_infeasible):
            run.details["not_proved_because"] = endless or _why_open(tree)


def _why_endless(problem: LinearProblem) -> str | None:
    space = problem.leader.space
    for column in linking_columns(problem):
        if not (space.whole[column] and np.isfinite(space.upper[column] - space.lower[column])):
            return (
                "no finite method exists, since the follower has integer variables and its "
                f"constraints involve the {'unbounded' if space.whole[column] else 'continuous'} "
                f"leader variable {list(space.variables)[column]!r}; an optimum may not be attained"
            )
    return None


def _why_open(tree: Tree) -> str:
    if not tree.finished:
        return "the budget ended before the search did"
    if tree.bound == -math.inf:
        return "the leader's objective is unbounded"
    return "a branch could not be settled within HiGHS's tolerances"
