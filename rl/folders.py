"""The folder of one training, which no other training may write to."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bilevel.errors import InputError, blaming
from bilevel.files import read_json, validate
from rl import models
from rl.models import Job, Record
from rl.training import CHECKPOINT_FILE, FolderError

_CURVES_FILE = "curves.png"
_JOB_FILE = "job.json"
"""Marks a folder as taken by a training that has not finished."""


def is_finished(folder: Path) -> bool:
    return (folder / models.RECORD_FILE).exists() and not (folder / _JOB_FILE).exists()


def finish(folder: Path) -> Record:
    record = models.load(folder).record
    if record.curves and (folder / _JOB_FILE).exists():
        from rl import curves

        curves.draw(record).savefig(folder / _CURVES_FILE)
    for path in (*folder.glob(f"*{CHECKPOINT_FILE}"), folder / _JOB_FILE):
        path.unlink(missing_ok=True)
    return record


def plain(name: str) -> str:
    """A user's text as one harmless folder name."""
    return re.sub(r"[^\w-]+", "_", name[-60:]).lstrip("-")


@contextmanager
def claimed(folder: Path, job: Job) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise FolderError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _claim(folder, job)
        except BlockingIOError:
            raise FolderError(f"{folder}: another training is writing to it") from None
        except OSError as error:
            raise FolderError(f"{folder}: cannot be written: {error.strerror}") from None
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
        raise FolderError(f"{folder}: expected a new or empty folder; give another --out")
    else:
        owner = job
        models.write_whole(marker, job.model_dump_json().encode())
    if differing := [field for field, value in job if getattr(owner, field) != value]:
        raise FolderError(
            f"{folder}: it holds a training that differs in {' and '.join(differing)}; "
            "give another --out"
        )
