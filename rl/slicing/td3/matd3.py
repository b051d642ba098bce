"""MATD3 and MADDPG: the leader's two agents, rewarded under the followers' response."""

from collections.abc import Sequence

import numpy as np

from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from rl.models import Arrays, prefixed
from rl.slicing.episodes.base import Episodes
from rl.slicing.episodes.leader import LEADERS, exact_response
from rl.slicing.instances import mean_refereed_value, training_instance, validation_instances
from rl.slicing.td3.actors import Followers, Leader
from rl.slicing.td3.loop import Td3Stack
from rl.slicing.td3.settings import Matd3Settings
from rl.slicing.td3.start import best_constant_action
from rl.training import VALIDATION, Training

_VALIDATION_INSTANCES = 128


class Matd3Stack(Td3Stack):
    """`followers` has the trained DCTD3 actors of each seed."""

    def __init__(
        self,
        problem: SlicingProblem,
        settings: Matd3Settings,
        training: Training,
        followers: Sequence[Followers],
    ) -> None:
        self._followers, self._exact = followers, settings.follower == "exact"
        self.starts_well = settings.search_start
        super().__init__(problem, settings, training, [settings.episodes])
        self._validation = validation_instances(problem, _VALIDATION_INSTANCES)

    def start(self, problem: SlicingProblem, member: int, rng: np.random.Generator) -> Episodes:
        return self._episodes(problem, member, self.settings.rows)

    def _episodes(self, problem: SlicingProblem, member: int, rows: int) -> Episodes:
        respond = exact_response if self._exact else self._followers[member]
        return LEADERS[self.settings.config](problem, rows, respond)

    def warm_up(self, rngs: Sequence[np.random.Generator]) -> None:
        if self.starts_well:
            actions = [self._starting_action(member, rng) for member, rng in enumerate(rngs)]
            self.teams[0].start_at(np.array(actions, np.float32)[:, None])
        super().warm_up(rngs)

    def _starting_action(self, member: int, rng: np.random.Generator) -> Floats:
        def begin(index: int, rows: int) -> Episodes:
            cell = training_instance(self.problem, self.seeds[member], index)
            return self._episodes(cell, member, rows)

        return best_constant_action(begin, rng)

    def figures(self, team: int, reward: float, losses: Sequence[float]) -> dict[str, float]:
        return {
            "reward": reward,
            "critic loss, sub-channels": losses[0],
            "critic loss, power": losses[1],
        }

    def validate(self, member: int) -> dict[str, float]:
        leader = Leader(self.teams[0].trained_actors(member), self.settings.config)
        return {VALIDATION: mean_refereed_value(self._validation, leader)}

    def weights(self, member: int) -> Arrays:
        leader = prefixed("leader", self.teams[0].trained_actors(member).arrays())
        return leader | prefixed("followers", self._followers[member].actors.arrays())
