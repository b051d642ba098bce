"""What is solved and what is true: problems, their files and the referee."""

from bilevel.catalog import instances, load
from bilevel.custom import CustomProblem
from bilevel.errors import InputError
from bilevel.levels import Constraint, Level, Objective
from bilevel.problem import Problem, Sense, Verdict, referee
from bilevel.two_level import BilevelProblem, Evaluation, Followers, Response
from bilevel.variables import Blocks, Variable

__all__ = [
    "BilevelProblem",
    "Blocks",
    "Constraint",
    "CustomProblem",
    "Evaluation",
    "Followers",
    "InputError",
    "Level",
    "Objective",
    "Problem",
    "Response",
    "Sense",
    "Variable",
    "Verdict",
    "instances",
    "load",
    "referee",
]
