"""One LP or MILP in HiGHS, solved again and again with other costs and bounds."""

import functools
import math
import time
from typing import Literal, NamedTuple

import highspy
import numpy as np

from bilevel.linear.matrices import Ranges
from bilevel.variables import Flags, Floats

TOLERANCE = 1e-9
"""For feasibility and integrality, on scaled rows."""

_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "primal_feasibility_tolerance": TOLERANCE,
    "dual_feasibility_tolerance": TOLERANCE,
    "presolve": "off",  # On the small programs here, it costs more than the search itself.
}
_INTEGER_OPTIONS = {
    "mip_feasibility_tolerance": TOLERANCE,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": TOLERANCE / 10,
    # So do these.
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_detect_symmetry": False,
}

Status = Literal["optimal", "infeasible", "unbounded", "stopped"]
_STATUSES: dict[highspy.HighsModelStatus, Status] = {
    highspy.HighsModelStatus.kOptimal: "optimal",
    highspy.HighsModelStatus.kInfeasible: "infeasible",
    highspy.HighsModelStatus.kUnbounded: "unbounded",
}


class Limit(NamedTuple):
    """Only a limit on nodes, which holds for each solve, gives the same answer every time."""

    nodes: int = highspy.kHighsIInf
    deadline_s: float = math.inf
    """On `time.perf_counter`."""

    @property
    def seconds(self) -> float:
        return max(self.deadline_s - time.perf_counter(), 0.0)


NO_LIMIT = Limit()


class Answer(NamedTuple):
    status: Status
    bound: float
    """No feasible point costs less. It is +inf if there is none."""
    point: Floats | None = None
    """The best feasible point found."""


class Program:
    """Minimises. With `warm`, each LP starts from the last basis, so ties depend on the past."""

    def __init__(self, matrix: Floats, whole: Flags | None = None, *, warm: bool = False) -> None:
        row_count, size = matrix.shape
        self._whole = np.zeros(size, bool) if whole is None else whole
        self._has_whole, self._warm = bool(self._whole.any()), warm
        self._columns = np.arange(size, dtype=np.int32)
        self._rows = np.arange(row_count, dtype=np.int32)
        self._matrix, self._relaxed = matrix, _highs(matrix)

    @functools.cached_property
    def _integer(self) -> highspy.Highs:
        highs = _highs(self._matrix)
        highs.changeColsIntegrality(len(self._whole), self._columns, self._whole.astype(np.uint8))
        for option, value in _INTEGER_OPTIONS.items():
            highs.setOptionValue(option, value)
        return highs

    def solve(
        self,
        cost: Floats,
        bounds: Ranges,
        rows: Ranges,
        limit: Limit = NO_LIMIT,
        cutoff: float = math.inf,
    ) -> Answer:
        """An LP bound at or above `cutoff` is answer enough, and comes with no point."""
        answer = self.relax(cost, bounds, rows, limit)
        if not self._has_whole or answer.status in ("infeasible", "stopped"):
            return answer
        if answer.bound >= cutoff:
            return Answer("stopped", answer.bound)
        if answer.point is None:
            return answer
        if np.abs(answer.point - (point := self._rounded(answer.point))).max() <= TOLERANCE / 1e3:
            return Answer("optimal", float(cost @ point), point)

        self._integer.clearSolver()
        self._integer.setOptionValue("mip_max_nodes", limit.nodes)
        self._integer.setOptionValue("time_limit", limit.seconds)
        status = self._run(self._integer, cost, bounds, rows)
        if status == "infeasible":
            return Answer(status, math.inf)
        info, found = self._integer.getInfo(), None
        if info.primal_solution_status == highspy.kSolutionStatusFeasible:
            found = self._rounded(_point(self._integer, bounds))
        if status == "optimal" and found is not None:
            return Answer(status, float(cost @ found), found)
        proved = info.mip_dual_bound if info.valid and info.mip_node_count > 0 else -math.inf
        return Answer("stopped", max(answer.bound, proved if proved < math.inf else -proved), found)

    def relax(self, cost: Floats, bounds: Ranges, rows: Ranges, limit: Limit = NO_LIMIT) -> Answer:
        """Solve with no variable held whole."""
        highs = self._relaxed
        if not self._warm:
            highs.clearSolver()
        highs.setOptionValue("time_limit", highs.getRunTime() + limit.seconds)  # LP times add up.
        status = self._run(highs, cost, bounds, rows)
        if status == "stopped" and self._warm:
            highs.clearSolver()
            status = self._run(highs, cost, bounds, rows)
        if status != "optimal":
            return Answer(status, math.inf if status == "infeasible" else -math.inf)
        point = _point(highs, bounds)
        return Answer(status, float(cost @ point), point)

    def reduced_costs(self) -> Floats:
        """Of the last `relax`. A negative one marks a column that its upper bound holds back."""
        return np.array(self._relaxed.getSolution().col_dual)

    def _run(self, highs: highspy.Highs, cost: Floats, bounds: Ranges, rows: Ranges) -> Status:
        highs.changeColsCost(len(cost), self._columns, cost)
        highs.changeColsBounds(len(cost), self._columns, *bounds)
        highs.changeRowsBounds(len(self._rows), self._rows, *rows)
        if highs.run() == highspy.HighsStatus.kError:
            # HiGHS refuses to run on one thread in a process where it has already run on more.
            highspy.Highs.resetGlobalScheduler(True)
            highs.run()
        return _STATUSES.get(highs.getModelStatus(), "stopped")

    def _rounded(self, point: Floats) -> Floats:
        return np.where(self._whole, np.rint(point) + 0.0, point)


def _point(highs: highspy.Highs, bounds: Ranges) -> Floats:
    point = np.maximum(highs.getSolution().col_value, bounds.lower)
    return np.minimum(point, bounds.upper) + 0.0  # Never −0.


def _highs(matrix: Floats) -> highspy.Highs:
    highs, model = highspy.Highs(), highspy.HighsLp()
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    model.num_row_, model.num_col_ = row_count, size = matrix.shape
    model.col_cost_ = model.col_lower_ = model.col_upper_ = np.zeros(size)
    model.row_lower_ = model.row_upper_ = np.zeros(row_count)
    columns, rows = np.nonzero(matrix.T)
    model.a_matrix_.start_ = np.searchsorted(columns, np.arange(size + 1))
    model.a_matrix_.index_, model.a_matrix_.value_ = rows, matrix[rows, columns]
    highs.passModel(model)
    return highs
