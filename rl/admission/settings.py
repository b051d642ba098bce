"""The settings of both learners. `rl.train NAME:setting=value` changes one."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rl.models import ModelOptions

_Width = Annotated[int, Field(ge=1, le=1024)]
_LearningRate = Annotated[float, Field(gt=0, le=1)]


class PpoSettings(ModelOptions):
    iterations: PositiveInt = 200
    steps: int = Field(default=8192, ge=2, le=1_000_000)
    """An iteration plays until it has kept this many decisions to learn from,"""
    rows: PositiveInt = 400_000
    """or has gone through about this many requests, which bounds its time on any scenario."""
    scales_per_deployment: PositiveFloat = 0.5
    """Scale requests are kept at random, about this many for each deployment."""
    epochs: PositiveInt = 2
    minibatch: PositiveInt = 512
    learning_rate: _LearningRate = 3e-3
    """It falls to 0 in a straight line."""
    clip: PositiveFloat = 0.2
    first_temperature: PositiveFloat = 0.3
    last_temperature: PositiveFloat = 0.02
    """The weight of the entropy bonus falls geometrically between these two."""
    horizon: PositiveFloat = 4.0
    """The time over which rewards are discounted by e, in longest holding times."""
    trace_time: PositiveFloat = 0.25
    """The same for λ in the critic's targets, in the link's turnover times."""
    actor_width: _Width = 32
    critic_width: _Width = 64


class PaperSettings(ModelOptions):
    iterations: PositiveInt = 200
    gamma: float | None = Field(default=None, ge=0, le=1)
    """The discount for each decision. By default, it looks as far as 0.9 does in scenario 1."""
    punishment: NonNegativeFloat = 0.5
    """For accepting what does not fit, as a multiple of the request's worth."""
    kl_target: PositiveFloat = 0.01
    learning_rate: _LearningRate = 3e-4
    minibatches: PositiveInt = 8
    """The Adam steps in an iteration, which together see each decision once."""
    validation_interval: PositiveInt = 2
    gru_width: _Width = 16
    head_width: _Width = 32
