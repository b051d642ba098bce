"""The built-in scenarios, and the derivation of a scenario from a slicing problem."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bilevel.admission.file import FORMAT, AdmissionFile, ClassFile
from bilevel.admission.problem import AdmissionProblem
from bilevel.admission.scenario import Scenario
from bilevel.errors import InputError

if TYPE_CHECKING:
    from bilevel.slicing import SlicingProblem

_SWITCH_RATE = 50.0
_STATIC_PRICE, _ELASTIC_PRICE = 0.9, 1.1

# The capacity, then each class's levels, probabilities, arrival rate and service rate.
_PAPER: dict[str, tuple[float, list[tuple[list[float], list[float], float, float]]]] = {
    "scenario-1": (10, [([2], [1], 1, 1), ([5], [1], 1, 1), ([2, 8], [0.5, 0.5], 1, 1)]),
    "scenario-2": (
        20,
        [
            ([2], [1], 0.33, 1),
            ([5], [1], 0.5, 0.5),
            ([2, 8], [0.5, 0.5], 1, 0.33),
            ([2, 4, 6], [0.5, 0.2, 0.3], 0.25, 0.25),
            ([1, 9], [0.5, 0.5], 0.33, 0.33),
        ],
    ),
}


def paper(name: str) -> AdmissionProblem:
    """A scenario of Wu et al."""
    capacity, table = _PAPER[name]
    classes = [
        ClassFile(
            name=f"class-{index}",
            levels=levels,
            probabilities=probabilities,
            arrival_rate=arrival_rate,
            service_rate=service_rate,
            price=_ELASTIC_PRICE if len(levels) > 1 else _STATIC_PRICE,
        )
        for index, (levels, probabilities, arrival_rate, service_rate) in enumerate(table)
    ]
    return _problem(name, capacity, classes)


def cell(name: str) -> AdmissionProblem:
    """The scenario derived from the first `paper` slicing instance of seed 0."""
    from bilevel.slicing import presets

    return from_slicing(presets.paper(), name=name)


def from_slicing(
    problem: "SlicingProblem", load: float = 1.2, name: str | None = None
) -> AdmissionProblem:
    """Sub-channels become the link, and each slice a class that scales with its active users.

    All classes share the arrival rate at which the mean offered bandwidth is `load` × capacity.
    """
    from bilevel.slicing.formulas import subchannel_rates_mbps

    cell, capacity = problem.cell, problem.subchannel_count
    power_w = min(max(cell.total_power_w / capacity, cell.min_power_w), cell.max_power_w)
    rates_mbps = subchannel_rates_mbps(cell, power_w)
    names = [network_slice.name.strip() for network_slice in problem.file.slices]
    if not all(names) or len(set(names)) < len(names):
        names = [f"{label}#{index}" for index, label in enumerate(names)]
    found = []
    for index, network_slice in enumerate(problem.file.slices):
        rate_mbps = float(rates_mbps[problem.slice_of_user == index].mean())
        if rate_mbps == 0 or network_slice.min_rate_mbps / rate_mbps > capacity:
            continue
        per_user = max(1, math.ceil(network_slice.min_rate_mbps / rate_mbps))
        top = min(per_user * len(network_slice.users), capacity)
        price = network_slice.price * rate_mbps + cell.coverage_weight / per_user
        found.append((names[index], list(map(float, range(per_user, top + 1, per_user))), price))
    if not found:
        raise InputError(
            f"{problem.name} gives no admission scenario: no slice can cover a user with all "
            f"{capacity} sub-channels"
        )
    arrival_rate = load * capacity / sum(float(np.mean(levels)) for _, levels, _ in found)
    classes = [
        ClassFile(
            name=label,
            levels=levels,
            probabilities=[1 / len(levels)] * len(levels),
            arrival_rate=arrival_rate,
            service_rate=1,
            price=price,
        )
        for label, levels, price in found
    ]
    return _problem(name or problem.name, capacity, classes)


def _problem(name: str, capacity: float, classes: list[ClassFile]) -> AdmissionProblem:
    file = AdmissionFile(
        kind="admission",
        format=FORMAT,
        name=name,
        capacity=capacity,
        switch_rate=_SWITCH_RATE,
        classes=classes,
    )
    return AdmissionProblem(Scenario(file))
