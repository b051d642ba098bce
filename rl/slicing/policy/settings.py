"""The options of `policy`."""

from pydantic import Field, NonNegativeInt, PositiveInt

from rl.models import ModelOptions


class SolvingOptions(ModelOptions):
    samples: NonNegativeInt | None = None
    """The most sampled decisions to check. By default, as many as the budget allows."""


class Settings(SolvingOptions):
    """The fields added here are for training."""

    iterations: PositiveInt = 300
    """Each draws new cells, asks the follower about them, and fits the network to its answers."""
    cells: PositiveInt = 128
    """New cells an iteration. Each gives about 20 lessons: one slice at one count."""
    epochs: PositiveInt = 3
    """Passes over an iteration's lessons."""
    minibatch: PositiveInt = 256
    """In lessons."""
    learning_rate: float = Field(default=0.012, gt=0, le=0.1)
    """Muon's highest. It falls to 0 over the last two thirds of the iterations."""
    width: int = Field(default=80, ge=1, le=1024)
    """Of the network's layers."""
    validation_instances: PositiveInt = 300
    """The weights that earn most on these, in a single pass, are kept."""
    device: str = "cpu"
    """Where torch trains. Solving uses NumPy."""
