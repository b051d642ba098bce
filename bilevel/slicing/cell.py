"""A slicing problem's numbers, as the arrays that kernels read."""

import math
from typing import NamedTuple

import numpy as np

from bilevel.slicing.file import SlicingFile
from bilevel.variables import Floats, Integers


class Cell(NamedTuple):
    """Users are numbered through all slices: slice n has first_user[n] up to first_user[n + 1]."""

    snr_per_w: Floats
    """Gain over noise power, shape (users, sub-channels)."""
    desired_rate_mbps: Floats
    first_user: Integers
    price: Floats
    min_rate_mbps: Floats
    bandwidth_mhz: float
    max_spectral_efficiency: float
    """Infinite where there is no cap."""
    total_power_w: float
    min_power_w: float
    max_power_w: float
    coverage_weight: float


def build_cell(file: SlicingFile) -> Cell:
    users = [user for network_slice in file.slices for user in network_slice.users]
    noise_dbw = file.noise_dbm_per_hz - 30 + 10 * math.log10(file.subchannel_bandwidth_hz)
    return Cell(
        snr_per_w=10 ** ((np.array([user.gain_db for user in users]) - noise_dbw) / 10),
        desired_rate_mbps=np.array([user.desired_rate_mbps for user in users]),
        first_user=np.cumsum([0, *(len(network_slice.users) for network_slice in file.slices)]),
        price=np.array([network_slice.price for network_slice in file.slices]),
        min_rate_mbps=np.array([network_slice.min_rate_mbps for network_slice in file.slices]),
        bandwidth_mhz=file.subchannel_bandwidth_hz / 1e6,
        max_spectral_efficiency=file.max_spectral_efficiency or math.inf,
        total_power_w=file.total_power_w,
        min_power_w=file.min_power_w,
        max_power_w=file.max_power_w,
        coverage_weight=file.coverage_weight,
    )
