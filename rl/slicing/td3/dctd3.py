"""DCTD3: a TD3 agent for each slice, which assigns its sub-channels and sets their powers.

An agent must answer whatever the leader decides, so each episode has a random leader decision.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from bilevel.problem import sign
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl.models import Arrays
from rl.slicing.episodes.base import Episodes
from rl.slicing.episodes.followers import FOLLOWERS, random_decisions
from rl.slicing.episodes.leader import Responder, exact_response
from rl.slicing.instances import validation_instances
from rl.slicing.td3.actors import Actors, Followers
from rl.slicing.td3.loop import Td3Stack
from rl.slicing.td3.settings import PAPER_EPISODE_SHARES, Settings
from rl.training import VALIDATION, Training

_VALIDATION_INSTANCES, _DECISIONS_EACH = 48, 24


class Dctd3Stack(Td3Stack):
    def __init__(self, problem: SlicingProblem, settings: Settings, training: Training) -> None:
        schedule = [settings.episodes] * problem.slice_count
        if settings.config == "paper":
            for index, share in enumerate(PAPER_EPISODE_SHARES[: problem.slice_count - 1]):
                schedule[index] = math.ceil(share * settings.episodes)
        super().__init__(problem, settings, training, schedule)
        self._yardstick = Yardstick(validation_instances(problem, _VALIDATION_INSTANCES))

    def start(self, problem: SlicingProblem, member: int, rng: np.random.Generator) -> Episodes:
        leader = random_decisions(problem, rng, self.settings.rows)
        return FOLLOWERS[self.settings.config](problem, leader)

    def figures(self, team: int, reward: float, losses: Sequence[float]) -> dict[str, float]:
        return {f"reward, slice {team}": reward, f"critic loss, slice {team}": losses[0]}

    def validate(self, member: int) -> dict[str, float]:
        followers = Followers(self._actors(member), self.settings.config)
        if not self.problem.has_standard_follower:
            # Nothing gives its optima exactly, and they need not be positive.
            values = self._yardstick.values(followers)
            return {VALIDATION: sign(self.problem.follower.sense) * float(values.mean())}
        shares = self._yardstick.shares(followers)
        named = {f"share of exact, slice {index}": share for index, share in enumerate(shares)}
        return named | {VALIDATION: float(np.mean(shares))}

    def weights(self, member: int) -> Arrays:
        return self._actors(member).arrays()

    def _actors(self, member: int) -> Actors:
        return Actors.joined([team.trained_actors(member) for team in self.teams])


class Yardstick:
    """Random leader decisions on some instances, and what the exact follower makes of them."""

    def __init__(self, problems: Sequence[SlicingProblem], seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._cases = [(each, random_decisions(each, rng, _DECISIONS_EACH)) for each in problems]

    @functools.cached_property
    def _optima(self) -> Floats:
        return self.values(exact_response)

    def shares(self, respond: Responder) -> list[float]:
        """For each slice, its mean objective over the exact follower's, where that is above 0."""
        pairs = zip(self.values(respond).T, self._optima.T, strict=True)
        ratios = [values[optima > 0] / optima[optima > 0] for values, optima in pairs]
        return [float(each.mean()) if len(each) else 1.0 for each in ratios]

    def values(self, respond: Responder) -> Floats:
        """The followers' objectives, shape (decisions, slices)."""
        return np.vstack(
            [
                problem.evaluate_followers(leader, respond(problem, leader))[0]
                for problem, leader in self._cases
            ]
        )
