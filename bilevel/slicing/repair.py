"""Moving rows that are within bounds to nearby feasible ones. Feasible rows stay as they are."""

import numpy as np

from bilevel.compiled import kernel, lean_kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.formulas import TOLERANCE
from bilevel.variables import Floats


@lean_kernel
def affordable_subchannels(cell: Cell) -> int:
    """How many sub-channels the total power can hold at their least power."""
    paid_for = cell.total_power_w / cell.min_power_w * (1.0 + TOLERANCE / 2)
    return int(min(paid_for, cell.snr_per_w.shape[1]))


@kernel
def repair_leader(cell: Cell, leader: Floats) -> None:
    """Drop the last sub-channels that cannot be paid for, then fit the budgets."""
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)
    floor_w = np.empty(slices)
    for row in leader:
        floor_w[:] = 0.0
        left = affordable_subchannels(cell)
        for subchannel in range(subchannels):
            if not 0 <= row[subchannel] < slices or left == 0:
                row[subchannel] = -1.0
            else:
                floor_w[int(row[subchannel])] += cell.min_power_w
                left -= 1
        spare_w, asked_w = cell.total_power_w, 0.0
        for owner in range(slices):
            row[subchannels + owner] = max(row[subchannels + owner], floor_w[owner])
            spare_w -= floor_w[owner]
            asked_w += row[subchannels + owner] - floor_w[owner]
        if asked_w > max(spare_w, 0.0):
            for owner in range(slices):
                extra_w = (row[subchannels + owner] - floor_w[owner]) * max(spare_w, 0.0) / asked_w
                row[subchannels + owner] = floor_w[owner] + extra_w


@kernel
def repair_follower(cell: Cell, leader: Floats, follower: Floats) -> None:
    """Shrink the power above the floor in each slice that overspends."""
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)
    spare_w, asked_w = np.empty(slices), np.empty(slices)
    for row in range(len(leader)):
        power_w = follower[row, subchannels:]
        for owner in range(slices):
            spare_w[owner], asked_w[owner] = leader[row, subchannels + owner], 0.0
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if 0 <= owner < slices:
                spare_w[owner] -= cell.min_power_w
                asked_w[owner] += power_w[subchannel] - cell.min_power_w
        for subchannel in range(subchannels):
            owner = int(leader[row, subchannel])
            if 0 <= owner < slices and asked_w[owner] > max(spare_w[owner], 0.0):
                share = max(spare_w[owner], 0.0) / asked_w[owner]
                extra_w = (power_w[subchannel] - cell.min_power_w) * share
                power_w[subchannel] = cell.min_power_w + extra_w
