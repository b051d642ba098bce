"""Which models the trials used, and where."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from benchmarks.results.finished import Finished
from benchmarks.results.store import model_key
from benchmarks.statistics.scores import Standing
from rl.models import Record


class Use(NamedTuple):
    models: list[Record]
    """One, or where a study trained them one for each training seed."""
    trials: list[Finished]

    @property
    def training_seconds(self) -> float:
        return fmean(model.training_seconds for model in self.models)

    @property
    def solver(self) -> str:
        """Options that only change how a model is run share it."""
        return ", ".join(dict.fromkeys(trial.entrant.label for trial, _ in self.trials))

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(trial.instance.group for trial, _ in self.trials))


def uses(learned: list[Standing], models: Mapping[str, Record]) -> list[Use]:
    found: dict[str, Use] = {}
    for each in (each for standing in learned for each in standing.trials):
        entrant, stated = each.trial.entrant, each.record.stated.model
        if stated and (model := models.get(model_key(entrant, stated))):
            key, job = model.weights_sha256, model.job
            if entrant.training:
                key = f"{entrant.training.problem_key} {job.solver} {job.options}"
            use = found.setdefault(key, Use([], []))
            if all(known.job.seed != job.seed for known in use.models):
                use.models.append(model)
            use.trials.append(each)
    return list(found.values())


def differences(trials: list[Finished]) -> str:
    """All that a solver said to differ between these instances and its training."""
    stated = (each for _, record in trials for each in record.stated.model_differences)
    return "; ".join(dict.fromkeys(stated))
