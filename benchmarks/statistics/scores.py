"""From trials to scores: what each solver earned on a group of instances, and when."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchmarks.planning.entrants import Entrant
from benchmarks.planning.plans import Instance
from benchmarks.results.finished import Finished
from benchmarks.results.proofs import Proofs, worst
from benchmarks.results.records import Record
from benchmarks.statistics import inference
from bilevel.problem import sign
from bilevel.variables import Floats
from solvers.journal import checkpoints_s

NEARLY_ALL = 0.9
IMPROVING_GAIN = 1e-3
"""A solver is still improving if its mean rose by this share in the last half of the budget."""


class Group:
    """Instances that are averaged together, with every solver's standing on them."""

    def __init__(
        self, trials: Mapping[Instance, list[Finished]], proofs: Mapping[str, Proofs] | None = None
    ) -> None:
        """`proofs`, by instance key, may rest on the trials of other groups too."""
        self.instances = list(trials)
        self.finished = [each for own in trials.values() for each in own]
        first = self.finished[0].trial
        self.suite, self.name = first.instance.suite, first.instance.group
        self.noun = first.instance.noun
        self.sign = sign(first.instance.sense)
        self.checkpoints_s = np.array(checkpoints_s(first.budget_s))
        self.unit = "instance" if len(trials) > 1 else "seed"
        """What is resampled. On a single instance, only the seeds vary."""
        self.knows_optimum = all(instance.optimum is not None for instance in trials)
        self.floors = {instance: self._floor(instance, own) for instance, own in trials.items()}
        proofs = proofs or Proofs.pooled(trials)
        self.proofs = {instance: proofs[instance.key] for instance in trials}

        bounding = {trial.entrant.label for trial, record in self.finished if record.bound_only}
        by_entrant = defaultdict(list)
        for each in self.finished:
            if each.record.status != "unsupported" and each.trial.entrant.label not in bounding:
                by_entrant[each.trial.entrant].append(each)
        unranked = [Standing(self, entrant, own) for entrant, own in by_entrant.items()]
        unranked.sort(key=lambda each: -each.answered[:, -1].mean())  # No answer loses a tie.
        standings = {standing.label: standing for standing in unranked}
        order = inference.ranking({name: self.sign * s.final for name, s in standings.items()})
        self.standings = [standings[label] for label in order]
        """Best first. A solver that only proves bounds, or supports no instance, has none."""

    def _floor(self, instance: Instance, trials: list[Finished]) -> float:
        """What a trial scores while it has no feasible recommendation."""
        values = [each.value for _, record in trials for each in record.incumbents]
        return worst(self.sign, [instance.value_of_nothing, *values])

    def failed(self, each: Finished) -> bool:
        return self.proofs[each.trial.instance].failed(each.record)

    @property
    def baselines(self) -> list["Standing"]:
        """The solvers that do not learn and have an answer, best first."""
        return [each for each in self.standings if not each.learned and each.answered.any()]

    @property
    def known_bounds(self) -> list[float]:
        return [each.bound for each in self.proofs.values() if not math.isnan(each.bound)]

    def reference(self, high_point: bool) -> tuple[float, list[str]]:
        """The mean of the tightest or the high-point bounds, and the solvers that proved them.

        The mean is NaN unless every instance has one.
        """
        proofs = self.proofs.values()
        bounds = [each.high_point_bound if high_point else each.bound for each in proofs]
        sources = (label for each in proofs for label in each.sources(high_point))
        return float(np.mean(bounds)), list(dict.fromkeys(sources))

    def checkpoint(self, time_s: float) -> int:
        """The index of the last checkpoint up to this time, or -1."""
        return int(np.searchsorted(self.checkpoints_s, time_s * (1 + 1e-9))) - 1


