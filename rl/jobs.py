"""Training one solver into one folder, which no other training may then write to."""

import fcntl
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bilevel
from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.files import read_json, validate
from rl import models
from rl.models import Job, Record
from rl.training import CHECKPOINT_FILE, Training
from solvers import Solver, registry

CURVES_FILE = "curves.png"

_JOB_FILE = "job.json"
"""Marks a folder as taken by a training that has not finished."""
_DEFAULT_PROBLEMS = ("paper", "scenario-1")
"""The first that a solver takes is its default."""


def train(
    solver: str, problem: str | None = None, seed: int = 0, out: Path | None = None
) -> tuple[Path, Record]:
    """Do what `python -m rl.train` does with these arguments. Gives the model's folder and record.

    An unfinished training in that folder is resumed, and a finished one is left as it is.
    """
    candidates = [found for found in registry.create(solver) if hasattr(found, "train")]
    if not candidates:
        raise InputError(f"solver {solver}: expected a learned solver, one with a train method")
    problem = problem or _default_problem(candidates)
    posed = registry.posed(candidates, bilevel.load(problem))
    learned: Any = next((found for found in candidates if isinstance(posed, found.accepts)), None)
    if learned is None:
        raise InputError(f"{candidates[0].name} does not learn {posed.kind} problems")
    options = learned.options.model_dump(mode="json")
    if options.pop("model", None) is not None:
        raise InputError("model: this option is for solving; give a new model's folder as --out")
    job = Job(solver=learned.name, options=options, seed=seed, problem=posed.document())
    folder = out or Path("models", _plain(f"{learned.name}-{posed.name}-s{seed}"))
    with _claimed(folder, job):
        if not (folder / models.RECORD_FILE).exists():
            command = [
                "python",
                "-m",
                "rl.train",
                solver,
                "--problem",
                problem,
                "--seed",
                str(seed),
            ]
            _run(learned, posed, job, folder, shlex.join(command))
        record = models.load(folder).record
        _finish(folder, record)
    return folder, record


def _run(learned: Any, problem: Problem, job: Job, folder: Path, command: str) -> None:
    training = Training(folder, job.seed)
    weights = learned.train(problem, training)
    models.save(
        folder,
        weights or {},
        job=job,
        command=command,
        training_seconds=round(training.seconds, 2),
        chosen_iteration=training.history.chosen_iteration,
        curves=training.history.curves,
    )


def _finish(folder: Path, record: Record) -> None:
    if record.curves and (folder / _JOB_FILE).exists():
        from rl import curves

        curves.draw(record).savefig(folder / CURVES_FILE)
    for name in (CHECKPOINT_FILE, _JOB_FILE):
        (folder / name).unlink(missing_ok=True)


def _default_problem(candidates: list[Solver]) -> str:
    for name in _DEFAULT_PROBLEMS:
        if any(isinstance(bilevel.load(name), found.accepts) for found in candidates):
            return name
    raise InputError(f"--problem: {candidates[0].name} needs one")


def _plain(name: str) -> str:
    """A user's text as one harmless folder name."""
    return re.sub(r"[^\w-]+", "_", name[-60:]).lstrip("-")


@contextmanager
def _claimed(folder: Path, job: Job) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _claim(folder, job)
        except BlockingIOError:
            raise InputError(f"{folder}: another training is writing to it") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
        try:
            yield
        except InputError:
            if [path.name for path in folder.iterdir()] == [_JOB_FILE]:
                (folder / _JOB_FILE).unlink()  # Nothing was learned: let the mended command in.
            raise
    finally:
        os.close(handle)


def _claim(folder: Path, job: Job) -> None:
    marker = folder / _JOB_FILE
    if (folder / models.RECORD_FILE).exists():
        owner = models.read_record(folder).job
    elif marker.exists():
        with blaming(marker):
            owner = validate(Job, read_json(marker))
    elif any(path.suffix != ".partial" for path in folder.iterdir()):
        raise InputError(f"{folder}: expected a new or empty folder; give another --out")
    else:
        owner = job
        models.write_whole(marker, job.model_dump_json().encode())
    if differing := [field for field, value in job if getattr(owner, field) != value]:
        raise InputError(
            f"{folder}: it holds a training that differs in {' and '.join(differing)}; "
            "give another --out"
        )
