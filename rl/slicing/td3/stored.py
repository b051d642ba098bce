"""Reading the TD3 family's models, and saying how a problem differs from their training."""

from pathlib import Path
from typing import Any, NamedTuple

from bilevel import InputError
from bilevel.errors import blaming
from bilevel.files import validate
from bilevel.slicing import SlicingProblem
from bilevel.slicing.file import SlicingFile
from bilevel.slicing.problem import standard_cell
from rl import models
from rl.models import Model, under
from rl.slicing.td3.actors import Followers, Leader
from rl.slicing.td3.settings import Dctd3Settings, Matd3Settings

DCTD3 = "dctd3"

_SLICE_FIELDS = ("price", "min_rate_mbps")
_NOT_COMPARED = {"kind", "format", "name", "slices", "recording", "follower_objective"}
_CELL_FIELDS = sorted(set(SlicingFile.model_fields) - _NOT_COMPARED)


class Trained(NamedTuple):
    """A model of `matd3` or `maddpg`."""

    model: Model
    settings: Matd3Settings
    cell: SlicingProblem
    """The one that its training was given, without a user's changes to the model."""
    leader: Leader
    followers: Followers

    def differences(self, problem: SlicingProblem) -> list[str]:
        trained, given = self.cell.file, problem.file
        pairs: list[tuple[str, Any, Any]] = [
            (field, getattr(trained, field), getattr(given, field)) for field in _CELL_FIELDS
        ]
        pairs += [
            (f"{now.name}: {field}", getattr(then, field), getattr(now, field))
            for then, now in zip(trained.slices, given.slices, strict=True)
            for field in _SLICE_FIELDS
        ]
        learned = ", ".join(self.model.record.job.problem.get("changes", ())) or "none"
        posed = ", ".join(problem.changes.described) or "none"
        pairs.append(("the change to the model", learned, posed))
        return [
            f"{what} is {now}, and was {then} in training"
            for what, then, now in pairs
            if then != now
        ]


def read_trained(folder: Path, solver: str) -> Trained:
    model, cell = _read(folder, solver)
    with blaming(folder):
        settings = validate(Matd3Settings, model.record.job.options)
        leader = Leader.read(under("leader", model.weights), settings.config, cell)
        followers = Followers.read(under("followers", model.weights), settings.config, cell)
    return Trained(model, settings, cell, leader, followers)


def read_followers(folder: Path, problem: SlicingProblem) -> tuple[Model, Followers]:
    """A model of `dctd3`, which must fit `problem`."""
    model, cell = _read(folder, DCTD3)
    with blaming(folder):
        if size(cell) != size(problem):
            raise InputError(f"expected a model for {size(problem)}, got one for {size(cell)}")
        config = validate(Dctd3Settings, model.record.job.options).config
        return model, Followers.read(model.weights, config, cell)


def size(problem: SlicingProblem) -> str:
    """A model fits the problems of its own size."""
    users = ", ".join(map(str, problem.users_per_slice))
    return f"{problem.subchannel_count} sub-channels and slices of {users} users"


def _read(folder: Path, solver: str) -> tuple[Model, SlicingProblem]:
    model = models.load(folder, solver)
    with blaming(folder):
        return model, standard_cell(model.record.job.problem)
