"""The JSON file of an SMD problem, which fixes one shift."""

from typing import Final, Literal

from pydantic import Field

from bilevel.files import Schema

FORMAT: Final = 1


class SmdFile(Schema):
    kind: Literal["smd"]
    format: Literal[1]
    name: str = Field(min_length=1)
    problem: str
    shift: list[float] | None = None
