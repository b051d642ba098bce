"""Drawing a cell of `uma` or `umi`."""

import functools
from typing import Any

import numpy as np

from bilevel.errors import blaming
from bilevel.files import validate
from bilevel.seeds import Purpose, instance_rng
from bilevel.slicing.file import FORMAT, SlicingFile
from bilevel.slicing.problem import SlicingProblem
from bilevel.slicing.urban.channel import ENVIRONMENTS, gains_db
from bilevel.slicing.urban.parameters import PRBS, Parameters, Slice, parameters_of, slices_of

_THERMAL_DBM_PER_HZ = -174.0


def _draw(
    preset: str, /, seed: int = 0, index: int = 0, purpose: Purpose = "test", **changes: Any
) -> SlicingProblem:
    """One instance. `changes` are fields of Parameters."""
    parameters, rng = parameters_of(preset, **changes), instance_rng(seed, index, purpose)
    slices = slices_of(preset, parameters)
    # A stream for each user, so that a cell with more users or sub-channels extends this one.
    streams = [
        own.spawn(each.users) for each, own in zip(slices, rng.spawn(len(slices)), strict=True)
    ]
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
            "slices": [
                _slice(each, preset, parameters, own)
                for each, own in zip(slices, streams, strict=True)
            ],
        }
        problem = SlicingProblem(validate(SlicingFile, document), group)
    problem.drawn_by = functools.partial(_draw, preset, **changes)
    return problem


uma = functools.partial(_draw, "uma")
umi = functools.partial(_draw, "umi")


def _slice(
    kind: Slice, preset: str, parameters: Parameters, streams: list[np.random.Generator]
) -> dict[str, Any]:
    users = [
        {
            "desired_rate_mbps": rng.uniform(kind.min_rate_mbps, kind.max_desired_rate_mbps),
            "gain_db": gains_db(ENVIRONMENTS[preset], parameters, rng).tolist(),
        }
        for rng in streams
    ]
    return kind.model_dump(include={"name", "price", "min_rate_mbps"}) | {"users": users}
