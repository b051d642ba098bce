"""Training the models that a study's folder does not hold yet, each in a supervised process."""

import errno
import json
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks import cli
from benchmarks.planning import entrants
from benchmarks.planning.entrants import SETUP_LIMIT_S, Entrant, Failure, Retraining
from benchmarks.planning.plans import Plan
from benchmarks.results.manifest import FORMAT
from benchmarks.results.store import Store
from benchmarks.running import confinement, pool, processes
from benchmarks.studies.retraining import options_of
from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.files import check_format, read_json, validate
from rl import folders, jobs, models
from rl.training import FolderError
from solvers import registry

_FOLDER = "trained"
_PATIENCE = 4
"""A training is stopped after this many times its CPU time on the wall clock, plus set-up."""
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MESSAGE_LENGTH = 4096


def complete(
    plan: Plan, problems: Mapping[str, Problem], store: Store, job_count: int, command: str
) -> Plan:
    """The plan in which each retrained entrant has its model, or why it has none."""
    shelf = _Shelf(store, plan.memory_gb)
    distinct = {_of(each).key: each for each in plan.retrained}
    missing = [each for each in distinct.values() if not shelf.has_outcome(each)]
    cli.say(f"{len(missing)} of {len(distinct)} models to train, into {store.folder / _FOLDER}")
    left = len(missing)

    def work(index: int) -> dict[str, Any]:
        entrant = missing[index]
        problem = problems[_of(entrant).problem_key]
        return _supervise(entrant, problem, shelf.folder(entrant), plan.memory_gb, command)

    def done(index: int, outcome: dict[str, Any]) -> None:
        nonlocal left
        entrant, left = missing[index], left - 1
        if "stop" in outcome:
            raise InputError(outcome["stop"])
        if "status" in outcome:
            shelf.add_failure(entrant, outcome)
        how = outcome.get("status") or f"{outcome['seconds']:g} s"
        group = problems[_of(entrant).problem_key].group
        cli.say(f"{entrant.label} on {group}, seed {_of(entrant).seed}: {how}; {left} to go")

    def lost(index: int, cause: str) -> None:
        done(index, {"status": "crashed", "message": f"its supervisor {cause}"})

    try:
        pool.run_all(len(missing), job_count, work, done, lost)
    except KeyboardInterrupt:
        cli.say(f"The trainings resume if you repeat the command with --out {store.folder}")
        raise
    return plan.model_copy(update={"retrained": list(map(shelf.settled, plan.retrained))})


def _of(entrant: Entrant) -> Retraining:
    assert entrant.training is not None
    return entrant.training


class _Shelf:
    """A folder for each training, and beside that of one that failed a file which says why."""

    def __init__(self, store: Store, memory_gb: float) -> None:
        self._store, self._memory_gb = store, memory_gb

    def folder(self, entrant: Entrant) -> Path:
        solver, training = Path(registry.parse(entrant.spec).source).stem, _of(entrant)
        name = folders.plain(f"{solver}-{training.key[:12]}-s{training.seed}")
        return self._store.folder / _FOLDER / name

    def has_outcome(self, entrant: Entrant) -> bool:
        return folders.is_finished(self.folder(entrant)) or self._failure(entrant) is not None

    def add_failure(self, entrant: Entrant, outcome: dict[str, Any]) -> None:
        content = {"format": FORMAT, "memory_gb": self._memory_gb} | outcome
        name = self._failure_path(entrant).relative_to(self._store.folder)
        self._store.write(str(name), json.dumps(content, indent=1) + "\n")

    def settled(self, entrant: Entrant) -> Entrant:
        entrants.require_unchanged(entrant)
        if not folders.is_finished(folder := self.folder(entrant)):
            training = _of(entrant).model_copy(update={"failure": self._failure(entrant)})
            return entrant.model_copy(update={"training": training})
        models.load(folder)
        return entrants.with_model(entrant, options_of(entrant, solving=True), folder)

    def _failure(self, entrant: Entrant) -> Failure | None:
        """One that had another memory limit does not count."""
        if not (path := self._failure_path(entrant)).exists():
            return None
        with blaming(path):
            check_format(content := read_json(path), FORMAT)
            failure = validate(Failure, content)
        return failure if content.get("memory_gb") == self._memory_gb else None

    def _failure_path(self, entrant: Entrant) -> Path:
        return self.folder(entrant).with_suffix(".failure.json")


def _supervise(
    entrant: Entrant, problem: Problem, folder: Path, memory_gb: float, command: str
) -> dict[str, Any]:
    """Gives the `seconds` used, a failure's `status`, or why the study must `stop`."""
    if entrant.built_in:
        jobs.load_torch()  # Once for all of this worker's trainings.

    def work(_: processes.Tell) -> dict[str, Any]:
        with confinement.memory_limit(memory_gb):
            return _train(entrant, problem, folder, command)

    limit_s = SETUP_LIMIT_S + _PATIENCE * _of(entrant).seconds
    child = processes.isolate(work, lambda child: child.started_at + limit_s)
    outcome = child.result or {
        "status": "timeout" if child.stopped else "crashed",
        "message": f"it was stopped after {limit_s:g} s"
        if child.stopped
        else f"its process {child.cause_of_death}",
    }
    if "status" in outcome:
        where = f" (in training, with seed {_of(entrant).seed})"
        outcome["message"] = outcome["message"][-_MESSAGE_LENGTH:].rstrip() + where
        outcome["log"] = child.log.decode(errors="replace")
    return outcome


def _train(entrant: Entrant, problem: Problem, folder: Path, command: str) -> dict[str, Any]:
    try:
        entrants.require_unchanged(entrant)
    except InputError as error:
        return {"stop": str(error)}
    solver, training = options_of(entrant, solving=False), _of(entrant)
    try:
        record = jobs.train_on(solver, problem, training.seed, training.seconds, folder, command)
    except FolderError as error:
        return {"stop": str(error)}
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            return {"stop": f"{folder}: cannot be written: {error.strerror}"}
        if isinstance(error, InputError) and entrant.built_in:
            return {"status": "unsupported", "message": str(error)}
        status = "crashed" if isinstance(error, MemoryError) else "error"
        return {"status": status, "message": traceback.format_exc()}
    return {"seconds": record.training_seconds}
