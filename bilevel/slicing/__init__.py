"""The slicing problem: an operator shares sub-channels and watts among slices, which then serve
their own users."""

from bilevel.slicing.cell import Cell
from bilevel.slicing.problem import SlicingProblem

__all__ = ["Cell", "SlicingProblem"]
