"""A trace of requests as one array, and drawing one from a scenario."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from bilevel.admission.scenario import Scenario
from bilevel.errors import InputError
from bilevel.variables import Floats, Integers

Records = NDArray[np.void]

MOST_REQUESTS: Final = 50_000_000
NO_PARENT: Final = -1

ROW: Final = np.dtype(
    [
        ("time", np.float64),
        ("bandwidth", np.float64),
        ("duration", np.float64),
        ("class_index", np.uint32),
        ("parent", np.int32),  # The row of a scale request's deployment, or NO_PARENT.
        ("release", np.uint32),  # The first later row for which this one's bandwidth is free.
    ],
    align=True,
)


def time_tolerance(time: Floats) -> Floats:
    """Two times this close are one."""
    return np.maximum(1e-9, 4 * np.spacing(np.abs(time)))


class Trace:
    """Requests in the order in which they are answered. `rows` has the fields of ROW."""

    def __init__(
        self,
        order: Integers,
        time: Floats,
        class_index: Integers,
        bandwidth: Floats,
        duration: Floats,
        parent: Integers,
    ) -> None:
        """Take valid columns in `order`. `parent` counts positions in the columns as given."""
        count = len(order)
        row_of = np.full(count + 1, NO_PARENT, np.int32)
        row_of[order] = own_row = np.arange(count)
        time, duration = time[order], duration[order]
        end = time + duration
        # Requests at one time are in the order of their ids, so times may fall by a hair.
        release = np.searchsorted(np.maximum.accumulate(time), end - time_tolerance(end))
        np.maximum(release, own_row + 1, out=release)
        rows = np.zeros(count, ROW)
        rows["time"], rows["duration"], rows["release"] = time, duration, release
        rows["bandwidth"], rows["class_index"] = bandwidth[order], class_index[order]
        rows["parent"] = row_of[parent[order]]
        self.rows: Records = rows
        self.longest_stay_rows = int((release - own_row).max(initial=1))
        self.start, self.end = (float(time[0]), float(end.max())) if count else (0.0, 0.0)
        """From the first arrival to the last departure."""

    def __len__(self) -> int:
        return len(self.rows)


def draw(
    scenario: Scenario,
    rng: np.random.Generator,
    *,
    deployments: int | None = None,
    duration: float | None = None,
) -> Trace:
    """A trace with `deployments` of each class, or with those that arrive within `duration`."""
    rates = np.array([slice_class.arrival_rate for slice_class in scenario.classes])
    mean_counts = np.full(len(rates), deployments) if duration is None else rates * duration
    if (expected := mean_counts @ periods_per_deployment(scenario)) > MOST_REQUESTS:
        raise InputError(
            f"a trace would hold up to {expected:.3g} requests, and the limit is "
            f'{MOST_REQUESTS:,}; lower switch_rate, or set "trace": {{"deployments": fewer}}'
        )
    parts, first_row = [], 0
    for index, slice_class in enumerate(scenario.classes):
        if duration is None:
            arrival = rng.exponential(1 / rates[index], mean_counts[index]).cumsum()
        else:
            arrival = np.sort(rng.uniform(0, duration, rng.poisson(mean_counts[index])))
        holding = rng.exponential(1 / slice_class.service_rate, len(arrival))
        lowest = np.full(len(arrival), slice_class.levels[0])
        label = np.full(len(arrival), index)
        parts.append((arrival, label, lowest, holding, np.full(len(arrival), NO_PARENT)))
        if slice_class.elastic and len(arrival):
            time, extra, length, owner = _scale_requests(scenario, index, arrival, holding, rng)
            parts.append((time, label[owner], extra, length, owner + first_row))
        first_row = sum(len(part[0]) for part in parts)
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return Trace(np.argsort(columns[0], kind="stable"), *columns)


def _scale_requests(
    scenario: Scenario, index: int, arrival: Floats, holding: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats, Integers]:
    """Time, bandwidth, duration and owner of the periods above one class's lowest level."""
    levels = np.array(scenario.classes[index].levels)
    periods = 1 + rng.poisson(scenario.switch_rate * holding)
    owner = np.repeat(np.arange(len(arrival)), periods)
    # Given their number, a slice's periods are exponentials scaled to fill its holding time.
    edges = np.concatenate([[0.0], rng.standard_exponential(len(owner)).cumsum()])
    bounds = edges[np.concatenate([[0], periods.cumsum()])]
    stretch = holding / np.diff(bounds)
    level = rng.choice(len(levels), len(owner), p=scenario.actual_probabilities[index])
    raised = np.flatnonzero(level)
    owner = owner[raised]
    start, end = (
        arrival[owner] + (edges[edge] - bounds[owner]) * stretch[owner]
        for edge in (raised, raised + 1)
    )
    return start, levels[level[raised]] - levels[0], end - start, owner


def periods_per_deployment(scenario: Scenario) -> list[float]:
    """For each class, the mean number of levels that a slice draws: its rows, or a few more."""
    return [1 + c.elastic * scenario.switch_rate / c.service_rate for c in scenario.classes]
