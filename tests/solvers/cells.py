"""Slicing problems for the solver tests: the paper's cell, bent into awkward shapes."""

import numpy as np

from bilevel.slicing.presets import paper
from bilevel.slicing.problem import from_document


def variant(index=0, *, users=(2, 3, 4), subchannels=20, shift_db=0, flat=False, **changes):
    """A validation cell, cut down. `price` and `min_rate_mbps` change every slice."""
    document = paper(0, index, "validation").document()
    per_slice = {key: changes.pop(key) for key in ("price", "min_rate_mbps") if key in changes}
    document["slices"] = document["slices"][: len(users)]
    for network_slice, count in zip(document["slices"], users, strict=True):
        network_slice.update(per_slice, users=network_slice["users"][:count])
        for user in network_slice["users"]:
            gains_db = np.array(user["gain_db"][:subchannels]) + shift_db
            user["gain_db"] = np.where(flat, gains_db[0], gains_db).tolist()
    return from_document(document | changes)


EDGE_CASES = {
    "paper": {},
    "one user": {"users": (1,)},
    "one sub-channel": {"subchannels": 1},
    "zero prices": {"price": 0},
    "nothing to earn": {"price": 0, "coverage_weight": 0},
    "no power": {"total_power_w": 0},
    "power for no sub-channel": {"total_power_w": 0.1},
    "power for one sub-channel": {"total_power_w": 0.12},
    "power for five sub-channels": {"total_power_w": 0.6},
    "too much power": {"total_power_w": 1e6},
    "one power level": {"min_power_w": 0.7, "max_power_w": 0.7},
    "cap": {"max_spectral_efficiency": 7.4063, "shift_db": -35, "min_rate_mbps": 2},
    "low SNR": {"shift_db": -60, "min_rate_mbps": 0.3},
    "no signal": {"shift_db": -250},
    "flat gains": {"flat": True},
}
