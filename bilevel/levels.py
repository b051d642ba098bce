"""One level of a bi-level problem: its variables, objective and constraints."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from bilevel.checking import BatchFunction, checked_call
from bilevel.errors import InputError, blaming, unknown
from bilevel.problem import Sense
from bilevel.variables import Blocks, Floats, Space, Variable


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Level:
    """What the leader, or the followers together, choose and want."""

    variables: Sequence[Variable]
    sense: Sense
    objective: Objective
    constraints: Sequence[Constraint] = ()
    parties: int = 1
    """The number of independent decision makers. Results have one column for each."""
    trusted: bool = False
    """Skips the checks on what the functions return. For built-in problems."""

    def __post_init__(self) -> None:
        if self.sense not in get_args(Sense):
            raise InputError(unknown("sense", self.sense, get_args(Sense)))
        if not isinstance(self.objective, Objective):
            raise InputError(
                f"objective: expected Objective(formula, function), got {self.objective!r}"
            )
        for field, element in ("variables", Variable), ("constraints", Constraint):
            given = getattr(self, field)
            if not isinstance(given, Sequence) or not all(isinstance(e, element) for e in given):
                raise InputError(f"{field}: expected a list of {element.__name__}, got {given!r}")
            object.__setattr__(self, field, tuple(given))

    @functools.cached_property
    def space(self) -> Space:
        return Space(self.variables)

    def replace(
        self,
        *,
        sense: Sense | None = None,
        objective: Objective | None = None,
        constraints: Sequence[Constraint] | None = None,
    ) -> "Level":
        """A level with the same variables, and with what is given in place of its own."""
        return dataclasses.replace(
            self,
            sense=sense or self.sense,
            objective=objective or self.objective,
            constraints=self.constraints if constraints is None else constraints,
            trusted=False,
        )

    def values(self, leader: Blocks, follower: Blocks) -> Floats:
        """The objective, shape (batch, parties)."""
        if self.trusted:
            values = self.objective.function(leader, follower)
        else:
            with blaming(f"the objective {self.objective.formula!r}"):
                values = checked_call(
                    self.objective.function,
                    leader,
                    follower,
                    parties=self.parties,
                    is_objective=True,
                )
        return values.reshape(len(leader.rows), self.parties)

    def excess(self, constraint: Constraint, leader: Blocks, follower: Blocks) -> Floats:
        """The values of one constraint's function."""
        if self.trusted:
            return constraint.function(leader, follower)
        with blaming(f"the constraint {constraint.name!r}"):
            return checked_call(
                constraint.function,
                leader,
                follower,
                parties=self.parties,
                is_objective=False,
                leader_only=constraint.leader_only,
            )

    def excesses(self, leader: Blocks, follower: Blocks) -> Floats:
        """The values of all constraints' functions side by side, shape (batch, values)."""
        batch = len(leader.rows)
        columns = [self.excess(c, leader, follower).reshape(batch, -1) for c in self.constraints]
        return np.concatenate(columns, axis=1) if columns else np.empty((batch, 0))

    def violation(self, leader: Blocks, follower: Blocks) -> Floats:
        """By how much the constraints are broken in all, shape (batch, parties); 0 if they hold."""
        total = np.zeros((len(leader.rows), self.parties))
        for constraint in self.constraints:
            excess = self.excess(constraint, leader, follower) - constraint.tolerance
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
                holds = self.excess(constraint, leader, follower).ravel() <= constraint.tolerance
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
