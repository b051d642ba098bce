"""The instances that a model trains and is validated on, for the problem given to `train`.

A preset's instance stands for its preset, which draws new ones apart from those of any comparison.
A file stands for itself, and results on it are labelled.
"""

import shlex
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np

import bilevel
from bilevel.catalog import PRESETS
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl.models import Model, Record

_VALIDATION_SEED = 0
"""One for all trainings, so that their validation values compare."""


def training_instance(problem: SlicingProblem, seed: int, index: int) -> SlicingProblem:
    return _draw(problem, seed, index, "train")


def validation_instances(problem: SlicingProblem, count: int) -> list[SlicingProblem]:
    """`count` instances of the preset, or the file once."""
    indices = range(count if problem.group in PRESETS else 1)
    return [_draw(problem, _VALIDATION_SEED, index, "validation") for index in indices]


def _draw(problem: SlicingProblem, seed: int, index: int, purpose: Purpose) -> SlicingProblem:
    if problem.group in PRESETS:
        return resolve_name(PRESETS[problem.group])(seed, index, purpose)
    return problem


def mean_refereed_value(
    problems: Sequence[SlicingProblem], decide: Callable[[SlicingProblem], Floats]
) -> float:
    """`decide` gives one leader row. An infeasible one earns nothing."""
    verdicts = [bilevel.referee(each, each.solution(decide(each))) for each in problems]
    return float(np.mean([verdict.value or 0.0 for verdict in verdicts]))


def trained_on(record: Record, problem: SlicingProblem) -> bool:
    """Whether this is one of the model's training instances, or has the gains of its file."""
    arguments = shlex.split(record.command)
    source = arguments[arguments.index("--problem") + 1]
    if source in PRESETS:
        return problem.name.startswith(f"{source}-train-s{record.job.seed}-")
    seen = [user["gain_db"] for each in record.job.problem["slices"] for user in each["users"]]
    return seen == [user.gain_db for each in problem.file.slices for user in each.users]


def describe(model: Model, problem: SlicingProblem, differences: list[str]) -> dict[str, Any]:
    """What a learned solver puts in `run.details`."""
    record = model.record
    return {
        "training_seconds": record.training_seconds,
        "model": {
            "folder": str(model.folder),
            "command": record.command,
            "seed": record.job.seed,
            "weights_sha256": record.weights_sha256,
        },
        "model_differences": differences,
        "trained_on_this_instance": trained_on(record, problem),
    }
