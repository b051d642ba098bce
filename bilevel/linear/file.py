"""The JSON file of a linear problem."""

import math
from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bilevel.errors import unknown
from bilevel.files import Schema
from bilevel.problem import Sense

FORMAT: Final = 1
MOST_ENTRIES = 1000
"""Variables of one level, and its constraints."""
LARGEST = 1e15
WIDEST_RATIO = 1e12
"""Between the coefficients of one row. Beyond it, float64 cannot hold the referee's tolerances."""


def _within_range(number: float) -> float:
    if abs(number) > LARGEST:
        raise ValueError(
            f"expected at most {LARGEST:g} in size, got {number:g}; "
            "write null for a variable that is unbounded"
        )
    return number


def _of_like_size(terms: dict[str, float]) -> dict[str, float]:
    sizes = [abs(coefficient) for coefficient in terms.values() if coefficient]
    if sizes and min(sizes) < max(max(sizes) / WIDEST_RATIO, 1 / LARGEST):
        raise ValueError(
            f"expected coefficients from {1 / LARGEST:g} in size and within a factor of "
            f"{WIDEST_RATIO:g} of each other, got {min(sizes):g} to {max(sizes):g}"
        )
    return terms


_Number = Annotated[float, AfterValidator(_within_range)]
Terms = Annotated[dict[str, _Number], AfterValidator(_of_like_size)]


class VariableFile(Schema):
    name: str = Field(min_length=1)
    lower: _Number | None = None
    upper: _Number | None = None
    integer: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        lower, upper = self.lower, self.upper
        if self.integer:
            lower = None if lower is None else math.ceil(lower)
            upper = None if upper is None else math.floor(upper)
        return -math.inf if lower is None else lower, math.inf if upper is None else upper

    @model_validator(mode="after")
    def _require_a_value(self) -> Self:
        if self.bounds[0] > self.bounds[1]:
            number = "whole number" if self.integer else "number"
            raise ValueError(f"no {number} lies from lower, {self.lower}, to upper, {self.upper}")
        return self


class ConstraintFile(Schema):
    terms: Terms
    sense: Literal["<=", ">=", "=="]
    rhs: _Number
    name: str | None = None


class LevelFile(Schema):
    sense: Sense
    variables: list[VariableFile] = Field(min_length=1, max_length=MOST_ENTRIES)
    objective: Terms
    constraints: list[ConstraintFile] = Field(default=[], max_length=MOST_ENTRIES)


class LinearFile(Schema):
    kind: Literal["linear"]
    format: Literal[1]
    name: str = Field(min_length=1)
    source: str | None = None
    leader: LevelFile
    follower: LevelFile

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        levels, names = {"leader": self.leader, "follower": self.follower}, set()
        for role, level in levels.items():
            for index, variable in enumerate(level.variables):
                if variable.name in names:
                    raise ValueError(
                        f"{role}.variables[{index}].name: {variable.name!r} is declared twice"
                    )
                names.add(variable.name)
        for role, level in levels.items():
            rows = {f"constraints[{i}].terms": c.terms for i, c in enumerate(level.constraints)}
            for field, terms in ({"objective": level.objective} | rows).items():
                for name in sorted(terms.keys() - names):
                    raise ValueError(f"{role}.{field}: {unknown('variable', name, sorted(names))}")
        return self
