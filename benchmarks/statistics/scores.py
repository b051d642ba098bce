"""From trials to scores: what each solver earned on a group of instances, and when."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchmarks.planning.plans import Instance, Trial
from benchmarks.results.finished import Finished
from benchmarks.results.proofs import OPTIMAL_GAP, Proofs, worst
from benchmarks.statistics import inference, timelines
from bilevel.problem import sign
from bilevel.variables import Floats
from solvers.journal import checkpoints_s

NEARLY_ALL = 0.9
IMPROVING_GAIN = 1e-3
"""A solver is still improving if its answers gained this share in the last half of the budget."""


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
        self.unit = "block" if any(instance.block for instance in trials) else "instance"
        """What is resampled: an instance, or a recording's block of time."""
        if len(trials) == 1:
            self.unit = "seed"  # Nothing else varies.
        codes: dict[str, int] = {}
        self._units = {i.key: codes.setdefault(i.block or i.key, len(codes)) for i in trials}
        self.block_count = len(codes) if self.unit == "block" else 0
        self.knows_optimum = all(instance.optimum is not None for instance in trials)
        self.floors = {instance: self._floor(instance, own) for instance, own in trials.items()}
        proofs = proofs or Proofs.pooled(trials)
        self.proofs = {instance: proofs[instance.key] for instance in trials}

        bounding = {trial.entrant.label for trial, record in self.finished if record.bound_only}
        by_label = defaultdict(list)
        for each in self.finished:
            if each.record.status != "unsupported" and each.trial.entrant.label not in bounding:
                by_label[each.trial.entrant.label].append(each)
        unranked = [Standing(self, own) for own in by_label.values()]
        unranked.sort(key=lambda each: -each.answered[:, -1].mean())  # No answer loses a tie.
        standings = {standing.label: standing for standing in unranked}
        order = inference.ranking({name: self.sign * s.final for name, s in standings.items()})
        self.standings = [standings[label] for label in order]
        """Best first. A solver that only proves bounds, or supports no instance, has none."""

    def _floor(self, instance: Instance, trials: list[Finished]) -> float:
        """What a trial scores while it has no feasible recommendation."""
        values = [each.value for _, record in trials for each in record.incumbents]
        return worst(self.sign, [instance.value_of_nothing, *values])

    def unit_of(self, trial: Trial) -> int:
        return trial.seed if self.unit == "seed" else self._units[trial.instance.key]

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

    def __init__(self, group: Group, trials: list[Finished]) -> None:
        self.entrant = entrant = trials[0].trial.entrant
        self.group, self.label, self.trials = group, entrant.label, trials
        self.records = [record for _, record in trials]
        self.learned = entrant.learned or any(record.stated.model for record in self.records)
        self.training_seconds = self.median(r.stated.training_seconds for r in self.records)
        self.instance_count = len({trial.instance for trial, _ in trials})
        self._units = np.array([group.unit_of(trial) for trial, _ in trials])
        trainings = [trial.entrant.training for trial, _ in trials]
        self._training_seeds = np.array([each.seed if each else 0 for each in trainings])
        self.model_count = len(np.unique(self._training_seeds)) if self.learned else 0
        """The training seeds that its results cover."""

        values, uncertified = timelines.values(group.checkpoints_s, self.records)
        floors = np.array([[group.floors[trial.instance]] for trial, _ in trials])
        self.answered = ~np.isnan(values)
        """Whether the latest recommendation is feasible, at each checkpoint."""
        self.scores = np.where(self.answered, values, floors)
        self.uncertified = int(uncertified[:, -1].sum())
        self.failures = sum(map(group.failed, trials))
        self.claims = np.array([record.verdict.claimed_value for record in self.records], float)

        self.curve = self.by_unit(self.scores)
        self.final = self.curve.iloc[:, -1]
        proofs = Proofs.stacked([group.proofs[trial.instance] for trial, _ in trials])
        self.trial_gaps = proofs.gaps(self.scores, uncertified)
        """From a known optimum, absolute. From a bound, relative to the larger of the two."""
        certified = self.answered[:, -1] & ~uncertified[:, -1]
        self.optimal = int((certified & (self.trial_gaps[:, -1] <= OPTIMAL_GAP)).sum())
        if group.knows_optimum:
            self.trial_gaps = np.abs(self.scores - [[t.instance.optimum] for t, _ in trials])
        self.gaps = self.by_unit(self.trial_gaps)

    def by_unit(self, per_trial: Floats) -> pd.DataFrame:
        """The mean over each unit's trials, so that seeds never pass for more instances."""
        return pd.DataFrame(per_trial).groupby(self._units, sort=False).mean()

    def sample(self, per_trial: Sequence[float | None] | Floats | None = None) -> inference.Sample:
        """What an interval rests on: these numbers, by default the final scores."""
        numbers = pd.Series(self.scores[:, -1] if per_trial is None else np.array(per_trial, float))
        if self.model_count < 2:
            return numbers.groupby(self._units, sort=False).mean()
        return numbers.groupby([self._units, self._training_seeds]).mean().unstack()

    def band(self, per_trial: Floats) -> tuple[Floats, Floats, Floats]:
        """Each column's mean and its interval, over the trials that have a number in all."""
        whole = ~np.isnan(per_trial).any(axis=1)
        by_unit, by_model = (
            pd.DataFrame(per_trial[whole]).groupby(key[whole], sort=False).mean()
            for key in (self._units, self._training_seeds)
        )
        return by_unit.mean().to_numpy(), *inference.band(by_unit.to_numpy(), by_model.to_numpy())

    def metric(self, name: str) -> Floats:
        """One of the referee's, for each trial. With no answer, nothing is served or spent."""
        found = np.array([record.verdict.metrics.get(name) for record in self.records], float)
        if self.group.instances[0].value_of_nothing is not None:
            return np.where(self.answered[:, -1], found, 0.0)
        return found if self.answered[:, -1].all() else np.full_like(found, math.nan)

    def once_answering(self, curves: ArrayLike) -> Floats:
        """These, with NaN at each checkpoint before nearly all its answering trials have begun."""
        share = self.answered.mean(axis=0)
        begun = np.logical_or.accumulate((share > 0) & (share >= NEARLY_ALL * share.max()))
        return np.where(begun, curves, math.nan)

    def mean_bounds(self) -> Floats:
        """The mean of its own bounds at each checkpoint. NaN until every trial has one."""
        return timelines.bounds(self.group.checkpoints_s, self.records).mean(axis=0)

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
        since = np.maximum(self.answered.argmax(axis=1), halfway)  # A first answer is no gain.
        before = self.scores[np.arange(len(since)), since]
        gain = self.group.sign * self.mean(self.scores[:, -1] - before)
        scale = self.gaps[halfway] if self.group.knows_optimum else self.final
        return bool(gain > IMPROVING_GAIN * abs(scale.mean()))


def groups(trials: Mapping[Instance, list[Finished]]) -> list[Group]:
    members: dict[tuple[str, str], dict[Instance, list[Finished]]] = defaultdict(dict)
    for instance, own in trials.items():
        members[instance.suite, instance.group][instance] = own
    proofs = Proofs.pooled(trials)
    return [Group(each, proofs) for each in members.values()]
