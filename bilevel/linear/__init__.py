"""Linear bi-level problems, with continuous and integer variables at both levels."""

from bilevel.linear.problem import LinearProblem

__all__ = ["LinearProblem"]
