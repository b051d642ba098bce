"""SMD1 to SMD12, the test problems of Sinha, Malo and Deb (2014), at 5, 10 and 20 variables."""

from bilevel.smd.problem import SmdProblem, from_document

__all__ = ["SmdProblem", "from_document"]
