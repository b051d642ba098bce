"""The instances that a model trains and is validated on, for the problem given to `train`.

An instance of a preset, or of a generator in a .py file, stands for that source, which draws new
ones apart from those of any comparison. A lone cell stands for itself, and results on it are
labelled.
"""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

import bilevel
from bilevel.catalog import PRESETS, generator
from bilevel.problem import sign
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl.models import Model, Record

_VALIDATION_SEED = 0
"""One for all trainings, so that their validation values compare."""
_DRAWN_NAME = re.compile(r"(?P<source>.+?)(-train)?-s\d+-\d+")
_INFEASIBLE_SCORE = -1e6
"""For a user's objective, under which 0 may be a good value."""


def training_instance(problem: SlicingProblem, seed: int, index: int) -> SlicingProblem:
    return _draw(problem, seed, index, "train")


def validation_instances(problem: SlicingProblem, count: int) -> list[SlicingProblem]:
    """`count` instances of the preset, or the file once."""
    indices = range(count if generator(problem) else 1)
    return [_draw(problem, _VALIDATION_SEED, index, "validation") for index in indices]


def _draw(problem: SlicingProblem, seed: int, index: int, purpose: Purpose) -> SlicingProblem:
    draw = generator(problem)
    return cast(SlicingProblem, draw(seed, index, purpose)) if draw else problem


def mean_refereed_value(
    problems: Sequence[SlicingProblem], decide: Callable[[SlicingProblem], Floats]
) -> float:
    """`decide` gives one leader row. More is better, so a cost to minimise is negated."""
    scores = []
    for each in problems:
        value = _value(each, decide(each))
        if value is None:
            scores.append(0.0 if each.is_standard else _INFEASIBLE_SCORE)
        else:
            scores.append(sign(each.sense) * value)
    return float(np.mean(scores))


def _value(problem: SlicingProblem, leader: Floats) -> float | None:
    if problem.has_standard_follower:
        return bilevel.referee(problem, problem.solution(leader)).value
    # On a user's follower the referee searches 40 times as long as `respond` does.
    rows = leader[np.newaxis]
    result = problem.evaluate(rows, problem.respond(rows).rows)
    return None if result.violation.any() or result.follower_violation.any() else result.value[0]


def trained_on(record: Record, problem: SlicingProblem) -> bool:
    """Whether this is one of the model's training instances, or has the gains of its file."""
    given, mark = record.job.problem, problem.file.recording
    if mark and (recording := given.get("recording", {})).get("name") == mark.name:
        return mark.purpose != "test" or not recording.get("purpose")
    # A source that draws cells is recorded as one of them, which may be a test instance.
    drawn = _DRAWN_NAME.fullmatch(given["name"])
    if drawn and not _names_a_json_file(record.command):
        return problem.name.startswith(f"{drawn['source']}-train-s{record.job.seed}-")
    seen = [user["gain_db"] for each in given["slices"] for user in each["users"]]
    return seen == [user.gain_db for each in problem.file.slices for user in each.users]


def _names_a_json_file(command: str) -> bool:
    arguments = shlex.split(command)
    if "--problem" not in arguments:
        return False
    source = arguments[arguments.index("--problem") + 1]
    return source not in PRESETS and not source.endswith(".py")


def describe(model: Model, problem: SlicingProblem, differences: list[str]) -> dict[str, Any]:
    """What a learned solver puts in `run.details`."""
    record, posed = model.record, problem.file.follower_objective
    if (learned := record.job.problem.get("follower_objective", "paper")) != posed:
        differences = [
            f"follower_objective is {posed}, and was {learned} in training",
            *differences,
        ]
    return {
        "training_seconds": record.training_seconds,
        "model": {
            "folder": str(model.folder),
            "command": record.command,
            "seed": record.job.seed,
            "follower_objective": learned,
            "weights_sha256": record.weights_sha256,
        },
        "model_differences": differences,
        "trained_on_this_instance": trained_on(record, problem),
    }
