"""Prices for a packing from a first-order method, at a few nanoseconds a request and step.

It is the primal-dual hybrid gradient method with diagonal steps, reflected and anchored as Halpern
proposed, and restarted. Stays are intervals of peaks, so both matrix products are running sums.
"""

from typing import NamedTuple

import numpy as np

from bilevel.compiled import inner_kernel, lean_kernel
from bilevel.variables import Floats
from solvers.admission.hindsight.packing import Index, Packing, load, profit

_PRICE_STEP_OVER_MEAN = 1.5
_EPOCH_GROWTH = 0.5
"""It restarts after this share of all the steps before."""
_LEAST_WEIGHT = 1e-9
_MOST_NEWTON_STEPS = 8
_ONE = np.uint64(1)


class _Side(NamedTuple):
    """The requests' fractions or the peaks' prices."""

    step: Floats
    answer: Floats
    """Within its bounds, as `point` need not be."""
    point: Floats
    anchor: Floats


class Descent:
    """It needs a packing with a peak and a request of some value."""

    def __init__(self, packing: Packing) -> None:
        self._packing = packing
        weight = packing.share * (packing.end_peak - packing.first_peak)
        self.mean_price = float(np.maximum(packing.value, 0).sum() / weight.sum())
        """The scale of a peak's price."""
        balance = _PRICE_STEP_OVER_MEAN * self.mean_price
        self._weight = np.maximum(weight, _LEAST_WEIGHT) * balance
        offered = np.maximum(load(packing, np.ones(len(weight))), 1)
        self._requests = _Side(1 / self._weight, *np.zeros((3, len(weight))))
        self._peaks = _Side(balance / offered, *np.zeros((3, len(offered))))
        self._paid_until, self._load_change = np.zeros((2, len(offered) + 1))
        self.accepted, self.prices = self._requests.answer, self._peaks.answer
        self.steps = self._restarted_at = 0

    def advance(self, steps: int) -> None:
        """Improve `accepted` and `prices` in place, though not at every step."""
        if self.steps >= (1 + _EPOCH_GROWTH) * self._restarted_at:
            self._restarted_at = self.steps
            for side in (self._requests, self._peaks):
                side.point[:] = side.anchor[:] = side.answer
        for _ in range(steps):
            self.steps += 1
            pull = 1 / (self.steps - self._restarted_at + 1)
            _step(
                self._packing,
                self._requests,
                self._peaks,
                self._weight,
                self._paid_until,
                self._load_change,
                pull,
            )


@lean_kernel
def _step(
    packing: Packing,
    requests: _Side,
    peaks: _Side,
    weight: Floats,
    paid_until: Floats,
    load_change: Floats,
    pull: float,
) -> None:
    for peak in range(len(peaks.point)):
        paid_until[peak + 1] = paid_until[peak] + peaks.point[peak]
    for index in range(len(packing.first_request) - 1):
        first = np.uint64(packing.first_request[index])
        end = np.uint64(packing.first_request[index + 1])
        admitted = requests.answer[first]
        for request in range(first, end):
            gain = requests.step[request] * profit(packing, paid_until, request)
            requests.answer[request] = requests.point[request] + gain
        admitted = _project(requests.answer, weight, first, end, admitted)
        requests.answer[first] = admitted
        for request in range(first, end):
            fraction = min(max(requests.answer[request], 0.0), admitted)
            taken = packing.share[request] * _reflect(requests, request, fraction, pull)
            load_change[packing.first_peak[request]] += taken
            load_change[packing.end_peak[request]] -= taken
    excess = -1.0
    for peak in range(len(peaks.point)):
        excess += load_change[peak]
        load_change[peak] = 0.0
        _reflect(
            peaks, np.uint64(peak), max(peaks.point[peak] + peaks.step[peak] * excess, 0.0), pull
        )


@inner_kernel
def _project(wanted: Floats, weight: Floats, first: Index, end: Index, admitted: float) -> float:
    """The deployment's fraction at the nearest point where none of its scale requests has more.

    That is its weighted mean with those above it, which Newton's method finds from a guess.
    """
    for _ in range(_MOST_NEWTON_STEPS):
        mass, moment = weight[first], weight[first] * wanted[first]
        for request in range(first + _ONE, end):
            counted = weight[request] * (wanted[request] > admitted)
            mass, moment = mass + counted, moment + counted * wanted[request]
        guess, admitted = admitted, min(max(moment / mass, 0.0), 1.0)
        if admitted == guess:
            break
    return admitted


@inner_kernel
def _reflect(side: _Side, index: Index, answer: float, pull: float) -> float:
    """Record an answer, and move the point to its mirror image in it, less a pull to the anchor."""
    image = 2 * answer - side.point[index]
    side.answer[index] = answer
    side.point[index] = image + pull * (side.anchor[index] - image)
    return float(image)
