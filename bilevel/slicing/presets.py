"""Generators of slicing instances."""

import functools
import math

import numpy as np

from bilevel.seeds import Purpose, instance_rng
from bilevel.slicing.file import FORMAT, SliceFile, SlicingFile, UserFile
from bilevel.slicing.problem import SlicingProblem

# Name, users, price, promised rate and highest desired rate in Mbit/s.
_PAPER_SLICES = (
    ("mMTC", 2, 0.5, 3.0, 6.0),
    ("eMBB", 3, 0.3, 6.0, 9.0),
    ("uRLLC", 4, 0.2, 9.0, 12.0),
)
_HALF_SIDE_M = 200.0
_NEAREST_M = 10.0
_CARRIER_GHZ = 3.0
_SHADOWING_DB = 3.0


def paper(
    seed: int = 0, index: int = 0, purpose: Purpose = "test", scale: int = 1, subchannels: int = 20
) -> SlicingProblem:
    """The cell of Yu et al. (2023). `scale` multiplies its users and its sub-channels.

    The total power grows with the sub-channels.
    """
    rng = instance_rng(seed, index, purpose)
    slices = [
        SliceFile(
            name=name,
            price=price,
            min_rate_mbps=promised_mbps,
            users=[
                UserFile(
                    desired_rate_mbps=rng.uniform(promised_mbps, highest_mbps),
                    gain_db=_paper_gains_db(rng, subchannels * scale),
                )
                for _ in range(users * scale)
            ],
        )
        for name, users, price, promised_mbps, highest_mbps in _PAPER_SLICES
    ]
    group = "paper" + f"-k{subchannels}" * (subchannels != 20) + f"-x{scale}" * (scale != 1)
    label = "" if purpose == "test" else f"-{purpose}"
    file = SlicingFile(
        kind="slicing",
        format=FORMAT,
        name=f"{group}{label}-s{seed}-{index:03d}",
        subchannel_bandwidth_hz=180e3,
        noise_dbm_per_hz=-174.0,
        total_power_w=12.0 * scale * subchannels / 20,
        min_power_w=0.12,
        max_power_w=0.8,
        coverage_weight=3.0,
        slices=slices,
    )
    return SlicingProblem(file, group)


paper_k10 = functools.partial(paper, subchannels=10)
paper_k40 = functools.partial(paper, subchannels=40)
paper_x10 = functools.partial(paper, scale=10)


def _paper_gains_db(rng: np.random.Generator, subchannels: int) -> list[float]:
    distance_m = max(math.hypot(*rng.uniform(-_HALF_SIDE_M, _HALF_SIDE_M, 2)), _NEAREST_M)
    loss_db = 22 * math.log10(distance_m) + 28 + 20 * math.log10(_CARRIER_GHZ)
    return (-loss_db - rng.normal(0.0, _SHADOWING_DB, subchannels)).tolist()
