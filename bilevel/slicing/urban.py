"""The presets `uma` and `umi`: urban macro and micro cells after 3GPP TR 38.901."""

import functools
import math
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from bilevel.errors import blaming
from bilevel.files import Schema, validate
from bilevel.seeds import Purpose, instance_rng
from bilevel.slicing.file import FORMAT, MOST_GAINS, MOST_SUBCHANNELS, MOST_USERS, SlicingFile
from bilevel.slicing.problem import SlicingProblem
from bilevel.variables import Floats

PRBS = {(15, 10): 52, (15, 20): 106, (15, 40): 216} | {
    (30, 10): 24,
    (30, 20): 51,
    (30, 40): 106,
    (30, 100): 273,
}
"""By subcarrier spacing in kHz and carrier width in MHz, from TS 38.104 Table 5.3.2-1."""

_THERMAL_DBM_PER_HZ = -174.0
_LIGHT_M_PER_S = 3e8
_SUBCARRIERS = 12
_ALWAYS_IN_SIGHT_M = 18.0
_PATHS = 24


class Environment(NamedTuple):
    """The coefficients of TR 38.901 Tables 7.4.1-1 and 7.4.2-1."""

    los_db: float
    los_db_per_decade: float
    breakpoint_db_per_decade: float
    nlos_db: float
    nlos_db_per_decade: float
    nlos_carrier_db_per_decade: float
    nlos_db_per_height_m: float
    los_decay_m: float


ENVIRONMENTS = {
    "uma": Environment(28.0, 22.0, 9.0, 13.54, 39.08, 20.0, 0.6, 63.0),
    "umi": Environment(32.4, 21.0, 9.5, 22.4, 35.3, 21.3, 0.3, 36.0),
}


class Slice(Schema):
    name: str
    users: int = Field(ge=1)
    price: float
    min_rate_mbps: float = Field(gt=0)
    max_desired_rate_mbps: float = Field(gt=0)
    """Desired rates are uniform between `min_rate_mbps` and this."""

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if self.max_desired_rate_mbps < self.min_rate_mbps:
            raise ValueError("max_desired_rate_mbps: expected at least min_rate_mbps")
        return self


class Parameters(Schema):
    """The defaults are those of `uma`. docs/data.md explains each."""

    slices: list[Slice] | None = Field(None, min_length=1)
    subchannels: int = Field(20, ge=1, le=MOST_SUBCHANNELS)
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
        users = sum(each.users for each in self.slices or ())
        if users > MOST_USERS or users * self.subchannels > MOST_GAINS:
            raise ValueError(
                f"slices: expected at most {MOST_USERS:,} users and {MOST_GAINS:,} gains, "
                f"got {users:,} users on {self.subchannels:,} sub-channels"
            )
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
_DEMANDS = [("mMTC", 2, 0.5, 1), ("eMBB", 3, 0.3, 2), ("uRLLC", 4, 0.2, 3)]
"""The paper's slices: name, users, price, and the sub-channels' worth of rate that is promised."""
_PROMISED_BITS_PER_HZ = {"uma": 4.0, "umi": 4.5}


def path_loss_db(
    environment: Environment, parameters: Parameters, ground_m: float, in_sight: bool
) -> float:
    """Without shadowing or fading."""
    station_m, user_m = parameters.station_height_m, parameters.user_height_m
    decades = math.log10(math.hypot(ground_m, station_m - user_m))
    carrier_decades = math.log10(parameters.carrier_ghz)
    breakpoint_m = (
        4 * (station_m - 1) * (user_m - 1) * parameters.carrier_ghz * 1e9 / _LIGHT_M_PER_S
    )
    los_db = environment.los_db + 20 * carrier_decades
    if ground_m <= breakpoint_m:
        los_db += environment.los_db_per_decade * decades
    else:
        los_db += 40 * decades - environment.breakpoint_db_per_decade * math.log10(
            breakpoint_m**2 + (station_m - user_m) ** 2
        )
    nlos_db = (
        environment.nlos_db
        + environment.nlos_db_per_decade * decades
        + environment.nlos_carrier_db_per_decade * carrier_decades
        - environment.nlos_db_per_height_m * (user_m - 1.5)
    )
    return los_db if in_sight else max(los_db, nlos_db)


