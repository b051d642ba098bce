"""The suites. Each ranks one kind of problem, and is named after it."""

from typing import NamedTuple


class Suite(NamedTuple):
    problems: tuple[str, ...]
    """What `--suite` runs."""
    solvers: tuple[str, ...]
    """What runs on problems of this kind without `--solvers`."""


SUITES = {
    "slicing": Suite(
        problems=("paper",),
        solvers=("nblea", "nblea-exact", "milp", "equal", "demand", "max-rate", "random", "fixed"),
    ),
    "smd": Suite(problems=("smd1", "smd11"), solvers=("nblea", "nblea-exact", "random")),
}

DEFAULT_SUITES = ("slicing",)
