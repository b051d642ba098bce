"""After how many instances a learned solver has saved the time that its training took."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.statistics.scores import Standing

_TIE = 1e-9
_LEAST_SAVING = 0.1
"""Of the rival's time. Two solvers that both use their whole budget differ by less, by chance."""


class Point(NamedTuple):
    """One way to run a solver: the mean value that it gives, and the mean time that takes."""

    name: str
    value: float
    seconds: float


class Payoff(NamedTuple):
    rival: str | None
    """The baseline that reaches the same mean value soonest, if any does."""
    rival_seconds: float
    """Without a rival, the budget that no baseline reached it in. NaN if they have none."""
    instances: float
    """Infinite if it never pays off, and NaN if these trials cannot tell."""


def points(standing: Standing) -> list[Point]:
    """Its final answer, and before that its first if it goes on to give others."""
    records = standing.records
    final = Point("final", standing.final.mean(), standing.mean([r.seconds for r in records]))
    if all(len(record.incumbents) < 2 for record in records):
        return [final]
    values, seconds = [], []
    for trial, record in standing.trials:
        first = next((each for each in record.incumbents if each.value is not None), None)
        values.append(first.value if first else standing.group.floors[trial.instance])
        seconds.append(first.seconds if first else record.seconds)
    return [Point("first", standing.mean(values), standing.mean(seconds)), final]


def payoff(learned: Standing, point: Point) -> Payoff:
    """Training is weighed against a baseline's own tuning, and then the time saved on each."""
    baselines = [
        each for each in learned.group.baselines if learned.final.index.isin(each.final.index).all()
    ]
    needs_s = {each: _time_to_reach(each, point.value, learned.final.index) for each in baselines}
    training_s = learned.training_seconds
    if reaching := [each for each in baselines if math.isfinite(needs_s[each])]:
        rival = min(reaching, key=needs_s.__getitem__)
        extra_s = np.maximum(training_s - np.nan_to_num(rival.training_seconds), 0)
        saved_s = needs_s[rival] - point.seconds
        saves = saved_s > _LEAST_SAVING * needs_s[rival]
        instances = float(np.ceil(extra_s / saved_s)) if saves else math.inf
        return Payoff(rival.label, needs_s[rival], instances)
    if not any(record.budgeted for each in baselines for record in each.records):
        return Payoff(None, math.nan, math.nan)
    budget_s = learned.group.checkpoints_s[-1]
    if point.seconds > budget_s / 2:
        return Payoff(None, budget_s, math.nan)
    return Payoff(None, budget_s, float(np.ceil(training_s / (budget_s - point.seconds))))


def _time_to_reach(baseline: Standing, value: float, units: pd.Index) -> float:
    """Its mean time when stopped at the first checkpoint where its mean is as good, or infinity."""
    group = baseline.group
    lead = group.sign * (baseline.curve.loc[units].mean().to_numpy() - value)
    reached = np.flatnonzero((lead >= -_TIE * abs(value)) & baseline.answered.any(axis=0))
    if not reached.size:
        return math.inf
    stop_s = np.append(group.checkpoints_s[:-1], math.inf)[reached[0]]
    spent_s = np.minimum([record.seconds for record in baseline.records], stop_s)
    return float(baseline.by_unit(spent_s).loc[units, 0].mean())
