"""A linear problem as a bi-level problem."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from bilevel.files import check_format, read_json, validate
from bilevel.levels import Constraint, Level, Objective
from bilevel.linear.file import FORMAT, LevelFile, LinearFile
from bilevel.linear.follower import REFEREE_LIMIT, ROUNDING, ROW_TOLERANCE, SOLVER_LIMIT, Follower
from bilevel.linear.matrices import Side, build_matrices
from bilevel.linear.program import Limit
from bilevel.linear.relaxation import Projection, require_bounded_follower, with_implied_bounds
from bilevel.two_level import BilevelProblem, Evaluation, Response
from bilevel.variables import Blocks, Floats, Variable

_CLASSIC_FOLDER = Path(__file__).parent / "classic"
_RELATIONS = {"<=": "≤", ">=": "≥", "==": "="}


class LinearProblem(BilevelProblem):
    """`file` holds its data as the JSON file names it, and `matrices` as scaled arrays."""

    kind = "linear"
    group = "files"

    def __init__(self, file: LinearFile) -> None:
        self.file, self.name = file, file.name
        self.matrices = with_implied_bounds(build_matrices(file))
        require_bounded_follower(self.matrices, [each.name for each in file.follower.variables])
        self.leader = self._level("leader", file.leader, self.matrices.leader, self.matrices.x)
        self.follower = self._level(
            "follower", file.follower, self.matrices.follower, self.matrices.y
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Neither closures nor HiGHS pickle.
        return type(self), (self.file,), {"group": self.group, "optimum": self.optimum}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("leader", "follower") and name in vars(self):
            raise AttributeError(
                f"a linear problem's {name} comes from its file, on which its exact follower and "
                "bounds rest; pass the levels to a CustomProblem to change them"
            )
        super().__setattr__(name, value)

    def _level(self, role: str, file: LevelFile, side: Side, columns: slice) -> Level:
        bounds = zip(file.variables, *self.matrices.bounds.part(columns), strict=True)
        return Level(
            variables=[
                Variable(each.name, "integer" if each.integer else "real", (), lower, upper)
                for each, lower, upper in bounds
            ],
            sense=file.sense,
            objective=Objective(
                _formula(file.objective), lambda x, y: _values(side, np.hstack([x.rows, y.rows]))
            ),
            constraints=[
                Constraint(
                    each.name or f"{role}_constraints[{row}]",
                    f"{_formula(each.terms)} {_RELATIONS[each.sense]} {each.rhs:g}",
                    functools.partial(_row_excess, side, slice(row, row + 1)),
                    tolerance=ROW_TOLERANCE,
                    leader_only=not side.matrix[row, self.matrices.y].any(),
                )
                for row, each in enumerate(file.constraints)
            ],
            trusted=True,
        )

    @functools.cached_property
    def exact_follower(self) -> Follower:
        return Follower(self.matrices)

    @functools.cached_property
    def _projection(self) -> Projection:
        return Projection(self.matrices)

    def document(self) -> dict[str, Any]:
        return self.file.model_dump(exclude_none=True)

    def evaluate(self, leader: Floats, follower: Floats) -> Evaluation:
        values, violation = _evaluate(self.matrices.leader, leader, follower)
        return Evaluation(values[:, 0], violation[:, 0], *self.evaluate_followers(leader, follower))

    def evaluate_followers(self, leader: Floats, follower: Floats) -> tuple[Floats, Floats]:
        return _evaluate(self.matrices.follower, leader, follower)

    def repair_leader(self, leader: Floats) -> None:
        for row in leader:
            row[:] = self._projection.nearest(row.copy())

    def respond(self, leader: Floats) -> Response:
        return self._replies(leader, SOLVER_LIMIT)

    def best_response(self, leader: Floats) -> Response:
        return self._replies(leader, REFEREE_LIMIT)

    def _replies(self, leader: Floats, limit: Limit) -> Response:
        replies = [self.exact_follower.reply(decision, limit) for decision in leader]
        rows = np.array([reply.row for reply in replies]).reshape(-1, self.follower.space.size)
        gaps = np.array([reply.gap for reply in replies]).reshape(-1, 1)
        return Response(rows, gaps, ties_proved=all(reply.ties_proved for reply in replies))


def _values(side: Side, points: Floats) -> Floats:
    return points @ side.cost * side.value_per_cost + 0.0


def _excess(side: Side, rows: slice, points: Floats) -> Floats:
    matrix = side.matrix[rows].T
    rounding = ROUNDING * np.abs(points) @ np.abs(matrix)
    return side.rows.part(rows).excess(points @ matrix) - rounding


def _row_excess(side: Side, row: slice, x: Blocks, y: Blocks) -> Floats:
    return _excess(side, row, np.hstack([x.rows, y.rows]))


def _evaluate(side: Side, leader: Floats, follower: Floats) -> tuple[Floats, Floats]:
    """The same numbers as a level gives, with one product for all its constraints."""
    points = np.concatenate([leader, follower], axis=1)
    violation = np.maximum(_excess(side, slice(None), points) - ROW_TOLERANCE, 0.0)
    return _values(side, points)[:, np.newaxis], violation.sum(axis=1, keepdims=True)


def _formula(terms: dict[str, float]) -> str:
    parts = [
        ("− " if factor < 0 else "+ ") + (name if abs(factor) == 1 else f"{abs(factor):g} {name}")
        for name, factor in terms.items()
    ]
    return " ".join(parts).removeprefix("+ ") or "0"


def from_document(document: dict[str, Any], folder: Path = Path()) -> LinearProblem:
    check_format(document, FORMAT)
    return LinearProblem(validate(LinearFile, document))


def classic(name: str) -> LinearProblem:
    """One of the published problems that ship with the package."""
    from bilevel.catalog import LINEAR

    problem = from_document(read_json(_CLASSIC_FOLDER / f"{name}.json"))
    problem.group, problem.optimum = name, LINEAR[name]
    return problem
