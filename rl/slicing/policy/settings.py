"""The options of `policy`."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from rl.models import ModelOptions


class SolvingOptions(ModelOptions):
    samples: NonNegativeInt | None = None
    """The most sampled decisions to check. By default, as many as the budget allows."""


class Settings(SolvingOptions):
    """The fields added here are for training."""

    iterations: PositiveInt = 600
    cells: PositiveInt = 256
    """New cells an iteration. Each gives about 11 lessons."""
    epochs: PositiveInt = 4
    minibatch: PositiveInt = 128
    """In lessons."""
    learning_rate: PositiveFloat = 2e-3
    width: PositiveInt = 64
    validation_instances: PositiveInt = 200
    device: str = "cpu"
