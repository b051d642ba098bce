"""The figures that describe one policy on a group of traces."""

import math

from benchmarks.statistics import inference
from benchmarks.statistics.inference import Estimate
from benchmarks.statistics.scores import Standing

REFERENCE = "fifo"
"""Margins are over this policy."""


def metric(standing: Standing, name: str) -> Estimate:
    return inference.estimate(standing.sample(standing.metric(name)))


def mean(standing: Standing, name: str) -> float:
    return standing.mean(standing.metric(name))


def margin(standing: Standing) -> Estimate:
    """Over the reference on the same traces, as a share of what that earns."""
    for other in standing.group.standings:
        if other.label == REFERENCE and other is not standing:
            return inference.margin(standing.sample(), other.sample())
    return Estimate(math.nan, math.nan, math.nan, 0)


def share_of_bound(standing: Standing) -> Estimate:
    """Only on the traces that have a bound."""
    return inference.estimate(standing.sample(1 - standing.trial_gaps[:, -1]))


def seconds_per_decision(standing: Standing) -> float:
    """The median over traces, with the simulator's own work included."""
    return standing.median(
        record.seconds / decisions
        if record.budgeted
        else record.metrics.get("seconds_per_decision")
        for record in standing.records
        if (decisions := record.verdict.metrics.get("decisions"))
    )


def saw_the_future(standing: Standing) -> bool:
    """A solver that is no policy is handed the problem, whatever it says that it knew."""
    return any(record.budgeted and record.incumbents for record in standing.records)


def knew(standing: Standing) -> list[str]:
    """Beyond the request and the state of the link."""
    if saw_the_future(standing):
        return ["the whole trace"]
    return list(dict.fromkeys(fact for record in standing.records for fact in record.stated.knew))
