"""Which models the trials used, and where."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.results import Finished
from benchmarks.scores import Standing
from benchmarks.store import model_key
from rl.models import Record


class Use(NamedTuple):
    solver: str
    model: Record
    trials: list[Finished]

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(trial.instance.group for trial, _ in self.trials))


def uses(learned: list[Standing], models: Mapping[str, Record]) -> list[Use]:
    trials = defaultdict(list)
    for each in (each for standing in learned for each in standing.trials):
        if model := each.record.stated.model:
            trials[model_key(each.trial.entrant, model)].append(each)
    found = [
        Use(own[0].trial.entrant.label, models[k], own) for k, own in trials.items() if k in models
    ]
    return sorted(found, key=lambda use: (use.trials[0].trial.instance.suite, use.solver))


def differences(trials: list[Finished]) -> str:
    """All that a solver said to differ between these instances and its training."""
    stated = (each for _, record in trials for each in record.stated.model_differences)
    return "; ".join(dict.fromkeys(stated))
