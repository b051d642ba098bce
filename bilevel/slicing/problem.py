"""The slicing model as a bi-level problem, and what still holds when a user varies it."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from bilevel import catalog, local_search
from bilevel.compiled import lean_kernel
from bilevel.custom import probe
from bilevel.errors import InputError
from bilevel.files import check_format, validate
from bilevel.levels import Level
from bilevel.problem import Generator, Problem, Solution
from bilevel.slicing import follower as exact_follower
from bilevel.slicing import formulas, objectives, repair, standard
from bilevel.slicing.cell import Cell, build_cell
from bilevel.slicing.changes import Changes, detect, require_same_variables
from bilevel.slicing.file import FORMAT, ObjectiveName, SlicingFile
from bilevel.slicing.formulas import user_totals
from bilevel.two_level import BilevelProblem, Followers, Response
from bilevel.variables import UNASSIGNED, Blocks, Floats


class SlicingProblem(BilevelProblem):
    """One cell. `file` holds its data as the JSON file names it, and `cell` as arrays.

    To change the model, override `vary_leader` or `vary_follower`. The change is detected, and
    whatever rests on the part that changed is withdrawn.
    """

    kind = "slicing"

    def __init__(self, file: SlicingFile, group: str = "files") -> None:
        self.file = file
        self.name = file.name
        self.group = group
        self.cell = build_cell(file)
        self.user_count, self.subchannel_count = self.cell.snr_per_w.shape
        self.slice_count = len(file.slices)
        self.users_per_slice = np.diff(self.cell.first_user)
        self.slice_of_user = np.repeat(np.arange(self.slice_count), self.users_per_slice)
        self.notation = standard.notation(file)
        self.leader = standard.leader_level(self.cell)
        self.follower = standard.follower_level(self.cell, self.follower_objective)
        self._standard = self.cell, self.leader, self.follower
        self.leader = self.vary_leader(self.leader)
        self.follower = self.vary_follower(self.follower)
        if not self.is_standard:
            probe(self)
        if file.follower_objective != "paper":
            self._compile_follower()

    def _compile_follower(self) -> None:
        """Solvers prepare without an instance, so they would compile it on their clock."""
        idle = np.full((1, self.leader.space.size), float(UNASSIGNED))
        self.follower_objective.values(self.cell, idle, self._standard_response(idle, 0.0).rows)

    @classmethod
    def of(cls, source: str | os.PathLike[str]) -> Self:
        """This model on the cell in a JSON file, or on the cells of a preset."""
        plain = catalog.load(source)
        if not isinstance(plain, SlicingProblem):
            raise InputError(f"{source}: expected a slicing problem, got the kind {plain.kind!r}")
        return _converted(cls._on_cell_of, catalog.generator(plain), plain)

    @classmethod
    def _on_cell_of(cls, plain: "SlicingProblem") -> Self:
        return cls(plain.file, f"{plain.group} ({cls.__name__})")

    def with_follower(self, objective: ObjectiveName) -> Self:
        """This cell, and those drawn like it, with another `follower_objective` in their files."""
        convert = functools.partial(_with_follower, objective)
        return _converted(convert, catalog.generator(self), self)

    def vary_leader(self, level: Level) -> Level:
        """Given the standard level, return `level.replace(...)`."""
        return level

    def vary_follower(self, level: Level) -> Level:
        """The same for the followers. Their functions give a column for each slice."""
        return level

    def __setattr__(self, name: str, value: Any) -> None:
        """Detects changes, whether `vary_leader` makes them or a later assignment."""
        if name == "group" and (objective := self.file.follower_objective) != "paper":
            # Values under different followers must never be averaged together.
            value = value if objective in value else f"{value} ({objective})"
        super().__setattr__(name, value)
        if name not in ("name", "group", "script", "drawn_by"):
            self.drawn_by = None  # The preset's other cells would lack this assignment.
        if name in ("leader", "follower", "cell") and "_standard" in vars(self):
            for role, level in zip(("leader", "follower"), self._standard[1:], strict=True):
                if getattr(self, role) is not level:
                    require_same_variables(role, getattr(self, role), level)
            self.changes: Changes = detect(self, SlicingProblem, *self._standard)
            self.value_of_nothing = 0.0 if self.is_standard else None

    def __reduce__(self) -> tuple[Any, ...]:
        # The levels hold closures, which do not pickle. Ones assigned later must not get lost.
        rebuilt = self._is_rebuilt_by_its_file
        if rebuilt and self.script:
            return catalog.from_document, (self.document(),)
        levels = {} if rebuilt else {"leader": self.leader, "follower": self.follower}
        kept = {"name": self.name, "drawn_by": self.drawn_by}
        return type(self), (self.file, self.group), (None, levels | kept)

    @property
    def _is_rebuilt_by_its_file(self) -> bool:
        return self.is_standard or type(self)(self.file).changes == self.changes

    @property
    def follower_objective(self) -> objectives.FollowerObjective:
        """The one that the file names. `with_follower` gives a problem with another."""
        return objectives.named(self.file.follower_objective)

    @property
    def is_standard(self) -> bool:
        """Whether this is the model that the bounds, cuts and specialised solvers assume."""
        return not self.changes.described

    @property
    def not_standard_because(self) -> str | None:
        if self.is_standard:
            return None
        return f"it differs from the standard slicing model in {', '.join(self.changes.described)}"

    @property
    def has_standard_follower(self) -> bool:
        """Whether the exact follower's answers are optimal. Its ties suit the standard leader."""
        return self.changes.keeps_follower

    @property
    def has_exact_follower(self) -> bool:
        return self.changes.keeps_follower or type(self).respond is not SlicingProblem.respond

    def user_totals(self, x: Blocks, y: Blocks) -> tuple[Floats, Floats]:
        """Each user's rate in Mbit/s and power in W, both of shape (batch, users)."""
        rates, powers = np.empty((2, len(x.rows), self.user_count))
        _fill_user_totals(self.cell, x.rows, y.rows, rates, powers)
        return rates, powers

    def per_slice(self, per_user: Floats) -> Floats:
        """Sums over each slice's users, from shape (batch, users) to (batch, slices)."""
        return np.add.reduceat(per_user, self.cell.first_user[:-1], axis=1, dtype=float)

    def document(self) -> dict[str, Any]:
        changes = {} if self.is_standard else {"changes": list(self.changes.described)}
        return self.file.model_dump(exclude_defaults=True) | changes

    def read_solution(self, solution: Solution) -> tuple[Floats, Floats | None]:
        leader, follower = super().read_solution(solution)
        if follower is not None:
            owner = leader[0, : self.subchannel_count].astype(np.int64)
            members = self.users_per_slice[owner]
            for k in np.flatnonzero((owner >= 0) & (follower[0, : len(owner)] >= members)):
                raise InputError(
                    f"user_of_subchannel[{k}]: expected an index below {members[k]}, the number of "
                    f"users in slice {owner[k]}, got {follower[0, k]:g}"
                )
        return leader, follower

    def evaluate_followers(self, leader: Floats, follower: Floats) -> tuple[Floats, Floats]:
        if not self.changes.keeps_follower:
            return super().evaluate_followers(leader, follower)
        # The same numbers as the levels give, with one pass for all three constraints.
        excess = formulas.follower_excess(self.cell, leader, follower)
        return self.follower_objective.values(self.cell, leader, follower), excess.sum(axis=0)

    def followers(self, leader: Floats) -> Followers:
        owner = leader[:, : self.subchannel_count].astype(np.int64)
        given = owner >= 0
        served = given & self.changes.keeps_follower_constraints
        lower = [np.where(served, 0.0, UNASSIGNED), served * self.cell.min_power_w]
        upper = [
            np.where(given, self.users_per_slice[owner] - 1.0, UNASSIGNED),
            given * self.cell.max_power_w,
        ]
        return Followers(np.hstack([owner, owner]), np.hstack(lower), np.hstack(upper))

    def repair_leader(self, leader: Floats) -> None:
        if self.changes.keeps_leader_constraints:
            repair.repair_leader(self.cell, leader)

    def repair_follower(self, leader: Floats, follower: Floats) -> None:
        if self.changes.keeps_follower_constraints:
            repair.repair_follower(self.cell, leader, follower)

    def respond(self, leader: Floats) -> Response:
        response = self._standard_response(leader, exact_follower.SOLVER_WORK)
        if self.changes.keeps_follower:
            return response
        return local_search.respond(self, leader, hints=response.rows)

    def best_response(self, leader: Floats) -> Response:
        if not self.changes.keeps_follower:
            hints = self._standard_response(leader, exact_follower.SOLVER_WORK).rows
            return local_search.best_response(self, leader, hints)
        response = self._standard_response(leader, exact_follower.REFEREE_WORK)
        if not self.changes.keeps_ties:
            local_search.break_ties(self, leader, response.rows)
        return response

    def _standard_response(self, leader: Floats, work_limit: float) -> Response:
        response = self.follower_objective.respond(self.cell, leader, work_limit)
        return response if self.changes.keeps_ties else response._replace(ties_proved=False)

    def metrics(self, leader: Floats, follower: Floats) -> dict[str, Any]:
        (rate,), (power,) = self.user_totals(*self.blocks(leader, follower))
        needed = np.array([formulas.cover_rate_mbps(r) for r in self.cell.min_rate_mbps])
        squares = float(rate @ rate)
        return {
            "covered_users": int((rate >= needed[self.slice_of_user]).sum()),
            "total_rate_mbps": float(rate.sum()),
            "user_rates_mbps": [
                part.tolist() for part in np.split(rate, self.cell.first_user[1:-1])
            ],
            "jain_index": float(rate.sum() ** 2 / (len(rate) * squares)) if squares else None,
            "fifth_percentile_rate_mbps": float(np.percentile(rate, 5)),
            "power_used_w": float(power.sum()),
        }


