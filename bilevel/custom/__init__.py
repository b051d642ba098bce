"""Users' own problems: their class, the trial run that they get, and the files that define them."""

from bilevel.custom.probing import probe
from bilevel.custom.problem import CustomProblem

__all__ = ["CustomProblem", "probe"]
