"""The JSON file of a slicing problem."""

from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bilevel.errors import InputError, blaming
from bilevel.files import Schema
from bilevel.seeds import Purpose

FORMAT: Final = 1
ObjectiveName = Literal["paper", "proportional-fair", "max-min"]
MOST_SUBCHANNELS, MOST_USERS, MOST_GAINS = 4096, 10_000, 10_000_000


def refuse_too_large(users: int, subchannels: int) -> None:
    for what, count, most in [
        ("sub-channels", subchannels, MOST_SUBCHANNELS),
        ("users", users, MOST_USERS),
        ("gains, users × sub-channels", users * subchannels, MOST_GAINS),
    ]:
        if count > most:
            raise InputError(f"expected at most {most:,} {what}, got {count:,}")


def _not_tiny(number: float) -> float:
    if number < 1e-15:
        raise ValueError(f"expected at least 1e-15, got {number:g}")
    return number


# The ranges are far wider than any radio's, and keep every product of them inside float64.
_Positive = Annotated[float, Field(gt=0, le=1e15), AfterValidator(_not_tiny)]
_NonNegative = Annotated[float, Field(ge=0, le=1e15)]
_Decibels = Annotated[float, Field(ge=-400, le=300)]


class UserFile(Schema):
    desired_rate_mbps: _Positive
    gain_db: list[_Decibels] = Field(min_length=1)


class SliceFile(Schema):
    name: str
    price: _NonNegative
    min_rate_mbps: _Positive
    users: list[UserFile] = Field(min_length=1)


class RecordingFile(Schema):
    """Where a snapshot lies in a recording. Those of one block of time are not independent."""

    name: str = Field(min_length=1)
    block: int = Field(ge=0)
    purpose: Purpose | None = None
    """Absent if the recording is too short to split."""


class SlicingFile(Schema):
    kind: Literal["slicing"]
    format: Literal[1]
    name: str = Field(min_length=1)
    subchannel_bandwidth_hz: _Positive
    noise_dbm_per_hz: _Decibels
    total_power_w: _NonNegative
    min_power_w: _Positive
    max_power_w: _Positive
    coverage_weight: _NonNegative
    max_spectral_efficiency: _Positive | None = None
    follower_objective: ObjectiveName = "paper"
    recording: RecordingFile | None = None
    slices: list[SliceFile] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if self.min_power_w > self.max_power_w:
            raise ValueError(
                f"min_power_w: expected at most max_power_w ({self.max_power_w:g}), "
                f"got {self.min_power_w:g}"
            )
        subchannels = len(self.slices[0].users[0].gain_db)
        users = sum(len(network_slice.users) for network_slice in self.slices)
        with blaming("slices"):
            refuse_too_large(users, subchannels)
        for slice_index, network_slice in enumerate(self.slices):
            for user_index, user in enumerate(network_slice.users):
                if len(user.gain_db) != subchannels:
                    raise ValueError(
                        f"slices[{slice_index}].users[{user_index}].gain_db: expected "
                        f"{subchannels} gains, one for each sub-channel as the first user has, "
                        f"got {len(user.gain_db)}"
                    )
        return self
