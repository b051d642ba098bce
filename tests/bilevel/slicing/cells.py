"""Small random cells in the regimes where a follower can go wrong."""

import numpy as np

from bilevel.catalog import from_document

REGIMES = ["high", "low", "very low", "cap", "flat", "flat cap", "twins", "greedy", "shared"]


def one_slice_document(rng, regime, users, subchannels):
    """At 0.12 W the SNR is about gain + 142 dB."""
    lowest, highest = {
        "high": (-95, -70),
        "very low": (-215, -205),
        "cap": (-150, -115),
        "flat cap": (-150, -115),
    }.get(regime, [(-155, -125), (-95, -70), (-135, -110)][rng.integers(3) * (regime != "low")])
    gains = rng.uniform(lowest, highest, (users, 1)) + rng.normal(0, 4, (users, subchannels))
    if regime in ("flat", "flat cap"):
        gains[:] = gains[:, :1]
    if regime == "shared":  # Everyone wants the same sub-channels.
        gains = gains[:, :1] + rng.normal(0, 4, subchannels)
    if regime == "twins":
        gains = np.round(gains[:1] / 4).repeat(users, axis=0) * 4
    capped = "cap" in regime or (regime in ("twins", "greedy", "shared") and rng.random() < 0.4)
    efficiency = np.log1p(0.4 * 10 ** ((gains + 151.4) / 10)) / np.log(2)
    typical_mbps = 0.18 * np.median(np.minimum(efficiency, 4.4 if capped else np.inf))
    min_rate = typical_mbps * subchannels / users * rng.uniform(0.2, 1.3)
    # Greedy users want far more than they can get, so the follower gives them as little as it can.
    desired = min_rate * rng.uniform(1, 20 if regime == "greedy" else 2, users)
    if regime == "twins":
        desired[:] = desired[0]
    return {
        "kind": "slicing",
        "format": 1,
        "name": regime,
        "subchannel_bandwidth_hz": 180000,
        "noise_dbm_per_hz": -174,
        "total_power_w": 2.0 * subchannels,
        "min_power_w": 0.12,
        "max_power_w": 0.8,
        "coverage_weight": 3,
        **({"max_spectral_efficiency": 4.4} if capped else {}),
        "slices": [
            {
                "name": "only",
                "price": 0.5,
                "min_rate_mbps": float(min_rate),
                "users": [
                    {"desired_rate_mbps": float(rate), "gain_db": row.tolist()}
                    for rate, row in zip(desired, gains, strict=True)
                ],
            }
        ],
    }


def one_slice_case(seed, regime, users, subchannels):
    """A problem, and a leader decision that gives its slice everything and some budget."""
    rng = np.random.default_rng([seed, REGIMES.index(regime), users, subchannels])
    problem = from_document(one_slice_document(rng, regime, users, subchannels))
    watts_each = rng.choice(
        [0.12, *rng.uniform([0.12, 0.12, 0.2, 0.2, 0.8], [0.15, 0.3, 0.8, 0.8, 2])]
    )
    return problem, {
        "slice_of_subchannel": [0] * subchannels,
        "slice_power_w": [float(watts_each * subchannels)],
    }
