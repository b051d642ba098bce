"""The rule that uses one split of sub-channels and watts, tuned for a preset or given."""

import functools
import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Final, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from bilevel import Problem
from bilevel.errors import blaming
from bilevel.files import Schema, check_format, read_json, validate
from bilevel.slicing import SlicingProblem
from bilevel.variables import UNASSIGNED, Floats
from solvers.base import Options
from solvers.rehearsal import rehearse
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
    is_capped: bool
    """Whether the cells have a cap on spectral efficiency, which favours other splits."""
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
    """Those with the problem's number of slices: its own preset's first, then the most alike."""
    fitting = [split for split in shipped_splits() if len(split.subchannels) == problem.slice_count]
    return sorted(
        fitting,
        key=lambda split: (
            split.preset != problem.group,
            split.is_capped != (problem.file.max_spectral_efficiency is not None),
            abs(math.log(sum(split.subchannels) / problem.subchannel_count)),
            not problem.group.startswith(split.preset),
        ),
    )


def _shares(text: str) -> Floats:
    return np.array(text.split("/"), float)


def _valid_shares(given: object) -> str:
    with suppress(ValueError):
        shares = _shares(str(given))
        if (shares >= 0).all() and 0 < shares.sum() < np.inf:
            return str(given)
    raise ValueError(f"expected a share for each slice, such as 11/6/3, got {given!r}")


_Shares = Annotated[str, BeforeValidator(_valid_shares)]


class FixedOptions(Options):
    subchannels: _Shares | None = None
    """Each slice's share, such as 11/6/3, in place of the tuned split."""
    power: _Shares | None = None
    """The same for the power. By default it follows the sub-channels."""

    @model_validator(mode="after")
    def _check_across_fields(self) -> Self:
        if self.power and not (
            self.subchannels and len(_shares(self.power)) == len(_shares(self.subchannels))
        ):
            raise ValueError("power: expected subchannels too, with as many shares")
        return self


class Fixed(Rule):
    """One split, read as shares of the sub-channels and of the power."""

    name = "fixed"
    accepts = (SlicingProblem,)
    options: FixedOptions = FixedOptions()

    def declines(self, problem: Problem) -> str | None:
        if not isinstance(problem, SlicingProblem):
            return super().declines(problem)
        if given := self.options.subchannels:
            if len(_shares(given)) != problem.slice_count:
                return f"fixed was given {given}, and the cell has {problem.slice_count} slices"
        elif not _splits_for(problem):
            tuned = sorted({len(split.subchannels) for split in shipped_splits()})
            return (
                f"fixed has no split for this number of slices, {problem.slice_count}; it is tuned "
                f"for {' and '.join(map(str, tuned))}, and solvers.rules.tune_fixed finds others"
            )
        return super().declines(problem)

    def prepare(self) -> None:
        rehearse(Fixed())  # A given split may not suit the cell of the rehearsal.

    def decide(self, problem: SlicingProblem, rng: np.random.Generator) -> Floats:
        if given := self.options.subchannels:
            return apply_split(problem, _shares(given), _shares(self.options.power or given))
        split = _splits_for(problem)[0]
        return apply_split(problem, np.array(split.subchannels, float), np.array(split.power_w))
