"""An SMD problem as a bi-level problem, with its leader's variables moved by an offset."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bilevel.errors import InputError, unknown
from bilevel.files import check_format, validate
from bilevel.levels import BatchFunction, Constraint, Level, Objective
from bilevel.problem import Problem, Solution, Verdict
from bilevel.seeds import Purpose, instance_rng
from bilevel.smd import responses
from bilevel.smd.definitions import DEFINITIONS, WIDE
from bilevel.smd.file import FORMAT, SmdFile
from bilevel.smd.terms import RING, Term, squared_norm
from bilevel.two_level import BilevelProblem, Response
from bilevel.variables import Blocks, Floats, Variable


class _Sizes(NamedTuple):
    a: int
    c: int
    b_and_d: int


_SIZES = {"": _Sizes(1, 2, 1), "-d10": _Sizes(3, 3, 2), "-d20": _Sizes(5, 5, 5)}
_NAMES = {
    f"smd{number}{suffix}": (definition, sizes)
    for suffix, sizes in _SIZES.items()
    for number, definition in DEFINITIONS.items()
}
_SHIFT_SHARE = (0.1, 0.5)
"""Of each variable's range, in either direction."""
_LARGEST_SHIFT = 1e3
"""Beyond it, rounding in x would show in the errors."""


class SmdProblem(BilevelProblem):
    """Both levels minimise. The referee knows the response, and solvers get a numerical one.

    With a `shift`, the published x is this problem's x less the shift.
    """

    kind = "smd"

    def __init__(
        self, published: str, shift: Sequence[float] | None = None, name: str | None = None
    ) -> None:
        if published not in _NAMES:
            raise InputError(unknown("SMD problem", published, _NAMES))
        self._published = self.group = published
        self.name = name or published
        self._definition, self._sizes = definition, sizes = _NAMES[published]
        x_ranges = np.array([WIDE] * sizes.a + [definition.b_range] * sizes.b_and_d).T
        y_ranges = np.array([WIDE] * sizes.c + [definition.d_range] * sizes.b_and_d).T
        self._shift = _checked_shift(shift, x_ranges.shape[1])
        self.leader = Level(
            variables=[_vector("x", x_ranges + self._shift, f"a has {sizes.a}, b {sizes.b_and_d}")],
            sense="min",
            objective=Objective(self._leader_formula(), self._leader_value),
            constraints=self._constraints("G", definition.leader_constraints),
            trusted=True,
        )
        self.follower = Level(
            variables=[_vector("y", y_ranges, f"c has {sizes.c}, d {sizes.b_and_d}")],
            sense="min",
            objective=Objective(self._follower_formula(), self._follower_value),
            constraints=self._constraints("g", definition.follower_constraints),
            trusted=True,
        )
        self.notation = self._notation()
        best_x = definition.best_x(len(self._shift)) + self._shift[np.newaxis]
        best = self.evaluate(best_x, self.best_response(best_x).rows)
        self.optimum = self._leader_optimum = round(best.value.item(), 12)
        self.follower_optimum = round(best.follower_values.item(), 12)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._published, self._shift.tolist(), self.name)

    @property
    def is_shifted(self) -> bool:
        return bool(self._shift.any())

    def drawn(self, seed: int, index: int = 0, purpose: Purpose = "test") -> "SmdProblem":
        """The published problem with a seeded shift, so that no solver gains by trying zero."""
        rng, space = instance_rng(seed, index, purpose), self.leader.space
        shares = rng.uniform(*_SHIFT_SHARE, space.size) * rng.choice([-1, 1], space.size)
        shift = shares * (space.upper - space.lower)
        return SmdProblem(self._published, shift.tolist(), f"{self._published}-{index:03}")

    def instances(self, count: int, seed: int, purpose: Purpose = "test") -> list[Problem]:
        """`count` shifted copies of a published problem, or just this one if it is shifted."""
        if self.is_shifted:
            return [self]
        return [self.drawn(seed, index, purpose) for index in range(count)]

    def _parts(self, x: Blocks, y: Blocks) -> tuple[Floats, Floats, Floats, Floats]:
        published, a, c = x.rows - self._shift, self._sizes.a, self._sizes.c
        return published[:, :a], published[:, a:], y.rows[:, :c], y.rows[:, c:]

    def _leader_value(self, x: Blocks, y: Blocks) -> Floats:
        (a, b, c, d), definition = self._parts(x, y), self._definition
        value = definition.leader_a.function(a) + definition.leader_b.function(b)
        value += definition.c_sign * definition.leader_c.function(c)
        value += definition.z_sign * squared_norm(definition.residual(b, d))
        return value + definition.leader_d.function(d) if definition.leader_d else value

    def _follower_value(self, x: Blocks, y: Blocks) -> Floats:
        (a, b, c, d), definition = self._parts(x, y), self._definition
        own = definition.follower_c.function(c) + squared_norm(definition.residual(b, d))
        return definition.follower_a.function(a) + own

    def _constraints(self, letter: str, listed: Sequence[tuple[Term, str]]) -> list[Constraint]:
        arguments: dict[str, BatchFunction] = {
            "x": lambda x, y: x.rows - self._shift,
            "y": lambda x, y: y.rows,
            "c": lambda x, y: y.rows[:, : self._sizes.c],
            "z": lambda x, y: self._definition.residual(*self._parts(x, y)[1::2]),
        }

        def applied(term: Term, argument: BatchFunction) -> BatchFunction:
            return lambda x, y: term.function(argument(x, y))

        return [
            Constraint(
                f"{letter}{number}",
                f"{term.formula.format('(a, b)' if argument == 'x' else argument)} ≤ 0",
                applied(term, arguments[argument]),
                leader_only=argument == "x",
            )
            for number, (term, argument) in enumerate(listed, 1)
        ]

    def _leader_formula(self) -> str:
        definition, signs = self._definition, {1: "+", -1: "−"}
        return (
            f"{definition.leader_a.formula.format('a')} + {definition.leader_b.formula.format('b')}"
            f" {signs[definition.c_sign]} {definition.leader_c.formula.format('c')}"
            f" {signs[definition.z_sign]} ‖z‖²"
            + (f" + {definition.leader_d.formula.format('d')}" if definition.leader_d else "")
        )

    def _follower_formula(self) -> str:
        of_a, of_c = self._definition.follower_a.formula, self._definition.follower_c.formula
        return f"{of_a.format('a')} + {of_c.format('c')} + ‖z‖²"

    def _notation(self) -> str:
        definition = self._definition
        constrained = definition.leader_constraints + definition.follower_constraints
        used = [definition.leader_a, definition.leader_c, definition.follower_c]
        lines = [
            f"(a, b) = x{' − shift' * self.is_shifted}, (c, d) = y",
            f"z = {definition.residual_formula}",
            *dict.fromkeys(term.definition for term in used + [term for term, _ in constrained]),
        ]
        return "\n".join(f"  {line}" for line in lines if line)

    def best_response(self, leader: Floats) -> Response:
        definition, sizes = self._definition, self._sizes
        b = (leader - self._shift)[:, sizes.a :]
        c = np.full((len(b), sizes.c), definition.best_c(sizes.c))
        rows, gap = np.hstack([c, definition.best_d(b)]), np.zeros((len(b), 1))
        if (RING, "y") in definition.follower_constraints:
            for index in np.flatnonzero(RING.function(rows) > 0):
                rows[index, 0], rows[index, sizes.c :] = responses.smd9_on_a_ring(b[index])
                gap[index] = np.inf
        return Response(rows, gap)

    def metrics(self, leader: Floats, follower: Floats) -> dict[str, Any]:
        result = self.evaluate(leader, follower)
        return {
            "leader_error": abs(result.value.item() - self._leader_optimum),
            "follower_error": abs(result.follower_values.item() - self.follower_optimum),
        }

    def read_solution(self, solution: Solution) -> tuple[Floats, Floats | None]:
        if isinstance(solution, Mapping) and "shift" in solution:
            if not np.array_equal(_checked_shift(solution["shift"], len(self._shift)), self._shift):
                raise InputError(f"shift: this solution is for another instance than {self.name}")
            solution = {key: value for key, value in solution.items() if key != "shift"}
        return super().read_solution(solution)

    def unpack(self, packed: bytes) -> dict[str, Any]:
        return super().unpack(packed) | ({"shift": self._shift.tolist()} if self.is_shifted else {})

    def judge(self, solution: Solution) -> Verdict:
        """A published problem also judges the solutions of its shifted copies, which name it."""
        if not self.is_shifted and "shift" in solution:
            shifted = SmdProblem(self._published, solution["shift"])
            if shifted.is_shifted:
                return shifted.judge(solution)
        verdict = super().judge(solution)
        leader, own_response = self.read_solution(solution)
        if own_response is None:
            return verdict
        claims = self._claims(*self.blocks(leader, own_response))
        return dataclasses.replace(verdict, metrics=verdict.metrics | claims)

    def _claims(self, x: Blocks, y: Blocks) -> dict[str, Any]:
        """What the verdict's `claimed_value` leaves out of a published table of check values."""

        def listed(functions: list[BatchFunction]) -> list[float | None]:
            with np.errstate(all="ignore"):  # Out of bounds, a formula may be undefined.
                values = [value for f in functions for value in f(x, y).ravel().tolist()]
            return [value if np.isfinite(value) else None for value in values]

        return {
            "claimed_follower_value": listed([self._follower_value])[0],
            "claimed_leader_constraints": listed([c.function for c in self.leader.constraints]),
            "claimed_follower_constraints": listed([c.function for c in self.follower.constraints]),
        }

    def document(self) -> dict[str, Any]:
        named = {"kind": self.kind, "format": FORMAT, "name": self.name, "problem": self._published}
        return named | ({"shift": self._shift.tolist()} if self.is_shifted else {})


def _vector(name: str, ranges: Floats, meaning: str) -> Variable:
    return Variable(name, "real", ranges.shape[1:], ranges[0], ranges[1], meaning)


def _checked_shift(shift: Sequence[float] | None, size: int) -> Floats:
    if shift is None:
        return np.zeros(size)
    variable = Variable("shift", "real", (size,), -_LARGEST_SHIFT, _LARGEST_SHIFT)
    offsets = variable.read(shift, batched=False)
    if np.abs(offsets).max() > _LARGEST_SHIFT:
        raise InputError(f"shift: expected entries in {variable.domain()}, got {offsets.tolist()}")
    return offsets


def from_document(document: dict[str, Any], folder: Path) -> SmdProblem:
    check_format(document, FORMAT)
    file = validate(SmdFile, document)
    return SmdProblem(file.problem, file.shift, file.name)
