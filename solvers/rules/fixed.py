"""The rule that uses one split of sub-channels and watts, tuned for a preset."""

import functools
import math
from pathlib import Path
from typing import Final, Literal

import numpy as np

from bilevel import Problem
from bilevel.errors import blaming
from bilevel.files import Schema, check_format, read_json, validate
from bilevel.slicing import SlicingProblem
from bilevel.variables import UNASSIGNED, Floats
from solvers.rules.rule import Rule
from solvers.rules.slicing import leader_row, subchannel_counts

FORMAT: Final = 1
SPLITS_FOLDER = Path(__file__).parent / "splits"


class Split(Schema):
    """What `tune_fixed` found for one preset, and how to find it again."""

    format: Literal[1]
    preset: str
    command: str
    seed: int
    subchannels: list[int]
    power_w: list[float]
    mean_training_value: float


@functools.cache
def shipped_splits() -> list[Split]:
    splits = []
    for path in sorted(SPLITS_FOLDER.glob("*.json")):
        with blaming(path):
            document = read_json(path)
            check_format(document, FORMAT)
            splits.append(validate(Split, document))
    return splits


def apply_split(problem: SlicingProblem, subchannels: Floats, power_w: Floats) -> Floats:
    """A leader row with these shares, where slices get the sub-channels that suit them best."""
    cell = problem.cell
    # Against a slice's own average, or the slice nearest the station would always choose first.
    strength = np.add.reduceat(np.log(cell.snr_per_w), cell.first_user[:-1])
    strength -= strength.mean(axis=1, keepdims=True)
    wanted = subchannel_counts(cell, subchannels).tolist()
    owners = [UNASSIGNED] * problem.subchannel_count
    for pair in np.argsort(-strength, axis=None, kind="stable").tolist():
        owner, subchannel = divmod(pair, problem.subchannel_count)
        if wanted[owner] and owners[subchannel] == UNASSIGNED:
            owners[subchannel] = owner
            wanted[owner] -= 1
    return leader_row(cell, np.array(owners), power_w)


def _splits_for(problem: SlicingProblem) -> list[Split]:
    """Those with the problem's number of slices, its own preset's first, then nearest in size."""
    fitting = [split for split in shipped_splits() if len(split.subchannels) == problem.slice_count]
    return sorted(
        fitting,
        key=lambda split: (
            split.preset != problem.group,
            abs(math.log(sum(split.subchannels) / problem.subchannel_count)),
        ),
    )


class Fixed(Rule):
    """The tuned split, read as shares of the sub-channels and of the power."""

    name = "fixed"
    accepts = (SlicingProblem,)

    def declines(self, problem: Problem) -> str | None:
        if isinstance(problem, SlicingProblem) and not _splits_for(problem):
            tuned = ", ".join(f"{len(s.subchannels)} ({s.preset})" for s in shipped_splits())
            return (
                f"fixed has no split for this number of slices, {problem.slice_count}; "
                f"it is tuned for {tuned}"
            )
        return super().declines(problem)

    def decide(self, problem: SlicingProblem, rng: np.random.Generator) -> Floats:
        split = _splits_for(problem)[0]
        return apply_split(problem, np.array(split.subchannels, float), np.array(split.power_w))
