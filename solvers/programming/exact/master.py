"""The master problem, in Pyomo: one box for each slice, with no sub-channel given twice."""

import numpy as np
import pyomo.environ as pyo

from bilevel.variables import Integers
from solvers.programming.highs import dot, dual_bound, new_highs
from solvers.search.slicing.samples import Samples

_OBJECTIVE_SIZE = 1e3
_SLACK = 1e-7
"""The relative gap at which HiGHS stops, and by which its bound is loosened."""


def solve_master(
    columns: Samples, total_power_w: float, time_limit_s: float
) -> tuple[float, Integers]:
    """A bound on the best choice of columns, infinite if none was proved, and the best found."""
    unit = columns.value.max() / _OBJECTIVE_SIZE
    model = pyo.ConcreteModel()
    model.takes = pyo.Var(range(len(columns.value)), domain=pyo.Binary)
    takes = list(model.takes.values())
    model.rows = pyo.ConstraintList()
    for shares in [*columns.held.T, *(columns.owner == each for each in np.unique(columns.owner))]:
        if shares.any():
            model.rows.add(sum(takes[column] for column in np.flatnonzero(shares)) <= 1)
    model.rows.add(dot(columns.budget_w / total_power_w, takes) <= 1)
    model.value = pyo.Objective(expr=dot(columns.value / unit, takes), sense=pyo.maximize)
    results = new_highs().solve(model, time_limit=time_limit_s, rel_gap=_SLACK)
    bound = dual_bound(results) * (1 + _SLACK) * unit
    if results.incumbent_objective is None:
        return bound, np.zeros(0, np.int64)
    value = results.solution_loader.get_vars()
    return bound, np.flatnonzero([value[each] > 0.5 for each in takes])


def undominated(columns: Samples) -> Integers:
    """The columns that no other with the same slice and sub-channels beats with less power."""
    slice_and_set = np.column_stack([columns.owner, columns.held])
    _, kinds = np.unique(slice_and_set, axis=0, return_inverse=True)
    order = np.lexsort((-columns.value, columns.budget_w, kinds))
    # Ranks that rise with the kind first, so that one running maximum serves every kind.
    rank = np.argsort(np.lexsort((-columns.budget_w, columns.value, kinds)))[order]
    return order[rank == np.maximum.accumulate(rank)]
