"""The bi-level problem object, on which every general solver and the referee work.

Batches are flat rows: C-contiguous float64 arrays of shape (batch, level.space.size).
"""

import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bilevel.errors import InputError, unknown
from bilevel.levels import Level
from bilevel.problem import Problem, Sense, Solution, Verdict
from bilevel.variables import Blocks, Floats, Integers

NOBODY = -1
"""The owner of a follower entry that no follower controls. It stays at its lower bound."""


class Evaluation(NamedTuple):
    """Both levels at a batch of points. A violation is 0 where all constraints hold."""

    value: Floats
    """The leader's objective, shape (batch,)."""
    violation: Floats
    follower_values: Floats
    """Each follower's objective, shape (batch, followers)."""
    follower_violation: Floats


class Followers(NamedTuple):
    """The follower level split into independent followers, for a batch of leader decisions.

    Each array has the shape of the follower rows. `evaluate_followers` gives one column for each
    follower, and that column depends only on the entries that the follower owns.
    """

    owner: Integers
    lower: Floats
    upper: Floats


class Response(NamedTuple):
    """The followers' answers to a batch of leader decisions."""

    rows: Floats
    gap: Floats
    """How far each follower may be from its optimum, relative, shape (batch, followers)."""
    evaluations: int = 0
    """Follower evaluations spent, by a method that works through them."""
    ties_proved: bool = True
    """Whether responses with no gap are also the leader's best among the followers' optima."""


class BilevelProblem(Problem):
    """A leader who decides first, and followers who then answer in their own interest.

    A subclass sets `leader` and `follower`. The defaults below suit one follower with no known
    structure; override them where more is known.
    """

    leader: Level
    follower: Level
    notation: str = ""
    """Defines the symbols in the formulas."""

    @property
    def sense(self) -> Sense:
        return self.leader.sense

    @property
    def unbounded_because(self) -> str | None:
        """Names a variable without a finite bound, which nothing can sample or search."""
        for role, level in ("follower", self.follower), ("leader", self.leader):
            space = level.space
            if not (finite := np.isfinite(space.upper - space.lower)).all():
                name = next(n for n, columns in space.columns.items() if not finite[columns].all())
                return (
                    f"the {role}'s variable {name!r} is unbounded: it lies in "
                    f"{space.variables[name].domain()}; give it finite bounds"
                )
        return None

    @property
    def has_exact_follower(self) -> bool:
        """Whether `respond` is an exact method of the problem's own, and not a numerical search."""
        return type(self).respond is not BilevelProblem.respond

    @property
    def has_one_real_follower(self) -> bool:
        return self.follower.parties == 1 and not self.follower.space.whole.all()

    def document(self) -> dict[str, Any]:
        return {"kind": self.kind, "name": self.name}

    def formal_model(self) -> str:
        count = self.follower.parties
        return "\n".join(
            [
                f"{self.name} ({self.kind})",
                "Leader",
                *self.leader.describe(),
                "Follower" if count == 1 else f"Each of {count} followers",
                *self.follower.describe(),
                *(["where", self.notation] if self.notation else []),
            ]
        )

    def blocks(self, leader: Floats, follower: Floats) -> tuple[Blocks, Blocks]:
        """Both levels' rows by variable name, as objectives and constraints take them."""
        return Blocks(self.leader.space, leader), Blocks(self.follower.space, follower)

    def evaluate(self, leader: Floats, follower: Floats) -> Evaluation:
        """Both levels' objectives and violations."""
        point = self.blocks(leader, follower)
        return Evaluation(
            self.leader.values(*point)[:, 0],
            self.leader.violation(*point)[:, 0],
            *self.evaluate_followers(leader, follower),
        )

    def evaluate_followers(self, leader: Floats, follower: Floats) -> tuple[Floats, Floats]:
        """The followers' objectives and violations alone, each of shape (batch, followers)."""
        point = self.blocks(leader, follower)
        return self.follower.values(*point), self.follower.violation(*point)

    def followers(self, leader: Floats) -> Followers:
        """Who owns which follower entries under each leader decision, and within what bounds."""
        space, repeats = self.follower.space, (len(leader), 1)
        owner = np.zeros((len(leader), space.size), dtype=np.int64)
        return Followers(owner, np.tile(space.lower, repeats), np.tile(space.upper, repeats))

    def repair_leader(self, leader: Floats) -> None:
        """Move leader rows that are within bounds to nearby feasible ones, in place, if it can."""

    def repair_follower(self, leader: Floats, follower: Floats) -> None:
        """The same for follower rows that are within the bounds from `followers`."""

    def respond(self, leader: Floats) -> Response:
        """The followers' answers as solvers get them. By default, by a general method."""
        return self._general_follower().respond(self, leader)

    def best_response(self, leader: Floats) -> Response:
        """The followers' answers as the referee gets them, with ties going to the leader."""
        return self._general_follower().best_response(self, leader)

    def _general_follower(self) -> ModuleType:
        from bilevel import enumeration, local_search, numerical

        if self.has_one_real_follower:
            return numerical
        return enumeration if enumeration.applies(self) else local_search

    def metrics(self, leader: Floats, follower: Floats) -> dict[str, Any]:
        """Figures that describe one refereed point, given as batches of one."""
        return {}

    def read_solution(self, solution: Solution) -> tuple[Floats, Floats | None]:
        """A solution's leader decision and its own response, if any, as batches of one."""
        if not isinstance(solution, Mapping):
            raise InputError(f"expected a mapping of variables, got {type(solution).__name__}")
        names = [*self.leader.space.variables, *self.follower.space.variables]
        for key in solution:
            if key not in names:
                raise InputError(unknown("key", key, names))
        leader = self.leader.space.read(solution)
        if all(solution.get(name) is None for name in self.follower.space.variables):
            return leader, None
        return leader, self.follower.space.read(solution)

    def solution(self, leader: Floats, follower: Floats | None = None) -> dict[str, Any]:
        """One leader row, and optionally one follower row, as a solution."""
        response = {} if follower is None else self.follower.space.write(follower)
        return self.leader.space.write(leader) | response

    @property
    def packed_size_bytes(self) -> int:
        return 8 * (self.leader.space.size + self.follower.space.size)

    def pack(self, solution: Solution) -> bytes:
        leader, follower = self.read_solution(solution)
        if follower is None:
            follower = np.full((1, self.follower.space.size), math.nan)
        return leader.tobytes() + follower.tobytes()

    def unpack(self, packed: bytes) -> dict[str, Any]:
        leader, follower = np.split(np.frombuffer(packed), [self.leader.space.size])
        return self.solution(leader, None if np.isnan(follower).any() else follower)

    def judge(self, solution: Solution) -> Verdict:
        from bilevel.judging import judge

        return judge(self, *self.read_solution(solution))
