"""Reading one slice's task out of a leader's decision, whatever the follower's objective."""

import math

from bilevel.compiled import fused_kernel
from bilevel.slicing.cell import Cell
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.formulas import cover_rate_mbps, saturation_snr
from bilevel.variables import Floats, Integers


@fused_kernel
def survey(cell: Cell, leader: Floats, rows: Floats, counts: Integers) -> tuple[int, int]:
    """Clear the follower rows' users, and count each slice's sub-channels from zero.

    Returns the most users and sub-channels that a task has.
    """
    most_users, most_given = 1, 1
    for row in range(len(leader)):
        for subchannel in range(cell.snr_per_w.shape[1]):
            rows[row, subchannel] = -1.0
            if 0 <= leader[row, subchannel] < len(cell.price):
                owner = int(leader[row, subchannel])
                counts[row, owner] += 1
                most_given = max(most_given, counts[row, owner])
                most_users = max(most_users, cell.first_user[owner + 1] - cell.first_user[owner])
    return most_users, most_given


@fused_kernel
def load(
    task: Record,
    users: Records,
    gains: Floats,
    given: Integers,
    cell: Cell,
    leader: Floats,
    owner: int,
) -> None:
    """Describe one slice's task, and list the sub-channels that it was given."""
    first_user, subchannels = cell.first_user[owner], cell.snr_per_w.shape[1]
    task.users, task.subchannels = cell.first_user[owner + 1] - first_user, 0
    for subchannel in range(subchannels):
        if owner <= leader[subchannel] < owner + 1:
            given[task.subchannels] = subchannel
            task.subchannels += 1
    # Gains that reach the cap at the least power are all alike, and become exact ties.
    saturating = saturation_snr(cell) / cell.min_power_w
    for user in range(task.users):
        users[user].desired_mbps = cell.desired_rate_mbps[first_user + user]
        for place in range(task.subchannels):
            gain = cell.snr_per_w[first_user + user, given[place]]
            gains[user, place] = min(gain, saturating)
    task.bandwidth_mhz, task.saturation_snr = cell.bandwidth_mhz, saturation_snr(cell)
    task.min_power_w, task.max_power_w = cell.min_power_w, cell.max_power_w
    task.price, task.coverage_weight = cell.price[owner], cell.coverage_weight
    floor_w, budget_w = task.subchannels * cell.min_power_w, leader[subchannels + owner]
    task.budget_w = budget_w if floor_w < budget_w < math.inf else floor_w
    task.spare_w = task.budget_w - floor_w
    # The margin keeps a user at the threshold covered when its rate is summed link by link.
    task.cover_mbps = cover_rate_mbps(cell.min_rate_mbps[owner]) * (1.0 + 1e-13)


@fused_kernel
def find_alike_subchannels(task: Record, gains: Floats, first_alike: Integers) -> None:
    """For each sub-channel, the first with the same gains. `gains` has a row more to work in."""
    checksums = gains[task.users]
    for subchannel in range(task.subchannels):
        checksums[subchannel] = 0.0
        for user in range(task.users):
            checksums[subchannel] += gains[user, subchannel]
        first, user = 0, 0
        while user < task.users and first < subchannel:
            same = checksums[first] == checksums[subchannel]
            if same and gains[user, first] == gains[user, subchannel]:
                user += 1
            else:
                first, user = first + 1, 0
        first_alike[subchannel] = first


@fused_kernel
def find_twin(task: Record, users: Records, gains: Floats, user: int) -> int:
    """The last user before this one with the same gains and desired rate, or -1."""
    for other in range(user - 1, -1, -1):
        if users[other].desired_mbps == users[user].desired_mbps:
            for subchannel in range(task.subchannels):
                if gains[user, subchannel] != gains[other, subchannel]:
                    break
            else:
                return other
    return -1
