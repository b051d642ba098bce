"""`ppo`: clipped PPO with a critic on the link as a decision leaves it.

Such a critic values both answers to a request, so the advantage of accepting is the immediate gain
plus the change in the link's value, free of the noise of the requests that happen to follow.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from bilevel.admission import AdmissionProblem, simulator
from bilevel.admission.trace import Records
from bilevel.variables import Floats
from rl import torch_state
from rl.admission import actor, features, gradients, rollouts
from rl.admission.actor import Actor
from rl.admission.layers import Singles
from rl.admission.returns import discounted_sums
from rl.admission.rollouts import Experience
from rl.admission.settings import PpoSettings
from rl.admission.traffic import Traffic
from rl.models import Arrays
from rl.training import Learner

_EPISODES_AN_ITERATION = 4
"""At least about so many, so that every batch mixes traces."""
_SERVING_PER_ROW_OF_WORK = 30
"""Observing this many requests in service takes as long as the rest of a row's work."""
_VALIDATION_ROWS = 1_500_000
_MOST_VALIDATION_TRACES = 100


def _perceptron(inputs: int, width: int, activation: type[nn.Module]) -> nn.Sequential:
    last = nn.Linear(width, 1)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(
        nn.Linear(inputs, width), activation(), nn.Linear(width, width), activation(), last
    )


class Networks(nn.Module):
    """Both take inputs less `centre`, the mean of the first observations."""

    centre: Tensor

    def __init__(self, classes: int, settings: PpoSettings) -> None:
        super().__init__()
        self.actor = _perceptron(features.size(classes), settings.actor_width, nn.ReLU)
        self.critic = _perceptron(features.link_size(classes), settings.critic_width, nn.SiLU)
        self.register_buffer("centre", torch.zeros(features.size(classes)))


class Batch(NamedTuple):
    observations: Tensor
    links: Tensor
    """As each decision left the link."""
    value_targets: Tensor
    old_logits: Tensor
    advantages: Tensor
    """Of accepting over refusing. A step that stands for many decisions weighs more."""
    entropy_weights: Tensor


