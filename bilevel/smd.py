"""SMD test problems (Sinha, Malo and Deb, 2014) at 5 variables. Both levels minimise.

The leader chooses x = (a, b) and the follower y = (c, d), where c has two entries.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bilevel.errors import InputError, unknown
from bilevel.files import Schema, check_format, validate
from bilevel.levels import Constraint, Level, Objective
from bilevel.two_level import BilevelProblem, Response
from bilevel.variables import Blocks, Floats, Variable

FORMAT = 1

_WIDE = (-5.0, 10.0)
"""The range of a and c."""
_OPEN_END = 1e-5


@dataclass(frozen=True, kw_only=True)
class _Definition:
    """What sets one SMD problem apart. The residual z = b − link(d) couples the levels."""

    link_name: str
    link: Callable[[Floats], Floats]
    b_range: tuple[float, float]
    d_range: tuple[float, float]
    cooperative: bool
    """Whether the leader, like the follower, wants c and z small."""
    constrained: bool
    best_d: Callable[[Floats], Floats]
    """The follower's optimistic d as a function of b. Its c is 0."""
    optimum: float
    follower_optimum: float


def _smd11_best_d(b: Floats) -> Floats:
    """Both z = 1 and z = −1 are optimal. The leader needs z = 1, so d as small as it may be."""
    smallest_d = np.maximum(np.exp(b - 1), 1 / math.e)
    reaches_one = 1 - (b - np.log(smallest_d)) ** 2 <= Constraint.tolerance
    return np.where(reaches_one, smallest_d, np.exp(b + 1))


_DEFINITIONS = {
    "smd1": _Definition(
        link_name="tan",
        link=np.tan,
        b_range=_WIDE,
        d_range=(-math.pi / 2 + _OPEN_END, math.pi / 2 - _OPEN_END),
        cooperative=True,
        constrained=False,
        best_d=np.arctan,
        optimum=0.0,
        follower_optimum=0.0,
    ),
    "smd11": _Definition(
        link_name="ln",
        link=np.log,
        b_range=(-1.0, 1.0),
        d_range=(1 / math.e, math.e),
        cooperative=False,
        constrained=True,
        best_d=_smd11_best_d,
        optimum=-1.0,
        follower_optimum=1.0,
    ),
}


class SmdProblem(BilevelProblem):
    """The referee knows the follower's answer in closed form. Solvers get a numerical one."""

    kind = "smd"

    def __init__(self, name: str) -> None:
        if name not in _DEFINITIONS:
            raise InputError(unknown("SMD problem", name, _DEFINITIONS))
        self.name = self.group = name
        self._definition = definition = _DEFINITIONS[name]
        self.optimum = definition.optimum
        self.notation = f"  z = b − {definition.link_name}(d)"
        operator = "+" if definition.cooperative else "−"
        leader_ranges = np.array([_WIDE, definition.b_range]).T
        follower_ranges = np.array([_WIDE, _WIDE, definition.d_range]).T
        residual_above_one = Constraint("G1", "1 − z ≤ 0", lambda x, y: 1 - self._residual(x, y))
        residual_outside = Constraint(
            "g1", "1 − z² ≤ 0", lambda x, y: 1 - self._residual(x, y) ** 2
        )
        self.leader = Level(
            variables=[Variable("x", "real", (2,), leader_ranges[0], leader_ranges[1], "(a, b)")],
            sense="min",
            objective=Objective(f"a² + b² {operator} (‖c‖² + z²)", self._leader_value),
            constraints=[residual_above_one] if definition.constrained else [],
        )
        self.follower = Level(
            variables=[
                Variable("y", "real", (3,), follower_ranges[0], follower_ranges[1], "(c1, c2, d)")
            ],
            sense="min",
            objective=Objective("a² + ‖c‖² + z²", self._follower_value),
            constraints=[residual_outside] if definition.constrained else [],
        )

    def _residual(self, x: Blocks, y: Blocks) -> Floats:
        return x.rows[:, 1] - self._definition.link(y.rows[:, 2])

    def _follower_terms(self, x: Blocks, y: Blocks) -> Floats:
        return y.rows[:, 0] ** 2 + y.rows[:, 1] ** 2 + self._residual(x, y) ** 2

    def _leader_value(self, x: Blocks, y: Blocks) -> Floats:
        weight = 1.0 if self._definition.cooperative else -1.0
        return (x.rows**2).sum(axis=1) + weight * self._follower_terms(x, y)

    def _follower_value(self, x: Blocks, y: Blocks) -> Floats:
        return x.rows[:, 0] ** 2 + self._follower_terms(x, y)

    def best_response(self, leader: Floats) -> Response:
        rows = np.zeros((len(leader), self.follower.space.size))
        rows[:, 2] = self._definition.best_d(leader[:, 1])
        return Response(rows, np.zeros((len(leader), 1)))

    def metrics(self, leader: Floats, follower: Floats) -> dict[str, Any]:
        result = self.evaluate(leader, follower)
        return {
            "leader_error": abs(result.value.item() - self._definition.optimum),
            "follower_error": abs(
                result.follower_values.item() - self._definition.follower_optimum
            ),
        }

    def document(self) -> dict[str, Any]:
        return {"kind": self.kind, "format": FORMAT, "name": self.name}


class _SmdFile(Schema):
    kind: Literal["smd"]
    format: Literal[1]
    name: str


def from_document(document: dict[str, Any], folder: Path) -> SmdProblem:
    check_format(document, FORMAT)
    return SmdProblem(validate(_SmdFile, document).name)
