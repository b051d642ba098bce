"""The cells that the network trains on, and how another cell differs from all of them."""

import numpy as np

from bilevel.slicing import Cell
from bilevel.slicing.formulas import saturation_snr, subchannel_rates_mbps
from bilevel.variables import Floats

_RESIZED_SHARE = 0.5
_TINY_SHARE, _OTHER_RADIO_SHARE = 0.1, 0.45
"""Of the resized cells."""
_FLAT_SHARE, _CAPPED_SHARE = 0.2, 0.5
"""Of those with another radio."""
_NEPERS_PER_DB = np.log(10) / 10

TRAITS = (
    "sub-channels",
    "users in a slice",
    "a user's mean SNR at max_power_w, in dB",
    "sub-channels that a user needs to be covered",
    "desired over promised rate",
    "max_power_w over min_power_w",
    "the share of links that reach the cap",
)


def vary(cell: Cell, rng: np.random.Generator) -> Cell:
    """The cell itself, or one like it in another size and perhaps with another radio."""
    if rng.random() > _RESIZED_SHARE:
        return cell
    cell = _resized(cell, rng)
    if rng.random() < _OTHER_RADIO_SHARE:
        cell = _with_another_radio(cell, rng)
    return cell._replace(total_power_w=max(cell.total_power_w, cell.min_power_w))


def _resized(cell: Cell, rng: np.random.Generator) -> Cell:
    """Slices and users are drawn from the cell's own, and each user's gains from its own."""
    slices, subchannels = len(cell.price), cell.snr_per_w.shape[1]
    kinds = rng.integers(slices, size=rng.integers(max(slices - 2, 1), slices + 3))
    had = np.diff(cell.first_user)[kinds]
    members = np.maximum(had * 2 ** rng.triangular(-1.5, 0, 1.3, len(had)), 1).round().astype(int)
    users = cell.first_user[kinds].repeat(members) + rng.integers(had.repeat(members))
    growth = 2 ** (
        rng.uniform(-4.5, -1.5) if rng.random() < _TINY_SHARE else rng.uniform(-1.5, 1.5)
    )
    picks = rng.integers(subchannels, size=(len(users), max(round(subchannels * growth), 1)))
    change_db = rng.normal(0, 2, (len(users), 1)) + rng.normal(0, 0.5, picks.shape)
    return cell._replace(
        snr_per_w=cell.snr_per_w[users[:, None], picks] * np.exp(_NEPERS_PER_DB * change_db),
        desired_rate_mbps=cell.desired_rate_mbps[users] * rng.lognormal(0, 0.08, len(users)),
        first_user=np.concatenate([[0], members.cumsum()]),
        price=cell.price[kinds] * rng.lognormal(0, 0.2, len(kinds)),
        min_rate_mbps=cell.min_rate_mbps[kinds],
        total_power_w=cell.total_power_w * growth * 2 ** rng.triangular(-1, 0, 1),
    )


def _with_another_radio(cell: Cell, rng: np.random.Generator) -> Cell:
    """Other gains and power limits, perhaps a cap, and demands about as hard to meet as before."""
    nepers = np.log(cell.snr_per_w)
    typical = nepers.mean(axis=1, keepdims=True)
    fading = 0.0 if rng.random() < _FLAT_SHARE else rng.uniform(0.3, 2.2)
    shift = _NEPERS_PER_DB * rng.uniform(-60, 10)
    other = cell._replace(
        snr_per_w=np.exp(typical + shift + fading * (nepers - typical)),
        min_power_w=min(cell.min_power_w * 2 ** rng.uniform(-1.5, 1.5), cell.max_power_w),
    )
    if rng.random() < _CAPPED_SHARE:
        cap_mbps = np.quantile(_top_rates_mbps(other), rng.random()) * rng.uniform(0.6, 1.1)
        other = other._replace(max_spectral_efficiency=float(cap_mbps) / cell.bandwidth_mhz)
    scale = _top_rates_mbps(other).mean() / _top_rates_mbps(cell).mean()
    scale *= 2 ** rng.uniform(-1.3, 1.3, len(cell.price))
    ambition = scale * 2 ** rng.triangular(-0.5, 0, 2.5, len(scale))
    return other._replace(
        min_rate_mbps=cell.min_rate_mbps * scale,
        desired_rate_mbps=cell.desired_rate_mbps * ambition.repeat(np.diff(cell.first_user)),
    )


def _top_rates_mbps(cell: Cell) -> Floats:
    return subchannel_rates_mbps(cell, cell.max_power_w)


def ranges(cell: Cell) -> Floats:
    """The least and the most of each of TRAITS, shape (traits, 2)."""
    members, snr = np.diff(cell.first_user), cell.snr_per_w * cell.max_power_w
    promised_mbps = cell.min_rate_mbps.repeat(members)
    traits = (
        snr.shape[1],
        members,
        10 * np.log10(snr).mean(axis=1),
        promised_mbps / _top_rates_mbps(cell).mean(axis=1),
        cell.desired_rate_mbps / promised_mbps,
        cell.max_power_w / cell.min_power_w,
        (snr >= saturation_snr(cell)).mean(),
    )
    return np.array([(np.min(trait), np.max(trait)) for trait in traits])


def differences(trained: Floats, cell: Cell) -> list[str]:
    """Where `cell` lies outside the `ranges` of all training cells."""
    return [
        f"{trait}: {low if low < least else high:.4g} here, {least:.4g} to {most:.4g} in training"
        for trait, (least, most), (low, high) in zip(TRAITS, trained, ranges(cell), strict=True)
        if low < least or high > most
    ]
