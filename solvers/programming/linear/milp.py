"""`milp` on linear problems: the high-point relaxation's bound, and its leader decision."""

from bilevel.linear import LinearProblem
from bilevel.linear.program import Program
from bilevel.linear.relaxation import all_constraints
from solvers.base import Solver
from solvers.programming.linear.tree import limit_for
from solvers.rehearsal import rehearse_once
from solvers.run import Run


class Milp(Solver):
    """The optimum if the leader chose for both levels. It claims more than it earns."""

    name = "milp"
    family = "mathematical programming"
    accepts = (LinearProblem,)
    needs_finite_bounds = False
    follower_use = "none"

    def prepare(self) -> None:
        rehearse_once(Milp)

    def solve(self, problem: LinearProblem, run: Run) -> None:
        matrices = problem.matrices
        matrix, rows = all_constraints(matrices)
        status, bound, point = Program(matrix, matrices.whole).solve(
            matrices.leader.cost, matrices.bounds, rows, limit_for(run)
        )
        run.bound(bound * matrices.leader.value_per_cost + 0.0)
        if point is not None:
            run.report(problem.solution(point[matrices.x], point[matrices.y]))
        run.proved_infeasible = status == "infeasible"
        run.details["relaxation_solved"] = status in ("optimal", "infeasible")
        if status == "unbounded":
            run.details["not_proved_because"] = "the relaxation is unbounded"
