"""What a user can set in `uma` and `umi`, and the defaults of each."""

import math
from typing import Any, Self

from pydantic import Field, model_validator

from bilevel.errors import blaming
from bilevel.files import Schema, validate
from bilevel.slicing.file import refuse_too_large
from bilevel.slicing.shares import share_users

PRBS = {(15, 10): 52, (15, 20): 106, (15, 40): 216} | {
    (30, 10): 24,
    (30, 20): 51,
    (30, 40): 106,
    (30, 100): 273,
}
"""By subcarrier spacing in kHz and carrier width in MHz, from TS 38.104 Table 5.3.2-1."""

_SUBCARRIERS = 12
_DEMANDS = [("mMTC", 2, 0.5, 1), ("eMBB", 3, 0.3, 2), ("uRLLC", 4, 0.2, 3)]
"""The paper's slices: name, users, price, and the sub-channels' worth of rate that is promised."""
_PROMISED_BITS_PER_HZ = {"uma": 4.0, "umi": 4.5}


class Slice(Schema):
    name: str
    users: int = Field(ge=1)
    price: float = Field(ge=0)
    min_rate_mbps: float = Field(gt=0)
    max_desired_rate_mbps: float = Field(gt=0)
    """Desired rates are uniform between `min_rate_mbps` and this."""

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if self.max_desired_rate_mbps < self.min_rate_mbps:
            raise ValueError("max_desired_rate_mbps: expected at least min_rate_mbps")
        return self


class Parameters(Schema):
    """The defaults are those of `uma`. docs/presets.md explains each."""

    slices: list[Slice] | None = Field(None, min_length=1)
    users: int | None = Field(None, ge=1)
    """In all, shared among the slices in their proportions."""
    subchannels: int = Field(20, ge=1)
    """PRBs of the carrier that the slices share."""
    spacing_khz: int = 30
    carrier_width_mhz: int = 20
    carrier_ghz: float = Field(3.5, ge=0.5, le=100)
    carrier_power_dbm: float = Field(49.0, ge=-50, le=100)
    min_power_share: float = Field(0.2, gt=0)
    max_power_share: float = Field(4 / 3, gt=0)
    """Both are multiples of a PRB's even share of the carrier's power."""
    station_height_m: float = Field(25.0, gt=1, le=1000)
    user_height_m: float = Field(1.5, ge=1.5, le=13)
    min_distance_m: float = Field(35.0, ge=10, le=5000)
    max_distance_m: float = Field(500 / math.sqrt(3), ge=10, le=5000)
    los_shadowing_db: float = Field(4.0, ge=0, le=30)
    nlos_shadowing_db: float = Field(6.0, ge=0, le=30)
    delay_spread_ns: float = Field(300.0, ge=0, le=1e6)
    rician_k_db: float = Field(9.0, ge=-100, le=100)
    noise_figure_db: float = Field(9.0, ge=0, le=100)
    interference_margin_db: float = Field(10.0, ge=0, le=100)
    max_spectral_efficiency: float | None = 7.4063
    coverage_weight: float = 3.0

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if (self.spacing_khz, self.carrier_width_mhz) not in PRBS:
            raise ValueError(f"spacing_khz and carrier_width_mhz: expected one of {list(PRBS)}")
        if self.min_distance_m > self.max_distance_m:
            raise ValueError("min_distance_m: expected at most max_distance_m")
        slices = len(self.slices or _DEMANDS)
        if self.users is not None and self.users < slices:
            raise ValueError(f"users: expected at least one for each of the {slices} slices")
        users = self.users or sum(each.users for each in self.slices or ())
        refuse_too_large(users, self.subchannels)
        return self

    @property
    def prb_width_hz(self) -> float:
        return _SUBCARRIERS * self.spacing_khz * 1e3


_DEFAULTS: dict[str, dict[str, Any]] = {
    "uma": {},
    "umi": {
        "carrier_power_dbm": 44.0,
        "station_height_m": 10.0,
        "min_distance_m": 10.0,
        "max_distance_m": 200 / math.sqrt(3),
        "nlos_shadowing_db": 7.82,
        "delay_spread_ns": 100.0,
        "interference_margin_db": 15.0,
    },
}


def parameters_of(preset: str, **changes: Any) -> Parameters:
    with blaming(preset):
        return validate(Parameters, _DEFAULTS[preset] | changes)


def slices_of(preset: str, parameters: Parameters) -> list[Slice]:
    slices = parameters.slices or _contested(preset, parameters)
    if parameters.users is None:
        return slices
    counts = share_users(parameters.users, [each.users for each in slices])
    return [
        each.model_copy(update={"users": count}) for each, count in zip(slices, counts, strict=True)
    ]


def _contested(preset: str, parameters: Parameters) -> list[Slice]:
    """Rates that take about all the sub-channels to give every user, as in the paper's cell."""
    worth = parameters.subchannels / sum(users * count for _, users, _, count in _DEMANDS)
    unit_mbps = _PROMISED_BITS_PER_HZ[preset] * parameters.prb_width_hz / 1e6 * worth
    return [
        Slice(
            name=name,
            users=users,
            price=price,
            min_rate_mbps=count * unit_mbps,
            max_desired_rate_mbps=(count + 1) * unit_mbps,
        )
        for name, users, price, count in _DEMANDS
    ]
