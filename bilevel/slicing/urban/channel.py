"""The channel of one outdoor user: line of sight, path loss, shadowing and fading."""

import math
from typing import NamedTuple

import numpy as np

from bilevel.slicing.urban.parameters import Parameters
from bilevel.variables import Floats

_LIGHT_M_PER_S = 3e8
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


def gains_db(environment: Environment, parameters: Parameters, rng: np.random.Generator) -> Floats:
    """Of a user placed evenly over the ring between the two distances."""
    ground_m = math.sqrt(rng.uniform(parameters.min_distance_m**2, parameters.max_distance_m**2))
    in_sight = bool(rng.random() < los_probability(environment, ground_m))
    spread_db = parameters.los_shadowing_db if in_sight else parameters.nlos_shadowing_db
    loss_db = path_loss_db(environment, parameters, ground_m, in_sight) + rng.normal(0, spread_db)
    return 10 * np.log10(fading(parameters, in_sight, rng)) - loss_db