class PpoLearner(Learner):
    def __init__(self, problem: AdmissionProblem, settings: PpoSettings, seed: int) -> None:
        self.settings, self.iterations = settings, settings.iterations
        self.validation_interval = max(settings.iterations // 20, 1)
        self.traffic = traffic = Traffic(problem, seed)
        self.classes = len(traffic.scenario.classes)
        self.constants = features.design(traffic)
        with torch_state.seeded(seed):
            self.networks = Networks(self.classes, settings)
        self.optimiser = torch.optim.Adam([gradients.flatten(self.networks)], fused=True)

        habits = traffic.habits
        bandwidth_unit = float(self.constants["bandwidth_unit"])
        self.value_unit = habits.price * bandwidth_unit * habits.turnover_time
        self.scale_share = min(
            settings.scales_per_deployment / (habits.scales_per_deployment or 1), 1.0
        )
        longest = (
            settings.steps // self.classes if traffic.is_recorded else traffic.test_deployments
        )
        # Longer traces would be drawn only to be dropped once the batch is full.
        rows = min(settings.rows, int(2 * settings.steps / self.scale_share))
        self.deployments = traffic.affordable(rows // _EPISODES_AN_ITERATION, max(longest, 1))
        self.steady_deployments = traffic.steady_deployments(rows // 2, settings.steps // 2)
        deployments = traffic.affordable(_VALIDATION_ROWS // 4, traffic.test_deployments)
        count = traffic.affordable(_VALIDATION_ROWS, _MOST_VALIDATION_TRACES * deployments)
        self._validator = traffic.validator(max(count // deployments, 1), deployments)
        self.experience = Experience(
            np.zeros(settings.steps, rollouts.STEP),
            np.zeros((settings.steps, features.size(self.classes)), np.float32),
            np.zeros((settings.steps, 3, features.link_size(self.classes)), np.float32),
        )

    def iterate(self, iteration: int, rng: np.random.Generator) -> dict[str, float]:
        experience, decisions = self.collect(iteration, rng)
        kept = len(experience.steps)
        figures: dict[str, float] = {"decisions played": decisions, "decisions learned from": kept}
        if experience.steps["ends_episode"].all():
            return figures
        if iteration == 1:
            self.networks.centre[:] = torch.from_numpy(experience.observations.mean(axis=0))
        share_left = 1 - (iteration - 1) / self.iterations
        self.optimiser.param_groups[0]["lr"] = self.settings.learning_rate * share_left
        first, last = self.settings.first_temperature, self.settings.last_temperature
        batch = self._batch(experience, last * (first / last) ** share_left)
        return figures | self._update(batch, rng)

    def collect(self, iteration: int, rng: np.random.Generator) -> tuple[Experience, int]:
        """Play until enough steps are kept, or the iteration's work is spent."""
        player, settings = self._actor(), self.settings
        count = work_rows = decisions = 0
        for index in itertools.count(iteration * settings.steps):
            steady = (index + iteration) % 2 == 1
            deployments = self.steady_deployments if steady else self.deployments
            episode = self.traffic.episode(index, deployments, steady=steady)
            state, rows = episode.start(), min(len(episode.rows), settings.rows)
            uniforms = rng.random((rows, 2), np.float32)
            features.forget(player.encoder)
            twins = episode.start(), episode.start()
            room = self.experience.part(slice(count, None))
            kept, serving = rollouts.collect(player, state, twins, uniforms, self.scale_share, room)
            count += kept
            decisions += simulator.decisions(state)
            work_rows += max(rows, 1000) + serving // _SERVING_PER_ROW_OF_WORK
            if count == settings.steps or work_rows >= settings.rows:
                break
        return self.experience.part(slice(count)), decisions

    def _batch(self, experience: Experience, temperature: float) -> Batch:
        steps, networks = experience.steps, self.networks
        observations = torch.from_numpy(experience.observations) - networks.centre
        link_size = features.link_size(self.classes)
        links = torch.from_numpy(experience.links) - networks.centre[:link_size]
        values, if_accepted, if_refused = networks.critic(links)[..., 0].double().numpy().T
        advantages = steps["gain"] / self.value_unit + if_accepted - if_refused
        recent_rates = experience.observations[:, link_size - self.classes : link_size]
        targets = self._value_targets(steps, values, advantages, recent_rates)

        # Standing for all the scale requests left out, the kept ones would drown the deployments.
        weights = np.where(steps["is_scale"], self.scale_share**-0.5, 1.0)
        # With the bonus in proportion to what is at stake, small requests are not left to chance.
        stakes = steps["worth"] / self.value_unit
        weights /= np.mean(weights * stakes) or 1.0
        columns = targets, steps["logit"], weights * advantages, temperature * weights * stakes
        return Batch(
            observations,
            links[:, rollouts.AS_DECIDED],
            *(torch.from_numpy(column.astype(np.float32)) for column in columns),
        )

    def _value_targets(
        self, steps: Records, values: Floats, advantages: Floats, recent_rates: Singles
    ) -> Floats:
        """λ-returns of the reward above what such traffic earns on average, discounted by time."""
        goes_on, habits = ~steps["ends_episode"], self.traffic.habits
        gaps = np.diff(steps["time"], append=0.0) * goes_on / habits.turnover_time
        earned = np.diff(steps["earned"], append=0.0) * goes_on
        earned /= self.value_unit
        horizon = self.settings.horizon * habits.longest_duration / habits.turnover_time
        discounts = np.exp(-gaps / horizon)
        # The luck of the next sampled action is known, so it is taken out.
        chance = 0.5 + 0.5 * np.tanh(steps["logit"] / 2)
        luck = np.roll((steps["accepted"] - chance) * advantages * ~steps["is_scale"], -1)
        errors = (earned - luck + discounts * np.roll(values, -1) - values) * goes_on
        traffic = np.column_stack([np.ones(len(gaps)), recent_rates])
        exposure = traffic * gaps[:, None]
        rate = np.linalg.lstsq(traffic.T @ exposure, traffic.T @ (earned - luck * goes_on), 1e-4)[0]
        fading = discounts * np.exp(-gaps / self.settings.trace_time) * goes_on
        return values + discounted_sums(errors - exposure @ rate, fading)

    def _update(self, batch: Batch, rng: np.random.Generator) -> dict[str, float]:
        settings, count = self.settings, len(batch.links)
        for _ in range(settings.epochs):
            order = torch.from_numpy(rng.permutation(count))
            parts = max(count // settings.minibatch, 1)
            shuffled = (column.index_select(0, order).tensor_split(parts) for column in batch)
            for minibatch in zip(*shuffled, strict=True):
                logits, errors = self.find_gradients(Batch(*minibatch))
                self.optimiser.step()
        entropy = logits.neg().sigmoid() * logits - logsigmoid(logits)
        return {"critic loss": errors.square().mean().item(), "entropy": entropy.mean().item()}

    @torch.inference_mode()
    def find_gradients(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Of the clipped loss and the critic's squared error. Returns the logits and the errors."""
        logits, given = gradients.forward(self.networks.actor, batch.observations)
        slopes = gradients.clipped_loss_slopes(
            logits, batch.old_logits, batch.advantages, batch.entropy_weights, self.settings.clip
        )
        gradients.backward(self.networks.actor, given, slopes)
        values, given = gradients.forward(self.networks.critic, batch.links)
        errors = values - batch.value_targets
        gradients.backward(self.networks.critic, given, 2 * errors)
        return logits, errors

    def _actor(self) -> Actor:
        return actor.build(self.weights(), self.classes, self.traffic.scenario.durations_known)

    def validate(self) -> float:
        return self._validator(functools.partial(actor.play, self._actor()))

    def weights(self) -> Arrays:
        arrays = torch_state.arrays_of(self.networks)
        return {key: arrays[key] for key in arrays if "critic" not in key} | self.constants

    def state(self) -> Arrays:
        return torch_state.snapshot(self.networks, self.optimiser)

    def restore(self, state: Arrays) -> None:
        torch_state.restore(self.networks, self.optimiser, state)
