"""Training the network to forecast the exact follower, on new cells in every iteration."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bilevel.slicing import SlicingProblem
from bilevel.variables import Integers
from rl import torch_state
from rl.models import Arrays
from rl.slicing import instances
from rl.slicing.policy import lessons, network, objective, variety
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.lessons import Lessons
from rl.slicing.policy.settings import Settings
from rl.training import Learner

_LOSS_WEIGHTS = {"cover loss": 1.0, "share loss": 0.3, "rate loss": 0.1, "favour loss": 0.5}
_WARM_UP_SHARE = 0.02
_VALIDATIONS = 12
_LEAST_RATE_MBPS = 1e-12


def initial_weights(width: int) -> nn.ParameterDict:
    def drawn(name: str, shape: tuple[int, int]) -> Tensor:
        return torch.zeros(shape) if name == "out" else torch.randn(shape) * (0.5 / shape[0]) ** 0.5

    return nn.ParameterDict({key: drawn(key, size) for key, size in network.shapes(width).items()})


class PolicyLearner(Learner):
    def __init__(self, problem: SlicingProblem, settings: Settings, seed: int) -> None:
        self.problem, self.settings, self.seed = problem, settings, seed
        self.iterations = settings.iterations
        self.validation_interval = max(settings.iterations // _VALIDATIONS, 1)
        self.validation = instances.validation_instances(problem, settings.validation_instances)
        with torch_state.seeded(seed):
            self.network = initial_weights(settings.width).to(settings.device)
        self.optimiser = torch.optim.Muon(
            self.network.parameters(), weight_decay=0.01, momentum=0.9, ns_steps=4
        )
        self.ranges = np.tile([np.inf, -np.inf], (len(variety.TRAITS), 1))

    def iterate(self, iteration: int, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        taught = self._gather(iteration, rng)
        progress = (iteration - 0.5) / self.iterations
        pace = min(progress / _WARM_UP_SHARE, 1.0, 1.5 * (1.0 - progress))
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * pace

        count, history = len(taught.members), []
        for _ in range(settings.epochs):
            for chosen in np.array_split(rng.permutation(count), -(-count // settings.minibatch)):
                losses = self.losses(taught, chosen)
                self.optimiser.zero_grad()
                torch.autograd.backward(losses @ losses.new_tensor([*_LOSS_WEIGHTS.values()]))
                nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
                self.optimiser.step()
                history.append(losses.tolist())
        on_new_lessons = np.mean(history[: len(history) // settings.epochs], axis=0)
        return dict(zip(_LOSS_WEIGHTS, on_new_lessons.tolist(), strict=True))

    def _gather(self, iteration: int, rng: np.random.Generator) -> Lessons:
        weights, cells, parts = self.weights(), self.settings.cells, []
        for index in range((iteration - 1) * cells, iteration * cells):
            drawn = instances.training_instance(self.problem, self.seed, index)
            cell = variety.vary(drawn.cell, rng)
            low, high = variety.ranges(cell).T
            np.minimum(self.ranges[:, 0], low, out=self.ranges[:, 0])
            np.maximum(self.ranges[:, 1], high, out=self.ranges[:, 1])
            parts.append(lessons.draw(Decoder(weights, cell), drawn.follower_objective, rng))
        return Lessons(*map(np.concatenate, zip(*parts, strict=True)))

    def _minibatch(self, taught: Lessons, chosen: Integers) -> list[Tensor]:
        wanted = np.zeros(len(taught.members), bool)
        wanted[chosen] = True
        rows = np.flatnonzero(wanted.repeat(taught.members))
        arrays = taught.members[wanted], *(column[rows] for column in taught[1:])
        return [torch.as_tensor(array, device=self.settings.device) for array in arrays]

    def losses(self, taught: Lessons, chosen: Integers) -> Tensor:
        """On the chosen lessons, in the order of _LOSS_WEIGHTS."""
        members, rows, level, sole_rate_mbps, *answers = self._minibatch(taught, chosen)
        covered, share, rate_mbps, better_favour, surprise = answers
        lesson = torch.repeat_interleave(members)

        def total(values: Tensor) -> Tensor:
            return values.new_zeros(len(members), values.shape[1]).index_add(0, lesson, values)

        def pool(state: Tensor) -> tuple[Tensor, Tensor]:
            index = lesson[:, None].expand_as(state)
            most = state.new_empty(len(members), state.shape[1])
            return total(state) / members[:, None], most.scatter_reduce(
                0, index, state, "amax", include_self=False
            )

        weights = dict(self.network.items())
        outputs = network.forward(weights, rows, pool, lambda x: x.index_select(0, lesson))
        cover_logit, share_logit, correction, favour = (
            output.gather(1, level) for output in outputs
        )
        log_share = share_logit - total(share_logit.clip(-40, 40).exp()).log()[lesson]
        sole = share * sole_rate_mbps
        excess_mbps = total(sole * (1 + network.RATE_SCALE * correction) - rate_mbps)
        error = excess_mbps / total(sole).clip(min=_LEAST_RATE_MBPS)
        # Answers that covered more users count for more, so that the matching aims at those.
        emphasis = (2 * surprise).exp()
        return torch.stack(
            [
                functional.binary_cross_entropy_with_logits(cover_logit, covered),
                -(emphasis * share * log_share).sum() / error.numel(),
                functional.huber_loss(error / network.RATE_SCALE, torch.zeros_like(error)),
                functional.mse_loss(favour, better_favour),
            ]
        )

    def validate(self) -> float:
        weights = self.weights()
        return instances.mean_refereed_value(
            self.validation, lambda each: objective.decoder_for(weights, each, each.evaluate).best()
        )

    def weights(self) -> Arrays:
        return torch_state.arrays_of(self.network) | {"ranges": self.ranges.copy()}

    def state(self) -> Arrays:
        return torch_state.snapshot(self.network, self.optimiser) | {"ranges": self.ranges}

    def restore(self, state: Arrays) -> None:
        torch_state.restore(self.network, self.optimiser, state)
        self.ranges = state["ranges"]
