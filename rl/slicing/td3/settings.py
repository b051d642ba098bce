"""The settings of the TD3 family, and its two named configurations. docs/td3.md explains them."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rl.models import ModelOptions

Config = Literal["paper", "tuned"]
_Share = Annotated[float, Field(ge=0, le=1)]

PAPER_NOISE_DECAY = 0.9999
"""What a step leaves of the exploration's variance."""
PAPER_EPISODE_SHARES = (0.2, 0.5)
"""The first two slices train for these shares of the episodes, and any others for all."""


class Settings(ModelOptions):
    """The defaults are the paper's. `config` names the changes to them; other options come last."""

    changes: ClassVar[dict[Config, dict[str, Any]]] = {}

    config: Config = "tuned"
    device: str = "cpu"
    episodes: PositiveInt = 2500
    warm_up_episodes: PositiveInt = 20
    """Played first, with no updates."""
    rows: PositiveInt = 1
    """Episodes played at once on each cell. They count as one."""
    updates: PositiveInt = 1
    """After each step."""
    width: PositiveInt = 128
    depth: PositiveInt = 1
    replay: PositiveInt = 10_000
    batch: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-4
    anneal: bool = False
    """Whether the learning rate falls to zero, linearly."""
    actor_pace: PositiveFloat = 1.0
    """The actors' learning rate over the critics'."""
    gamma: Annotated[float, Field(ge=0, lt=1)] = 0.99
    tau: _Share = 0.002
    critics: PositiveInt = 2
    delay: PositiveInt = 2
    smoothing: NonNegativeFloat = 0.2
    noise: PositiveFloat = 0.5
    """The exploration's first standard deviation."""
    last_noise: PositiveFloat | None = None
    """It falls to this geometrically, or without one by PAPER_NOISE_DECAY."""
    joint_climb: bool = False
    """Whether actors read all their critics' slope at the team's own action, with exploration."""
    logit_penalty: NonNegativeFloat = 0.0
    """The weight, in an actor's loss, of its squared outputs before tanh."""
    standardise: bool = False
    """Whether rewards are learned relative to the warm-up's mean and spread."""

    @model_validator(mode="before")
    @classmethod
    def _apply_config(cls, given: dict[str, Any]) -> dict[str, Any]:
        return cls.changes.get(given.get("config", "tuned"), {}) | given

    @model_validator(mode="after")
    def _check_replay(self) -> Self:
        if self.replay < self.rows:
            raise ValueError(f"replay: expected at least rows ({self.rows}), got {self.replay}")
        return self


_TUNED = {
    "warm_up_episodes": 300,
    "updates": 2,
    "width": 64,
    "depth": 2,
    "replay": 60_000,
    "batch": 128,
    "learning_rate": 2e-3,
    "anneal": True,
    "actor_pace": 0.3,
    "gamma": 0.0,
    "joint_climb": True,
    "logit_penalty": 1e-3,
    "standardise": True,
}


class Dctd3Settings(Settings):
    changes: ClassVar = {
        "paper": {"episodes": 10_000, "warm_up_episodes": 300},
        "tuned": _TUNED | {"episodes": 3000, "rows": 32, "noise": 0.8, "last_noise": 0.1},
    }


class Matd3Settings(Settings):
    changes: ClassVar = {
        "paper": {},
        "tuned": _TUNED
        | {
            "episodes": 4000,
            "rows": 12,
            "replay": 30_000,
            "learning_rate": 4e-3,
            "actor_pace": 0.1,
            "noise": 0.25,
            "last_noise": 0.04,
            "logit_penalty": 5e-3,
            "search_start": True,
            "follower": "exact",
        },
    }

    follower: Literal["dctd3", "exact"] = "dctd3"
    """Whose response the rewards come from. The response that is reported is always DCTD3's."""
    search_start: bool = False
    """Whether the actors start at the best constant action that a short search finds."""
    followers: str | None = None
    """The folder of a `dctd3` model to use. Without one, DCTD3 is trained first."""
    follower_episodes: PositiveInt | None = None
    """`episodes` for that training."""

    def for_followers(self) -> Dctd3Settings:
        episodes = {"episodes": self.follower_episodes} if self.follower_episodes else {}
        given = {"config": self.config, "device": self.device, **episodes}
        return Dctd3Settings.model_validate(given)


class MaddpgSettings(Matd3Settings):
    critics: PositiveInt = 1
    delay: PositiveInt = 1
    smoothing: NonNegativeFloat = 0.0
