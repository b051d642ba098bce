"""The solver interface, its clock, and the solver families that do not learn."""

from solvers.base import Options, Solver
from solvers.policy import Policy
from solvers.result import Result, solve
from solvers.run import Run

__all__ = ["Options", "Policy", "Result", "Run", "Solver", "solve"]
