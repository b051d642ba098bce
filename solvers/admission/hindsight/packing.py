"""A whole trace as an LP, and the bound that any prices on its capacity give.

    maximise    Σ value_r · x_r                                  0 ≤ x ≤ 1
    subject to  Σ share_r · x_r ≤ 1   over the requests in service at each peak
                x_r ≤ x of its deployment                        for each scale request

A deployment's value is its income less the penalties of all its scale requests, and a scale
request's is its income plus the penalty saved. A peak is the last arrival before a departure:
between peaks the load is never higher.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bilevel.admission import Scenario, Trace
from bilevel.admission.simulator import FIT_TOLERANCE
from bilevel.admission.trace import NO_PARENT
from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.variables import Floats

Indices = NDArray[np.uint32]
Index = int | np.uint64
"""Kernels index faster with unsigned numbers, which need no check for a negative one."""

_EPSILON = float(np.finfo(float).eps)


class Packing(NamedTuple):
    """Requests by slice: each deployment, then those of its scale requests that meet a peak."""

    value: Floats
    share: Floats
    """Of the capacity, with the simulator's tolerance."""
    first_peak: Indices
    end_peak: Indices
    """A request is in service from its first peak until before this one."""
    first_request: Indices
    """Each slice's deployment; then the number of requests."""
    peak_count: int
    """Only peaks count at which the requests could overfill the link."""
    rounding: float
    """More than floating-point errors can take from a bound."""


def income_bound(scenario: Scenario, trace: Trace) -> float:
    """A bound that takes no time: every request is accepted, at the highest price."""
    volume = np.einsum("i,i", trace.rows["bandwidth"], trace.rows["duration"])
    return float(scenario.price.max() * volume * (1 + 4 * _EPSILON * len(trace)))


def pack(scenario: Scenario, trace: Trace) -> Packing:
    rows, own_row = trace.rows, np.arange(len(trace))
    # The simulator also rounds each request down by up to two epsilons of the capacity.
    room = scenario.capacity * (1 + FIT_TOLERANCE + 4 * _EPSILON * (trace.longest_stay_rows + 1))
    is_scale, release = rows["parent"] != NO_PARENT, rows["release"].astype(np.int64)
    deployment = np.where(is_scale, rows["parent"], own_row)
    possible = rows["bandwidth"] <= room
    possible &= possible[deployment]
    share = rows["bandwidth"] / room * possible

    leaving = np.bincount(release - 1, share, len(rows))
    is_peak = (leaving > 0) & (np.cumsum(share - leaving) + leaving > 1)
    peaks_before = np.append(0, np.cumsum(is_peak)).astype(np.uint32)
    first_peak, end_peak = peaks_before[:-1], peaks_before[release]

    income = scenario.price[rows["class_index"]] * rows["bandwidth"] * rows["duration"]
    penalty = scenario.alpha[rows["class_index"]] * income * is_scale
    certain = is_scale & possible & (first_peak == end_peak)
    carried = np.bincount(deployment, np.where(certain, income, -penalty), len(rows))
    value = income + penalty + carried

    kept = np.flatnonzero(possible & ~certain)
    kept = kept[np.argsort(deployment[kept], kind="stable")]
    return Packing(
        value[kept],
        share[kept],
        first_peak[kept],
        end_peak[kept],
        np.append(np.flatnonzero(~is_scale[kept]), len(kept)).astype(np.uint32),
        int(is_peak.sum()),
        4 * _EPSILON * len(rows) * float(income[possible].sum()),
    )


def bound(packing: Packing, prices: Floats) -> float:
    """What no policy can exceed, whatever `prices` are: each slice buys capacity if that pays."""
    paid_until = _running_sum(prices)
    earned = profits(packing, prices)[packing.first_request[:-1]]
    return float(paid_until[-1] + np.maximum(earned, 0).sum() + packing.rounding)


def profits(packing: Packing, prices: Floats) -> Floats:
    """Each request's `profit`. A deployment's includes those of its scale requests that pay."""
    earned = np.empty(len(packing.value))
    _fill_profits(packing, _running_sum(prices), earned)
    return earned


def _running_sum(prices: Floats) -> Floats:
    return np.append(0.0, np.cumsum(np.fmax(prices, 0.0)))


def load(packing: Packing, accepted: Floats) -> Floats:
    """At each peak, the share of the link that these fractions of the requests take."""
    taken, count = packing.share * accepted, packing.peak_count + 1
    steps = np.bincount(packing.first_peak, taken, count)
    return np.cumsum(steps - np.bincount(packing.end_peak, taken, count), dtype=float)[:-1]


@inner_kernel
def profit(packing: Packing, paid_until: Floats, request: Index) -> float:
    """A request's value less the price of its bandwidth. `paid_until` sums the peaks' prices."""
    price = paid_until[packing.end_peak[request]] - paid_until[packing.first_peak[request]]
    return float(packing.value[request] - packing.share[request] * price)


@lean_kernel
def _fill_profits(packing: Packing, paid_until: Floats, earned: Floats) -> None:
    for index in range(len(packing.first_request) - 1):
        deployment = np.uint64(packing.first_request[index])
        total = profit(packing, paid_until, deployment)
        for request in range(
            deployment + np.uint64(1), np.uint64(packing.first_request[index + 1])
        ):
            earned[request] = profit(packing, paid_until, request)
            total += max(earned[request], 0.0)
        earned[deployment] = total
