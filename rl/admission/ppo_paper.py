"""`ppo-paper`: the PPO of Wu et al., with a GRU encoder, a KL penalty and no critic."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torch.nn.utils.rnn import pack_padded_sequence

from bilevel.admission import AdmissionProblem
from bilevel.admission.trace import Records
from rl import torch_state
from rl.admission import paper_actor
from rl.admission.paper_actor import ACCEPT, CODE_SIZE, OWN_SIZE, REFUSE, REQUEST_SIZE, Actor
from rl.admission.returns import discounted_sums
from rl.admission.settings import PaperSettings
from rl.admission.traffic import Habits, Traffic
from rl.models import Arrays
from rl.training import Learner

TRAINING_TRACES, TRAINING_DEPLOYMENTS = 10, 20
VALIDATION_TRACES, VALIDATION_DEPLOYMENTS = 5, 300

_MOST_STEPS_AN_EPISODE = 50_000
_MOST_LISTED_AN_EPISODE = 1_000_000
_PENALTY_RANGE = 1e-4, 1e4
_LIFE_IN_VIEW = 0.35
"""The share of a slice's life that γ = 0.9 looks ahead in scenario 1."""


class Network(nn.Module):
    kl_penalty: Tensor
    """β. It is kept here so that checkpoints hold it."""

    def __init__(self, settings: PaperSettings) -> None:
        super().__init__()
        self.gru = nn.GRU(REQUEST_SIZE, settings.gru_width, batch_first=True)
        self.code = nn.Linear(settings.gru_width, CODE_SIZE)
        self.head = nn.Sequential(
            nn.Linear(CODE_SIZE + OWN_SIZE, settings.head_width),
            nn.ReLU(),
            nn.Linear(settings.head_width, settings.head_width),
            nn.ReLU(),
            nn.Linear(settings.head_width, 2),
        )
        self.register_buffer("kl_penalty", torch.tensor(1.0))

    def forward(self, lists: Tensor, first: Tensor, serving: Tensor, own: Tensor) -> Tensor:
        """The log-odds of accepting, which is all that a softmax over two actions depends on."""
        lengths = serving.clamp(min=1)
        places = (first[:, None] + torch.arange(int(lengths.max()))).clamp(max=len(lists) - 1)
        packed = pack_padded_sequence(
            lists[places], lengths, batch_first=True, enforce_sorted=False
        )
        hidden = self.gru(packed)[1][0] * (serving > 0)[:, None]
        scores = self.head(torch.cat([self.code(hidden), own], dim=1))
        return scores[:, ACCEPT] - scores[:, REFUSE]


class Batch(NamedTuple):
    first: Tensor
    serving: Tensor
    own: Tensor
    signs: Tensor
    """1 where the request was accepted, and −1 where it was refused."""
    old_logits: Tensor
    advantages: Tensor


