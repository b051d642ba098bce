"""Replaying decisions, and the figures that describe what they earned."""

from typing import Any, NamedTuple

import numpy as np

from bilevel.admission import simulator
from bilevel.admission.scenario import Scenario
from bilevel.admission.trace import NO_PARENT, Trace
from bilevel.variables import Flags, Floats


class Replay(NamedTuple):
    revenue: float
    metrics: dict[str, Any]
    accepted: Flags
    """The rows that were wanted, issued and fitted."""


class Occupancy(NamedTuple):
    """The mean bandwidth in use within equal spans of time."""

    edges: Floats
    """The spans' limits: one more than there are spans."""
    static: Floats
    elastic: Floats
    """Elastic slices at their lowest level."""
    scale: Floats


def replay(scenario: Scenario, trace: Trace, wanted: Flags) -> Replay:
    state = simulator.start(scenario, trace)
    totals = np.zeros((len(scenario.classes), 2, 2, 3))
    simulator.replay(state, wanted, totals)
    count, reward, volume = np.moveaxis(totals, -1, 0)  # Each by class, is_scale, accepted.
    income, penalty = float(reward[..., 1].sum()), abs(float(reward[..., 0].sum()))
    room = scenario.capacity * (trace.end - trace.start)
    metrics = {
        "income": income,
        "penalty": penalty,
        "acceptance": _acceptance(count),
        "acceptance_static": _acceptance(count[~scenario.elastic, 0]),
        "acceptance_elastic": _acceptance(count[scenario.elastic, 0]),
        "acceptance_scale": _acceptance(count[:, 1]),
        "utilisation": float(volume[..., 1].sum() / room) if room else None,
        "decisions": simulator.decisions(state),
    }
    return Replay(income - penalty, metrics, state.accepted[:-1])


def _acceptance(count: Floats) -> float | None:
    return float(count[..., 1].sum() / count.sum()) if count.any() else None


def occupancy(scenario: Scenario, trace: Trace, accepted: Flags, spans: int) -> Occupancy:
    edges = np.linspace(
        trace.start, trace.end if trace.end > trace.start else trace.start + 1, spans + 1
    )
    rows = trace.rows[accepted]
    is_scale, elastic = rows["parent"] != NO_PARENT, scenario.elastic[rows["class_index"]]
    layers = []
    for layer in (rows[~is_scale & ~elastic], rows[~is_scale & elastic], rows[is_scale]):
        time = np.concatenate([layer["time"], layer["time"] + layer["duration"]])
        step = np.concatenate([layer["bandwidth"], -layer["bandwidth"]])
        span = np.clip(np.searchsorted(edges, time, side="right") - 1, 0, spans - 1)
        # A step counts in full in later spans, and in its own for the share that is left.
        share_gone = (time - edges[span]) / np.diff(edges)[span]
        level = np.bincount(span, step, spans).cumsum() - np.bincount(
            span, step * share_gone, spans
        )
        layers.append(np.maximum(level, 0.0))
    return Occupancy(edges, *layers)
