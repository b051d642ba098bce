"""One level of a bi-level problem: its variables, objective and constraints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bilevel.problem import Sense
from bilevel.variables import Blocks, Floats, Space, Variable

BatchFunction = Callable[[Blocks, Blocks], Floats]
"""Maps batches of leader and follower decisions to an array whose first axis is the batch.

On a follower level with several followers, the second axis is the follower.
"""


@dataclass(frozen=True)
class Objective:
    formula: str
    function: BatchFunction


@dataclass(frozen=True)
class Constraint:
    """Holds where every value of `function` is at most `tolerance`."""

    name: str
    formula: str
    function: BatchFunction
    tolerance: float = 1e-6
    leader_only: bool = False
    """It reads no follower variable, so the referee checks it before any follower is asked."""


class Level:
    """What the leader, or the followers together, choose and want.

    `parties` is the number of independent decision makers on the level. Results have one column
    for each.
    """

    def __init__(
        self,
        *,
        variables: Sequence[Variable],
        sense: Sense,
        objective: Objective,
        constraints: Sequence[Constraint] = (),
        parties: int = 1,
    ) -> None:
        self.space = Space(variables)
        self.sense = sense
        self.objective = objective
        self.constraints = tuple(constraints)
        self.parties = parties

    def values(self, leader: Blocks, follower: Blocks) -> Floats:
        """The objective, shape (batch, parties)."""
        return self.objective.function(leader, follower).reshape(len(leader.rows), self.parties)

    def violation(self, leader: Blocks, follower: Blocks) -> Floats:
        """By how much the constraints are broken in all, shape (batch, parties); 0 if they hold."""
        total = np.zeros((len(leader.rows), self.parties))
        for constraint in self.constraints:
            excess = constraint.function(leader, follower) - constraint.tolerance
            if excess.size == total.size:
                total += np.maximum(excess, 0.0).reshape(total.shape)
            else:
                total += np.maximum(excess, 0.0).reshape(*total.shape, -1).sum(axis=2)
        return total

    def broken(self, leader: Blocks, follower: Blocks, *, leader_only: bool = False) -> list[str]:
        """The names of the constraints that a batch of one breaks, indexed where they repeat."""
        names = []
        for constraint in self.constraints:
            if constraint.leader_only or not leader_only:
                holds = constraint.function(leader, follower).ravel() <= constraint.tolerance
                for index in np.flatnonzero(~holds):
                    names.append(constraint.name + (f"[{index}]" if holds.size > 1 else ""))
        return names

    def describe(self) -> list[str]:
        """The level's part of the formal model, line by line."""
        lines = [
            f"  chooses     {v.name}{list(v.shape) or ''} in {v.domain()}"
            + (f": {v.meaning}" if v.meaning else "")
            for v in self.space.variables.values()
        ]
        verb = "maximises" if self.sense == "max" else "minimises"
        lines.append(f"  {verb}   {self.objective.formula}")
        return lines + [f"  subject to  {c.formula}   ({c.name})" for c in self.constraints]