def los_probability(environment: Environment, ground_m: float) -> float:
    near = min(_ALWAYS_IN_SIGHT_M / ground_m, 1.0)
    return near + (1 - near) * math.exp(-ground_m / environment.los_decay_m)


def fading(parameters: Parameters, in_sight: bool, rng: np.random.Generator) -> Floats:
    """The power gain at each PRB's centre, with mean 1, of paths with exponential delays."""
    delays_s = rng.exponential(parameters.delay_spread_ns * 1e-9, _PATHS)
    amplitudes = rng.normal(0, math.sqrt(0.5 / _PATHS), (_PATHS, 2)) @ [1, 1j]
    offsets_hz = np.arange(parameters.subchannels) * parameters.prb_width_hz
    scattered = np.exp(-2j * np.pi * np.outer(offsets_hz, delays_s)) @ amplitudes
    direct = 10 ** (parameters.rician_k_db / 10) if in_sight else 0.0
    return np.abs(math.sqrt(direct) + scattered) ** 2 / (direct + 1)


def parameters_of(preset: str, **changes: Any) -> Parameters:
    with blaming(preset):
        return validate(Parameters, _DEFAULTS[preset] | changes)


def _draw(
    preset: str, /, seed: int = 0, index: int = 0, purpose: Purpose = "test", **changes: Any
) -> SlicingProblem:
    """One instance. `changes` are fields of Parameters."""
    parameters, rng = parameters_of(preset, **changes), instance_rng(seed, index, purpose)
    slices = parameters.slices or _contested(preset, parameters)
    with blaming(preset):
        prbs = PRBS[parameters.spacing_khz, parameters.carrier_width_mhz]
        share_w = 10 ** (parameters.carrier_power_dbm / 10 - 3) / max(prbs, parameters.subchannels)
        group = preset if parameters == parameters_of(preset) else f"{preset}-changed"
        label = "" if purpose == "test" else f"-{purpose}"
        rise_db = parameters.noise_figure_db + parameters.interference_margin_db
        document = {
            "kind": "slicing",
            "format": FORMAT,
            "name": f"{group}{label}-s{seed}-{index:03d}",
            "subchannel_bandwidth_hz": parameters.prb_width_hz,
            "noise_dbm_per_hz": _THERMAL_DBM_PER_HZ + rise_db,
            "total_power_w": share_w * parameters.subchannels,
            "min_power_w": share_w * parameters.min_power_share,
            "max_power_w": share_w * parameters.max_power_share,
            "coverage_weight": parameters.coverage_weight,
            "max_spectral_efficiency": parameters.max_spectral_efficiency,
            "slices": [_slice(each, ENVIRONMENTS[preset], parameters, rng) for each in slices],
        }
        problem = SlicingProblem(validate(SlicingFile, document), group)
    problem.drawn_by = functools.partial(_draw, preset, **changes)
    return problem


uma = functools.partial(_draw, "uma")
umi = functools.partial(_draw, "umi")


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


def _slice(
    kind: Slice, environment: Environment, parameters: Parameters, rng: np.random.Generator
) -> dict[str, Any]:
    users = [
        {
            "desired_rate_mbps": rng.uniform(kind.min_rate_mbps, kind.max_desired_rate_mbps),
            "gain_db": _gains_db(environment, parameters, rng).tolist(),
        }
        for _ in range(kind.users)
    ]
    return kind.model_dump(include={"name", "price", "min_rate_mbps"}) | {"users": users}


def _gains_db(environment: Environment, parameters: Parameters, rng: np.random.Generator) -> Floats:
    """Of a user placed evenly over the ring between the two distances."""
    ground_m = math.sqrt(rng.uniform(parameters.min_distance_m**2, parameters.max_distance_m**2))
    in_sight = bool(rng.random() < los_probability(environment, ground_m))
    spread_db = parameters.los_shadowing_db if in_sight else parameters.nlos_shadowing_db
    loss_db = path_loss_db(environment, parameters, ground_m, in_sight) + rng.normal(0, spread_db)
    return 10 * np.log10(fading(parameters, in_sight, rng)) - loss_db