class Standing:
    """One solver on one group. Arrays have a row for each trial, and frames one for each unit."""

    def __init__(self, group: Group, entrant: Entrant, trials: list[Finished]) -> None:
        self.group, self.entrant, self.label, self.trials = group, entrant, entrant.label, trials
        self.records = [record for _, record in trials]
        self.learned = entrant.learned or any(record.stated.model for record in self.records)
        self.training_seconds = self.median(r.stated.training_seconds for r in self.records)
        self.instance_count = len({trial.instance for trial, _ in trials})
        self._units = [t.instance.key if group.unit == "instance" else t.seed for t, _ in trials]

        values, uncertified = np.stack([_at(group.checkpoints_s, r) for r in self.records], 1)
        floors = np.array([[group.floors[trial.instance]] for trial, _ in trials])
        self.answered = ~np.isnan(values)
        """Whether the latest recommendation is feasible, at each checkpoint."""
        self.scores = np.where(self.answered, values, floors)
        self.uncertified = sum(record.uncertified for record in self.records)
        self.optimal = sum(group.proofs[t.instance].is_optimal(record) for t, record in trials)
        self.failures = sum(map(group.failed, trials))
        self.claims = np.array([record.verdict.claimed_value for record in self.records], float)

        self.curve = self.by_unit(self.scores)
        self.final = self.curve.iloc[:, -1]
        self.trial_gaps = np.array(
            [
                np.abs(scores - trial.instance.optimum)
                if group.knows_optimum
                else group.proofs[trial.instance].gaps(scores, doubts == 1)
                for (trial, _), scores, doubts in zip(trials, self.scores, uncertified, strict=True)
            ]
        )
        """From a known optimum, absolute. From a bound, relative to the larger of the two."""
        self.gaps = self.by_unit(self.trial_gaps)

    def by_unit(self, per_trial: Floats) -> pd.DataFrame:
        """The mean over each unit's trials, so that seeds never pass for more instances."""
        return pd.DataFrame(per_trial).groupby(np.array(self._units), sort=False).mean()

    def once_answering(self, curves: ArrayLike) -> Floats:
        """These, with NaN at each checkpoint before nearly all its answering trials have begun."""
        share = self.answered.mean(axis=0)
        begun = np.logical_or.accumulate((share > 0) & (share >= NEARLY_ALL * share.max()))
        return np.where(begun, curves, math.nan)

    def mean_bounds(self) -> Floats:
        """The mean of its own bounds at each checkpoint. NaN until every trial has one."""
        bounds = [_latest(self.group.checkpoints_s, record.bounds) for record in self.records]
        return np.mean(bounds, axis=0)

    def overstatement(self) -> pd.Series:
        """By how much its claims are better than its scores, where it made claims."""
        return self.by_unit(self.group.sign * (self.claims - self.scores[:, -1]))[0].dropna()

    def mean(self, per_trial: Sequence[float | None] | Floats) -> float:
        """Over units, leaving out what is None or NaN."""
        return float(self.by_unit(np.array(per_trial, float))[0].mean())

    def median(self, per_trial: Iterable[Any]) -> float:
        return float(pd.Series(per_trial, dtype=float).dropna().median())

    @property
    def still_improving(self) -> bool:
        budget_s = self.group.checkpoints_s[-1]
        halfway = self.group.checkpoint(budget_s / 2)
        if halfway < 0 or self.median(record.seconds for record in self.records) < budget_s / 2:
            return False
        gain = self.group.sign * (self.final - self.curve[halfway]).mean()
        scale = self.gaps[halfway] if self.group.knows_optimum else self.final
        return bool(gain > IMPROVING_GAIN * abs(scale.mean()))


def groups(trials: Mapping[Instance, list[Finished]]) -> list[Group]:
    members: dict[tuple[str, str], dict[Instance, list[Finished]]] = defaultdict(dict)
    for instance, own in trials.items():
        members[instance.suite, instance.group][instance] = own
    proofs = Proofs.pooled(trials)
    return [Group(each, proofs) for each in members.values()]


def _at(times_s: Floats, record: Record) -> tuple[Floats, Floats]:
    """The latest recommendation's value at each time, or NaN, and 1 where that is uncertified."""
    reports = record.incumbents
    return (
        _latest(times_s, [(each.seconds, each.value) for each in reports]),
        _latest(times_s, [(r.seconds, r.value is not None and not r.certified) for r in reports]),
    )


def _latest(times_s: Floats, reports: Sequence[tuple[float, float | None]]) -> Floats:
    """From (seconds, number) in time order, the latest number at each time, or NaN."""
    latest = np.searchsorted([seconds for seconds, _ in reports], times_s, "right")
    latest[-1] = len(reports)  # A policy's answer counts however late it comes.
    return np.array([None, *(number for _, number in reports)], float)[latest]
