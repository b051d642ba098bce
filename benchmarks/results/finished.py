"""The stored trials of a plan, checked against each other, and their table."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.planning.plans import Instance, Trial
from benchmarks.results.manifest import FORMAT, Manifest
from benchmarks.results.proofs import Proofs
from benchmarks.results.records import Record, refute_false_proofs
from benchmarks.results.store import Store

_STARTS_OF_FORMULAS = tuple("=+-@\t\r")


class Finished(NamedTuple):
    trial: Trial
    record: Record


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    by_instance: dict[Instance, list[Finished]]
    """In the plan's order. An unfinished run lacks some trials."""

    @property
    def finished(self) -> list[Finished]:
        return [each for trials in self.by_instance.values() for each in trials]

    @property
    def any_broke(self) -> bool:
        return any(record.broke for _, record in self.finished)

    def complete(self) -> dict[Instance, list[Finished]]:
        """The instances on which every trial has run."""
        planned = self.manifest.plan.trial_counts()
        return {
            instance: trials
            for instance, trials in self.by_instance.items()
            if len(trials) == planned[instance]
        }

    def csv(self) -> str:
        proofs = Proofs.pooled(self.by_instance)
        return csv_text(_row(*each, proofs[each.trial.instance.key]) for each in self.finished)


def load(store: Store) -> Results:
    manifest = store.manifest()
    planned = [(trial.key, trial) for trial in manifest.plan.trials()]  # Sweeps may share one.
    keys = {key for key, _ in planned}
    records = {key: record for key, record in store.records() if key in keys}
    by_problem: dict[str, list[tuple[str, Trial]]] = defaultdict(list)
    for key, trial in planned:
        if key in records:
            by_problem[trial.instance.key].append((key, trial))
    for own in by_problem.values():
        own_keys, instance = dict(own), own[0][1].instance
        stored = [records[key] for key in own_keys]
        checked = refute_false_proofs(stored, instance.sense, instance.optimum)
        records.update(zip(own_keys, checked, strict=True))
    by_instance = defaultdict(list)
    for key, trial in planned:
        if key in records:
            by_instance[trial.instance].append(Finished(trial, records[key]))
    return Results(manifest, dict(by_instance))


def csv_text(rows: Iterable[dict[str, Any]]) -> str:
    """A column for every key in any row. What a row lacks is an empty cell."""
    columns: dict[str, None] = {}
    cells = []
    for row in rows:
        columns |= dict.fromkeys(row)
        cells.append([_cell(row.get(column)) for column in columns])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(each + [None] * (len(columns) - len(each)) for each in cells)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_STARTS_OF_FORMULAS):
        return f"'{value}"  # Or a spreadsheet would run it.
    return None if value != value else value


def _row(trial: Trial, record: Record, proofs: Proofs) -> dict[str, Any]:
    verdict = record.verdict
    row = {
        "suite": trial.instance.suite,
        "instance": trial.instance.name,
        "solver": trial.entrant.label,
        "seed": trial.seed,
        "status": record.status,
        "value": verdict.value,
        "claimed_value": verdict.claimed_value,
        "bound": record.bound,
        "certified": verdict.certified,
        "seconds": record.seconds,
        "cpu_seconds": record.cpu_seconds,
        "group": trial.instance.group,
        "gap": proofs.gap(record),
        "optimal": proofs.is_optimal(record),
        "budget_seconds": trial.budget_s if record.budgeted else None,
        "setup_seconds": record.setup_seconds,
        "allocation_seconds": record.allocation_seconds,
        "follower_use": record.follower_use,
        "follower_gap": verdict.follower_gap,
        **record.counts._asdict(),
        "training_seed": training.seed if (training := trial.entrant.training) else None,
        "training_seconds": record.stated.training_seconds,
        "trained_on_this_instance": record.stated.trained_on_this_instance,
        "model_differences": "; ".join(record.stated.model_differences),
        "message": record.cause,
        "host": record.host,
        "key": trial.key,
        "format": FORMAT,
    }
    scalars = {name: m for name, m in record.metrics.items() if not isinstance(m, list | dict)}
    return row | {name: metric for name, metric in scalars.items() if name not in row}
