"""What a solver says of itself in `run.details`. It is shown, and never ranked."""

import functools
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from bilevel import Problem
from rl import models


class ModelUsed(BaseModel, frozen=True):
    folder: str


class Stated(BaseModel, frozen=True):
    """The entries that the report knows."""

    metrics: dict[str, Any] = {}
    knew: list[str] = []
    """What a policy's decisions may rest on."""
    training_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    model: ModelUsed | None = None
    model_differences: list[str] = []
    """Between this instance and what the model was trained on."""
    trained_on_this_instance: bool | None = None


_KNOWN, _NOTHING = set(Stated.model_fields), Stated()


def read_details(details: dict[str, Any]) -> Stated:
    """An entry of another type is a user's own figure that happens to share a name."""
    try:
        return Stated.model_validate(details) if details.keys() & _KNOWN else _NOTHING
    except ValidationError as error:
        foreign = {each["loc"][0] for each in error.errors()}
        return Stated.model_validate({k: v for k, v in details.items() if k not in foreign})


def implied_by_model(folder: str, problem: Problem) -> dict[str, Any]:
    """The details of a solver that is given this model and says nothing itself."""
    record = model_record(folder)
    details = {"model": {"folder": folder}, "training_seconds": record.training_seconds}
    seen = record.job.problem == problem.document()
    return details | ({"trained_on_this_instance": True} if seen else {})


@functools.cache
def model_record(folder: str) -> models.Record:
    return models.read_record(Path(folder))
