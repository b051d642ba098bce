"""Which models the trials used, and where."""

from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.results.finished import Finished
from benchmarks.results.store import model_key
from benchmarks.statistics.scores import Standing
from rl.models import Record


class Use(NamedTuple):
    model: Record
    trials: list[Finished]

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
        stated = each.record.stated.model
        if stated and (model := models.get(model_key(each.trial.entrant, stated))):
            found.setdefault(model.weights_sha256, Use(model, [])).trials.append(each)
    return list(found.values())


def differences(trials: list[Finished]) -> str:
    """All that a solver said to differ between these instances and its training."""
    stated = (each for _, record in trials for each in record.stated.model_differences)
    return "; ".join(dict.fromkeys(stated))
