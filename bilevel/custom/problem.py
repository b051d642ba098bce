"""A user's own bi-level problem."""

from bilevel.custom.probing import probe
from bilevel.levels import Level
from bilevel.two_level import BilevelProblem


class CustomProblem(BilevelProblem):
    """Two levels with NumPy functions. In a file, it is named after the file by default."""

    kind = "custom"
    group = "files"

    def __init__(
        self, *, leader: Level, follower: Level, name: str = "", optimum: float | None = None
    ) -> None:
        self.leader, self.follower = leader, follower
        self.name, self.optimum = name, optimum
        probe(self)
