"""The best prices near given ones, from an LP in Pyomo and HiGHS.

While prices stay within a narrow box, most requests pay at all of them or at none. Those are
settled, which leaves a small LP. It may overfill a peak at the box's top price, so it is feasible.
"""

from itertools import pairwise

import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.results import SolutionStatus
from pyomo.contrib.solver.solvers.highs import Highs
from pyomo.core.expr import LinearExpression
from scipy import sparse

from bilevel.variables import Floats
from solvers.admission.hindsight.packing import Packing, load, profits
from solvers.programming.highs import dot

_ENTRIES_PER_LINE = 30
"""Pyomo takes as long over this many coefficients as over one variable or constraint."""


class Polish:
    """The LP for prices in a box of `width` around `prices`. Those at 0 stay there."""

    def __init__(self, packing: Packing, prices: Floats, width: float) -> None:
        self._packing, self._width, self._peaks = packing, width, prices > 0
        self._floor = np.maximum(prices - width / 2, 0)
        deployment = np.repeat(packing.first_request[:-1], np.diff(packing.first_request))
        own = np.arange(len(deployment))
        never = profits(packing, self._floor) < 0
        never |= never[deployment]
        always = ~never & (profits(packing, self._floor + width * self._peaks) > 0)
        is_open = ~never & ~always
        follows = always & is_open[deployment]  # Granted as far as their slice is admitted.
        self._settled = (always & ~follows).astype(float)

        column = np.cumsum(is_open) - 1
        self._moving = np.flatnonzero(is_open | follows)
        self._column = column[np.where(follows, deployment, own)[self._moving]]
        """For each request that is not settled, the variable that moves it."""
        nested = is_open & is_open[deployment] & (deployment != own)
        self._nested = np.column_stack([column[nested], column[deployment[nested]]])
        self._shape = int(self._peaks.sum()), int(is_open.sum())
        rows_before = np.append(0, np.cumsum(self._peaks))
        self._first_row = rows_before[packing.first_peak[self._moving]]
        self._row_count = rows_before[packing.end_peak[self._moving]] - self._first_row

    @property
    def lines(self) -> float:
        """Its size, in variables and constraints. Building it takes time in proportion."""
        rows, columns = self._shape
        entries = int(self._row_count.sum())
        return 2 * rows + columns + len(self._nested) + entries / _ENTRIES_PER_LINE

    def solve(self, time_limit_s: float) -> tuple[Floats, Floats] | None:
        """Each request's fraction and each peak's price, or None if HiGHS found no optimum."""
        if 0 in self._shape:
            return None
        model = self._model()
        results = Highs().solve(
            model,
            threads=1,
            time_limit=time_limit_s,
            solver_options={"output_flag": False},
            load_solutions=False,
            raise_exception_on_nonoptimal_result=False,
        )
        if results.solution_status != SolutionStatus.optimal:
            return None
        fractions = results.solution_loader.get_vars()
        duals = results.solution_loader.get_duals(list(model.capacity.values()))
        accepted, prices = self._settled.copy(), self._floor.copy()
        by_column = np.array([fractions.get(each, 0.0) for each in model.accepted.values()])
        accepted[self._moving] = by_column[self._column]
        prices[self._peaks] += self._width * np.abs(list(duals.values()))
        return accepted, prices

    def _usage(self) -> sparse.csr_array:
        """By peak and variable: the share of the link that it takes."""
        count = self._row_count
        row = np.arange(count.sum()) + np.repeat(self._first_row - np.cumsum(count) + count, count)
        shares = np.repeat(self._packing.share[self._moving], count)
        return sparse.csr_array((shares, (row, np.repeat(self._column, count))), self._shape)

    def _model(self) -> pyo.ConcreteModel:
        """Money is counted in widths of the box, and net of the prices at its floor."""
        model, usage = pyo.ConcreteModel(), self._usage()
        model.excess = pyo.Var(range(usage.shape[0]), bounds=(0, None))
        model.accepted = pyo.Var(range(usage.shape[1]), bounds=(0, 1))
        accepted, excess = list(model.accepted.values()), list(model.excess.values())

        model.capacity = pyo.ConstraintList()
        room = (1 - load(self._packing, self._settled)[self._peaks]).tolist()
        taken = dot(usage.data, [accepted[column] for column in usage.indices.tolist()]).args
        for row, (first, end) in enumerate(pairwise(usage.indptr.tolist())):
            model.capacity.add(LinearExpression([*taken[first:end], -excess[row]]) <= room[row])
        model.nested = pyo.ConstraintList()
        for scale, deployment in self._nested.tolist():
            model.nested.add(accepted[scale] <= accepted[deployment])

        value = np.bincount(self._column, self._packing.value[self._moving])
        net = (value - self._floor[self._peaks] @ usage) / self._width
        revenue = dot(np.append(net, np.full(len(excess), -1.0)), accepted + excess)
        model.revenue = pyo.Objective(expr=revenue, sense=pyo.maximize)
        return model
