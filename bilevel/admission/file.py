"""The JSON files of an admission problem and of its solution."""

import math
from itertools import pairwise
from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from bilevel.files import Schema
from bilevel.seeds import Purpose

FORMAT: Final = 1
TEST_DEPLOYMENTS: Final = 300
"""Of each class, in a test trace of Wu et al."""

_PROBABILITY_TOLERANCE = 1e-6


def _not_tiny(number: float) -> float:
    if number < 1e-18:
        raise ValueError(f"expected at least 1e-18, got {number:g}")
    return number


# The ranges keep every product of these numbers inside float64.
_Positive = Annotated[float, Field(gt=0, le=1e18), AfterValidator(_not_tiny)]
_Probabilities = list[Annotated[float, Field(ge=0)]]


class ClassFile(Schema):
    name: str = Field(min_length=1)
    levels: list[_Positive] = Field(min_length=1)
    probabilities: _Probabilities
    actual_probabilities: _Probabilities | None = None
    arrival_rate: _Positive
    service_rate: _Positive
    price: float = Field(ge=0, le=1e18)

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if any(low >= high for low, high in pairwise(self.levels)):
            raise ValueError(f"levels: expected rising numbers, got {self.levels}")
        for field in ("probabilities", "actual_probabilities"):
            if (shares := getattr(self, field)) is None:
                continue
            if len(shares) != len(self.levels):
                raise ValueError(
                    f"{field}: expected {len(self.levels)}, one for each level, got {len(shares)}"
                )
            if not math.isclose(sum(shares), 1, abs_tol=_PROBABILITY_TOLERANCE):
                raise ValueError(f"{field}: expected a sum of 1, got {sum(shares):.9g}")
        return self


class RecordedTraces(Schema):
    """Paths of trace CSVs, relative to the problem's file."""

    train: list[str] = Field(default_factory=list)
    validation: list[str] = Field(default_factory=list)
    test: list[str] = Field(default_factory=list)


class TraceSource(Schema):
    """Where one trace comes from: a recipe to draw it by, or a file and the hash of its bytes."""

    seed: NonNegativeInt | None = None
    index: NonNegativeInt = 0
    purpose: Purpose = "test"
    deployments: PositiveInt | None = None
    """Draw this many deployments of each class."""
    duration: _Positive | None = None
    """Or draw those that arrive within this length of time."""
    path: str | None = None
    sha256: str | None = None

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        given = [key for key in ("deployments", "duration", "path") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"expected only one of {' and '.join(given)}")
        return self

    @property
    def is_drawn(self) -> bool:
        return self.path is None

    @property
    def is_chosen(self) -> bool:
        """Whether it names one trace, and not just a length."""
        return self.seed is not None or not self.is_drawn


class AdmissionFile(Schema):
    kind: Literal["admission"]
    format: Literal[1]
    name: str = Field(min_length=1)
    capacity: _Positive
    switch_rate: _Positive
    durations_known: bool = True
    classes: list[ClassFile] = Field(min_length=1)
    traces: RecordedTraces | None = None
    trace: TraceSource = TraceSource()

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        names = [slice_class.name.strip() for slice_class in self.classes]
        for index, name in enumerate(names):
            if names.index(name) < index:
                raise ValueError(
                    f"classes[{index}].name: expected a name of its own, got {name!r} again"
                )
        return self


class SolutionFile(Schema):
    kind: Literal["admission"] = "admission"
    trace: TraceSource | None = None
    """The trace that was played."""
    accepted: str
    """One bit for each row of the sorted trace, first row in the highest bit, in base64."""
