"""Snapshots of a channel recording, which lie in one folder and are split in blocks of time."""

import functools
from pathlib import Path
from typing import cast

from bilevel import catalog
from bilevel.errors import InputError
from bilevel.seeds import Purpose, instance_rng
from bilevel.slicing.problem import SlicingProblem


def file_name(purpose: Purpose | None, label: str) -> str:
    """The purpose comes first, so that a stretch is found without opening every file."""
    return f"{purpose or 'test'}-{label}.json"


def first_test_snapshot(folder: Path) -> Path:
    """What stands for the whole recording where one problem is asked for."""
    return _snapshots(folder, "test")[0]


def adopt(problem: SlicingProblem, folder: Path) -> None:
    """Group a snapshot with those beside it, and let solvers draw them to learn from."""
    if mark := problem.file.recording:
        problem.group = problem.group.replace("files", f"recording {mark.name}", 1)
        if mark.purpose:
            problem.drawn_by = functools.partial(_draw, folder.absolute(), mark.name)


def _draw(folder: Path, name: str, seed: int, index: int, purpose: Purpose) -> SlicingProblem:
    """The snapshots of this purpose in a shuffled order, each once before any comes again."""
    paths = _snapshots(folder, purpose)
    lap, place = divmod(index, len(paths))
    path = paths[instance_rng(seed, lap, purpose).permutation(len(paths))[place]]
    problem = catalog.load(path)
    mark = problem.file.recording if isinstance(problem, SlicingProblem) else None
    if not mark or (mark.name, mark.purpose) != (name, purpose):
        raise InputError(
            f"{path}: recording: expected a {purpose} snapshot of {name!r}; "
            "keep each recording in a folder of its own"
        )
    return cast(SlicingProblem, problem)


def _snapshots(folder: Path, purpose: Purpose) -> list[Path]:
    paths = _listed(folder, purpose, folder.stat().st_mtime_ns)
    if not paths:
        raise InputError(
            f"{folder}: expected a problem file, or a folder from `ingest gains` with "
            f"{file_name(purpose, '*')} in it"
        )
    return paths


@functools.lru_cache(maxsize=8)
def _listed(folder: Path, purpose: Purpose, changed_ns: int) -> list[Path]:
    """Kept until the folder changes, since a training draws from it thousands of times."""
    return sorted(folder.glob(file_name(purpose, "block*")))
