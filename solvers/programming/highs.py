"""HiGHS through Pyomo, as the slicing models use it."""

import math
from typing import Any

import highspy
from pyomo.contrib.solver.solvers.highs import Highs
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from bilevel.variables import Floats

# The first LP is nearly whole, so presolve and these heuristics cost more than they save.
OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


def new_highs() -> Highs:
    return Highs(
        threads=1,
        solver_options=OPTIONS,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
    )


def allow_one_thread() -> None:
    """HiGHS refuses to run on one thread in a process where it has already run on more."""
    highspy.Highs.resetGlobalScheduler(True)


def dual_bound(results: Any) -> float:
    """What a solve proved of a maximum, for a model in which doing nothing earns 0.

    A bound below 0 can then only be a numerical failure, and counts as none: infinite.
    """
    bound = results.objective_bound
    return bound if bound is not None and bound >= 0 else math.inf


def dot(weights: Floats, variables: list[Any]) -> LinearExpression:
    terms = zip(weights.tolist(), variables, strict=True)
    return LinearExpression([MonomialTermExpression(term) for term in terms])