class PaperLearner(Learner):
    def __init__(self, problem: AdmissionProblem, settings: PaperSettings, seed: int) -> None:
        self.settings, self.iterations = settings, settings.iterations
        self.validation_interval = settings.validation_interval
        self.traffic = traffic = Traffic(problem, seed)
        self.episodes = [
            traffic.episode(index, TRAINING_DEPLOYMENTS) for index in range(TRAINING_TRACES)
        ]
        self._validator = traffic.validator(VALIDATION_TRACES, VALIDATION_DEPLOYMENTS)
        self.units = np.array([traffic.habits.bandwidth, traffic.habits.holding_time])
        self.reward_unit = traffic.habits.price * self.units.prod()
        self.gamma = _default_gamma(traffic.habits) if settings.gamma is None else settings.gamma
        with torch_state.seeded(seed):
            self.network = Network(settings)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(), settings.learning_rate, fused=True
        )

    def iterate(self, iteration: int, rng: np.random.Generator) -> dict[str, float]:
        steps, lists, batch = self.collect(rng)
        divergence = self._update(lists, batch, rng)
        if divergence > self.settings.kl_target * 1.5:
            self.network.kl_penalty.mul_(2).clamp_(*_PENALTY_RANGE)
        elif divergence < self.settings.kl_target / 1.5:
            self.network.kl_penalty.div_(2).clamp_(*_PENALTY_RANGE)
        return {
            "training revenue": steps["reward"].sum() / TRAINING_TRACES,
            "share of illegal actions": np.mean(steps["illegal_worth"] > 0),
            "KL": divergence,
            "β": self.network.kl_penalty.item(),
        }

    def collect(self, rng: np.random.Generator) -> tuple[Records, Tensor, Batch]:
        """Play the training traces with sampled actions."""
        player, parts, listed_before = self._actor(), [], 0
        for episode in self.episodes:
            room = min(len(episode.rows), _MOST_STEPS_AN_EPISODE)
            steps, own = np.zeros(room, paper_actor.STEP), np.zeros((room, OWN_SIZE), np.float32)
            lists = np.zeros((_MOST_LISTED_AN_EPISODE, REQUEST_SIZE), np.float32)
            uniforms = rng.random(room, np.float32)
            count, listed = paper_actor.collect(
                player, episode.start(), uniforms, steps, own, lists
            )
            steps = steps[:count]
            steps["first"] += listed_before
            listed_before += listed + 1  # One spare row, so that the list is never empty.
            rewards = steps["reward"] - self.settings.punishment * steps["illegal_worth"]
            returns = discounted_sums(rewards / self.reward_unit, np.full(count, self.gamma))
            parts.append((steps, own[:count], lists[: listed + 1], returns))
        steps, own, lists, returns = (np.concatenate(column) for column in zip(*parts, strict=True))
        signs = np.where(steps["accepted"], 1, -1).astype(np.float32)
        columns = (
            steps["first"],
            steps["serving"],
            own,
            signs,
            steps["logit"],
            returns.astype(np.float32),
        )
        return steps, torch.from_numpy(lists), Batch(*(torch.from_numpy(c.copy()) for c in columns))

    def _update(self, lists: Tensor, batch: Batch, rng: np.random.Generator) -> float:
        """Raise the importance-weighted return less β·KL. Gives the KL in the last step."""
        order = torch.from_numpy(rng.permutation(len(batch.own)))
        for chosen in order.tensor_split(min(self.settings.minibatches, len(order))):
            first, serving, own, signs, old_logits, advantages = (c[chosen] for c in batch)
            logits = self.network(lists, first, serving, own)
            ratios = (logsigmoid(signs * logits) - logsigmoid(signs * old_logits)).exp()
            divergence = (_kl_term(old_logits, logits) + _kl_term(-old_logits, -logits)).mean()
            self.optimiser.zero_grad()
            (self.network.kl_penalty * divergence - (ratios * advantages).mean()).backward()
            self.optimiser.step()
        return divergence.item()

    def _actor(self) -> Actor:
        scenario = self.traffic.scenario
        return paper_actor.build(self.weights(), scenario.elastic, scenario.durations_known)

    def validate(self) -> float:
        return self._validator(functools.partial(paper_actor.play, self._actor()))

    def weights(self) -> Arrays:
        return torch_state.arrays_of(self.network) | {"units": self.units}

    def state(self) -> Arrays:
        return torch_state.snapshot(self.network, self.optimiser)

    def restore(self, state: Arrays) -> None:
        torch_state.restore(self.network, self.optimiser, state)


def _kl_term(old_logits: Tensor, logits: Tensor) -> Tensor:
    """One action's part of KL(old ‖ new)."""
    return old_logits.sigmoid() * (logsigmoid(old_logits) - logsigmoid(logits))


def _default_gamma(habits: Habits) -> float:
    """A discount for each decision must grow with the decisions that pass in a slice's life."""
    decisions_per_time = habits.arrival_rate.sum() * (1 + habits.scales_per_deployment)
    return 1 - 1 / max(_LIFE_IN_VIEW * decisions_per_time * habits.holding_time, 1.0)
