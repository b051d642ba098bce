"""TD3 (Fujimoto et al., 2018) for a team of agents that share a state and a reward.

One agent is DCTD3 and two are MATD3. With one critic, and neither delay nor smoothing, two are
MADDPG. Several seeds train side by side and share nothing. Actors are stacked by seed and agent,
and critics by seed, agent and twin.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bilevel import InputError
from rl.models import Arrays
from rl.slicing.episodes.base import Singles
from rl.slicing.td3.actors import Actors
from rl.slicing.td3.networks import Layers, Networks, backward, forward, squash_
from rl.slicing.td3.products import product
from rl.slicing.td3.settings import Settings

_SMOOTHING_LIMIT = 0.5


class Td3:
    """Arrays go in and out with the shape (seeds, rows, entries). An action joins all agents'."""

    def __init__(
        self,
        state_size: int,
        action_sizes: Sequence[int],
        settings: Settings,
        generators: Sequence[torch.Generator],
    ) -> None:
        device = _usable(settings.device)
        self._settings, self._generators, self._device = settings, generators, device
        self._seeds, self._agents = len(generators), len(action_sizes)
        self._state_size, self._action_size = state_size, sum(action_sizes)
        self._seen_size = state_size + self._action_size

        # Every actor has an output for each entry of the action, and only its own ones count.
        self._agent_of_entry = np.repeat(np.arange(self._agents), action_sizes)
        own = self._agent_of_entry == np.arange(self._agents)[:, None, None]
        self._own = torch.tensor(np.tile(own, (self._seeds, 1, 1)), device=device).float()
        hidden = [settings.width] * settings.depth
        each = [generator for generator in generators for _ in action_sizes]
        self.actors = Networks([state_size, *hidden, self._action_size], each, device)
        twins = [generator for generator in each for _ in range(settings.critics)]
        self.critics = Networks([self._seen_size, *hidden, 1], twins, device)
        judges = slice(None, None, 1 if settings.joint_climb else settings.critics)
        self._judges = [(weight[judges], bias[judges]) for weight, bias in self.critics.layers]

        # A row is a state, an action, a reward and the next state.
        width = self._seen_size + 1 + state_size
        self._replay = torch.zeros(self._seeds, settings.replay, width, device=device)
        self._reward_mean = torch.zeros(self._seeds, 1, 1, device=device)
        self._reward_spread = torch.ones(self._seeds, 1, 1, device=device)
        self._counts = np.zeros(2, np.int64)
        """Transitions stored, and updates made."""

    def start_at(self, actions: Singles) -> None:
        """Make each seed's actors give its action, of shape (seeds, 1, entries), in every state."""
        weight, bias = self.actors.layers[-1]
        weight.zero_()
        bias.copy_(self._per_agent(torch.from_numpy(actions)).atanh())
        self.actors.move_targets(1.0)

    @torch.inference_mode()
    def explore(self, states: Singles, noise: float) -> Singles:
        actions = self._act(self.actors.layers, torch.from_numpy(states).to(self._device))
        return self._add_noise(actions, noise).cpu().numpy()

    def store(self, states: Singles, actions: Singles, rewards: Singles, after: Singles) -> None:
        rows = np.concatenate([states, actions, rewards[..., None], after], 2, dtype=np.float32)
        places = (self._counts[0] + np.arange(rows.shape[1])) % self._settings.replay
        self._replay[:, torch.from_numpy(places)] = torch.from_numpy(rows).to(self._device)
        self._counts[0] += rows.shape[1]

    def standardise_rewards(self) -> None:
        """From now on, learn rewards less the mean of those stored, over their spread."""
        rewards = self._replay[:, : self._counts[0], self._seen_size, None]
        spread, mean = torch.std_mean(rewards, dim=1, correction=0, keepdim=True)
        self._reward_mean.copy_(mean)
        self._reward_spread.copy_(torch.where(spread > 1e-6, spread, 1.0))

    @torch.inference_mode()
    def update(self, critic_rate: float, actor_rate: float, noise: float = 0.0) -> Singles:
        """Learn from one batch, at these learning rates and this deviation of the exploration.

        Gives each agent's critic loss, shape (seeds, agents).
        """
        seen, rewards, after = self._sample().split([self._seen_size, 1, self._state_size], dim=2)
        wanted = self._per_agent(rewards.sub(self._reward_mean).div_(self._reward_spread))
        if self._settings.gamma:
            wanted = wanted.add(self._next_values(after), alpha=self._settings.gamma)
        loss = self._update_critics(seen, wanted, critic_rate)
        self._counts[1] += 1
        if self._counts[1] % self._settings.delay == 0:
            self._update_actors(seen, actor_rate, noise)
            self.actors.move_targets(self._settings.tau)
            self.critics.move_targets(self._settings.tau)
        return loss.cpu().numpy()

    def _next_values(self, states: Tensor) -> Tensor:
        """The lower target critic's value of the target actors' action, with smoothing noise."""
        actions = self._act(self.actors.target_layers, states)
        if self._settings.smoothing:
            noise = self._normal(actions).mul_(self._settings.smoothing)
            actions.add_(noise.clamp_(-_SMOOTHING_LIMIT, _SMOOTHING_LIMIT)).clamp_(-1, 1)
        values = forward(self.critics.target_layers, torch.cat([states, actions], dim=2))[-1]
        return self._by_twin(values).amin(dim=1)

    def _update_critics(self, seen: Tensor, wanted: Tensor, learning_rate: float) -> Tensor:
        """Descend each critic's mean squared error."""
        activations = forward(self.critics.layers, seen)
        errors = self._by_twin(activations[-1]) - wanted[:, None]
        slope = errors.flatten(0, 1) * (2 / self._settings.batch)
        self.critics.descend(activations, slope, learning_rate)
        return errors.square_().mean(dim=(1, 2, 3)).view(self._seeds, self._agents)

    def _update_actors(self, seen: Tensor, learning_rate: float, noise: float) -> None:
        """Each actor climbs its critics' value, moving only its own entries of the action."""
        settings = self._settings
        activations = forward(self.actors.layers, seen[..., : self._state_size])
        actions = squash_(activations[-1].clone())
        judged = self._per_agent(seen)
        joined = judged[..., self._state_size :]
        if settings.joint_climb:
            joined.copy_(self._per_agent(self._add_noise(self._joined(actions), noise)))
        else:
            joined.lerp_(actions, self._own)
        slope = self._value_slope(judged).mul_(actions.square_() - 1)
        slope.add_(activations[-1], alpha=2 * settings.logit_penalty).div_(settings.batch)
        self.actors.descend(activations, slope.mul_(self._own), learning_rate)

    def _value_slope(self, seen: Tensor) -> Tensor:
        """In the action, for each agent: of its first critic, or of their mean in a joint climb."""
        layers = self._judges
        judged = forward(layers, seen)
        slope = backward(layers, judged, torch.ones_like(judged[-1]))[0]
        slope = product(slope, layers[0][0][:, self._state_size :].mT)
        return slope.unflatten(0, (len(seen), -1)).mean(dim=1)

    def _act(self, layers: Layers, states: Tensor) -> Tensor:
        return squash_(self._joined(forward(layers, states)[-1]))

    def _joined(self, per_agent: Tensor) -> Tensor:
        """Each entry of the action from the agent that owns it."""
        if self._agents == 1:
            return per_agent
        return (per_agent * self._own).unflatten(0, (self._seeds, -1)).sum(dim=1)

    def _add_noise(self, actions: Tensor, deviation: float) -> Tensor:
        return actions.add(self._normal(actions), alpha=deviation).clamp_(-1, 1)

    def _sample(self) -> Tensor:
        capacity, shape = self._settings.replay, (self._settings.batch,)
        filled = min(int(self._counts[0]), capacity)
        places = [
            torch.randint(seed * capacity, seed * capacity + filled, shape, generator=generator)
            for seed, generator in enumerate(self._generators)
        ]
        rows = self._replay.flatten(0, 1).index_select(0, torch.cat(places).to(self._device))
        return rows.unflatten(0, (self._seeds, -1))

    def _normal(self, like: Tensor) -> Tensor:
        noise = torch.empty(like.shape)
        for own, generator in zip(noise, self._generators, strict=True):
            own.normal_(generator=generator)
        return noise.to(self._device)

    def _per_agent(self, per_seed: Tensor) -> Tensor:
        if self._agents == 1:
            return per_seed
        return torch.stack([per_seed] * self._agents, dim=1).flatten(0, 1)

    def _by_twin(self, per_critic: Tensor) -> Tensor:
        return per_critic.unflatten(0, (-1, self._settings.critics))

    def trained_actors(self, seed: int) -> Actors:
        """A copy of one seed's actors, whose outputs add up to the team's action."""
        own = slice(seed * self._agents, (seed + 1) * self._agents)
        layers = [(weight[own], bias[own]) for weight, bias in self.actors.layers]
        layers[-1] = layers[-1][0] * self._own[own], layers[-1][1] * self._own[own]
        return Actors([(w.cpu().numpy().copy(), b.cpu().numpy().copy()) for w, b in layers])

    def state(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}

    def restore(self, state: Arrays) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        return {
            "replay": self._replay,
            "reward_mean": self._reward_mean,
            "reward_spread": self._reward_spread,
            "counts": torch.from_numpy(self._counts),
            **{f"actors.{name}": tensor for name, tensor in self.actors.tensors().items()},
            **{f"critics.{name}": tensor for name, tensor in self.critics.tensors().items()},
        }


def bytes_for_a_seed(state_size: int, action_sizes: Sequence[int], settings: Settings) -> int:
    """Roughly: the replay, and for each network five copies of its weights and two of a batch."""
    row = 2 * state_size + sum(action_sizes) + 1
    units = row + settings.depth * settings.width
    networks = len(action_sizes) * (1 + settings.critics)
    return 4 * (
        settings.replay * row + networks * units * (5 * settings.width + 2 * settings.batch)
    )


def _usable(name: str) -> torch.device:
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # "meta" makes tensors, but holds no numbers.
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"device: expected one that torch can use, got {name!r}: {reason}"
        ) from None
    return probe.device