@lean_kernel
def _fill_user_totals(
    cell: Cell, leader: Floats, follower: Floats, rates: Floats, powers: Floats
) -> None:
    for row in range(len(leader)):
        user_totals(cell, leader[row], follower[row], rates[row], powers[row])


def _with_follower(objective: ObjectiveName, problem: SlicingProblem) -> SlicingProblem:
    if not problem._is_rebuilt_by_its_file:
        raise InputError("with_follower: call it before assigning to the problem's levels")
    file = validate(SlicingFile, dict(problem.file) | {"follower_objective": objective})
    return type(problem)(file, problem.group.replace(f" ({problem.file.follower_objective})", ""))


def _converted(convert: Callable[[Any], Any], draw: Generator | None, problem: Problem) -> Any:
    """`problem` converted, with a generator that converts what `draw` gives, and that pickles."""
    converted = convert(problem)
    converted.drawn_by = draw and functools.partial(_draw_converted, convert, draw)
    return converted


def _draw_converted(convert: Callable[[Any], Any], draw: Generator, *which: Any) -> Any:
    return _converted(convert, draw, draw(*which))


def standard_cell(document: dict[str, Any]) -> SlicingProblem:
    """The standard model on the cell of any slicing document, a varied one too."""
    return from_document({k: v for k, v in document.items() if k not in ("changes", "script")})


def from_document(document: dict[str, Any], folder: Path = Path()) -> SlicingProblem:
    check_format(document, FORMAT)
    return SlicingProblem(validate(SlicingFile, document))
