"""Generators of slicing instances.

Every preset has the paper's radio and its three kinds of slice. They differ in size.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bilevel.seeds import Purpose, instance_rng
from bilevel.slicing.file import FORMAT, SliceFile, SlicingFile, UserFile
from bilevel.slicing.problem import SlicingProblem


class _SliceKind(NamedTuple):
    name: str
    users: int
    price: float
    promised_mbps: float
    most_desired_mbps: float


_PAPER_SLICES = _MMTC, _EMBB, _URLLC = (
    _SliceKind("mMTC", 2, 0.5, 3.0, 6.0),
    _SliceKind("eMBB", 3, 0.3, 6.0, 9.0),
    _SliceKind("uRLLC", 4, 0.2, 9.0, 12.0),
)
_PAPER_SUBCHANNELS = 20
_PAPER_POWER_W = 12.0
_HALF_SIDE_M = 200.0
_NEAREST_M = 10.0
_CARRIER_GHZ = 3.0
_SHADOWING_DB = 3.0


def paper(
    seed: int = 0,
    index: int = 0,
    purpose: Purpose = "test",
    scale: int = 1,
    subchannels: int = _PAPER_SUBCHANNELS,
) -> SlicingProblem:
    """The cell of Yu et al. (2023). `scale` multiplies its users and its sub-channels."""
    group = "paper" + f"-k{subchannels}" * (subchannels != _PAPER_SUBCHANNELS)
    group += f"-x{scale}" * (scale != 1)
    kinds = [kind._replace(users=kind.users * scale) for kind in _PAPER_SLICES]
    return _draw(group, kinds, subchannels * scale, seed, index, purpose)


paper_k10 = functools.partial(paper, subchannels=10)
paper_k40 = functools.partial(paper, subchannels=40)
paper_x10 = functools.partial(paper, scale=10)


def paper_layout(seed: int = 0, index: int = 0, purpose: Purpose = "test") -> SlicingProblem:
    """The paper's cell with the same users in every instance. Only their shadowing is drawn."""
    users = instance_rng(0, 0, "train")
    return _draw("paper-layout", _PAPER_SLICES, _PAPER_SUBCHANNELS, seed, index, purpose, users)


def medium(seed: int = 0, index: int = 0, purpose: Purpose = "test") -> SlicingProblem:
    """51 sub-channels, and the paper's three slices with twice their users."""
    return _draw("medium", _as_contested(_PAPER_SLICES, 2, 51), 51, seed, index, purpose)


def large(seed: int = 0, index: int = 0, purpose: Purpose = "test") -> SlicingProblem:
    """273 sub-channels, and eight of the paper's slices with four times their users."""
    kinds = [
        kind._replace(name=f"{kind.name}-{number + 1}")
        for kind, copies in ((_MMTC, 3), (_EMBB, 2), (_URLLC, 3))
        for number in range(copies)
    ]
    return _draw("large", _as_contested(kinds, 4, 273), 273, seed, index, purpose)


def _as_contested(kinds: Sequence[_SliceKind], scale: int, subchannels: int) -> list[_SliceKind]:
    """Multiply the users, and set the rates to promise as much per sub-channel as the paper."""
    paper_mbps = _promised_mbps(_PAPER_SLICES) / _PAPER_SUBCHANNELS
    factor = paper_mbps * subchannels / (scale * _promised_mbps(kinds))
    return [
        kind._replace(
            users=kind.users * scale,
            promised_mbps=kind.promised_mbps * factor,
            most_desired_mbps=kind.most_desired_mbps * factor,
        )
        for kind in kinds
    ]


def _promised_mbps(kinds: Sequence[_SliceKind]) -> float:
    return sum(kind.users * kind.promised_mbps for kind in kinds)


def _draw(
    group: str,
    kinds: Sequence[_SliceKind],
    subchannels: int,
    seed: int,
    index: int,
    purpose: Purpose,
    layout: np.random.Generator | None = None,
) -> SlicingProblem:
    """One instance, with as many watts for each sub-channel as the paper has.

    `layout` draws the users' places and desired rates, in place of the instance's own stream.
    """
    rng = instance_rng(seed, index, purpose)
    layout = layout or rng
    slices = [
        SliceFile(
            name=kind.name,
            price=kind.price,
            min_rate_mbps=kind.promised_mbps,
            users=[
                UserFile(
                    desired_rate_mbps=layout.uniform(kind.promised_mbps, kind.most_desired_mbps),
                    gain_db=_paper_gains_db(layout, rng, subchannels),
                )
                for _ in range(kind.users)
            ],
        )
        for kind in kinds
    ]
    label = "" if purpose == "test" else f"-{purpose}"
    file = SlicingFile(
        kind="slicing",
        format=FORMAT,
        name=f"{group}{label}-s{seed}-{index:03d}",
        subchannel_bandwidth_hz=180e3,
        noise_dbm_per_hz=-174.0,
        total_power_w=_PAPER_POWER_W * subchannels / _PAPER_SUBCHANNELS,
        min_power_w=0.12,
        max_power_w=0.8,
        coverage_weight=3.0,
        slices=slices,
    )
    return SlicingProblem(file, group)


def _paper_gains_db(
    layout: np.random.Generator, rng: np.random.Generator, subchannels: int
) -> list[float]:
    distance_m = max(math.hypot(*layout.uniform(-_HALF_SIDE_M, _HALF_SIDE_M, 2)), _NEAREST_M)
    loss_db = 22 * math.log10(distance_m) + 28 + 20 * math.log10(_CARRIER_GHZ)
    return (-loss_db - rng.normal(0.0, _SHADOWING_DB, subchannels)).tolist()
