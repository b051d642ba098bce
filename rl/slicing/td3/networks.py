"""Many small networks as one: a batched matrix product per layer, and one flat vector to update.

At these sizes autograd's bookkeeping costs as much as the arithmetic, so the backward pass is
written out. A test ties it to autograd.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.adam import adam

from rl.slicing.td3.products import product

Layers = list[tuple[Tensor, Tensor]]
"""Weights of shape (networks, inputs, outputs) and biases of shape (networks, 1, outputs)."""

_relu_backward = torch.ops.aten.threshold_backward.grad_input


class Networks:
    """ReLU networks of one shape, with their target copies and their Adam.

    Network i draws its first weights from `generators[i]`.
    """

    def __init__(
        self, widths: Sequence[int], generators: Sequence[torch.Generator], device: torch.device
    ) -> None:
        count = len(generators)
        self._shapes = [
            (count, rows, outputs)
            for inputs, outputs in itertools.pairwise(widths)
            for rows in (inputs, 1)
        ]
        values = torch.empty(sum(map(math.prod, self._shapes)))
        for weight, bias in self._layers(values):
            limit = weight.shape[1] ** -0.5  # As torch.nn.Linear does.
            for index, generator in enumerate(generators):
                weight[index].uniform_(-limit, limit, generator=generator)
                bias[index].uniform_(-limit, limit, generator=generator)
        self._values = values.to(device)
        self._targets = self._values.clone()
        self._gradient, self._mean, self._square = (
            torch.zeros_like(self._values) for _ in range(3)
        )
        self._steps = torch.zeros((), device=device)
        self.layers = self._layers(self._values)
        self.target_layers = self._layers(self._targets)
        self.gradient_layers = self._layers(self._gradient)

    def _layers(self, flat: Tensor) -> Layers:
        parts = flat.split([math.prod(shape) for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def descend(self, activations: list[Tensor], slope: Tensor, learning_rate: float) -> None:
        """One Adam step on a loss that has this slope in the outputs of a `forward` pass."""
        slopes = backward(self.layers, activations, slope)
        for index, (weight, bias) in enumerate(self.gradient_layers):
            product(activations[index].mT, slopes[index], out=weight)
            torch.sum(slopes[index], dim=1, keepdim=True, out=bias)
        adam(
            [self._values],
            [self._gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )

    def move_targets(self, share: float) -> None:
        self._targets.lerp_(self._values, share)

    def tensors(self) -> dict[str, Tensor]:
        """All that learning changes."""
        return {
            "values": self._values,
            "targets": self._targets,
            "mean": self._mean,
            "square": self._square,
            "steps": self._steps,
        }


def forward(layers: Layers, inputs: Tensor) -> list[Tensor]:
    """Each layer's input and then the output, all of shape (networks, batch, width).

    `inputs` may have fewer matrices, each for several consecutive networks.
    """
    activations = [inputs]
    for weight, bias in layers:
        if len(activations) > 1:
            activations[-1].relu_()
        activations.append(product(activations[-1], weight).add_(bias))
    return activations


def backward(layers: Layers, activations: list[Tensor], slope: Tensor) -> list[Tensor]:
    """From a loss's slope in the last layer's output, its slope in each layer's."""
    slopes = [slope]
    for index in range(len(layers) - 1, 0, -1):
        spread = product(slopes[0], layers[index][0].mT)
        slopes.insert(0, _relu_backward(spread, activations[index], 0, grad_input=spread))
    return slopes


def squash_(outputs: Tensor) -> Tensor:
    """tanh in place. torch's sigmoid is seven times faster than its tanh."""
    return outputs.mul_(2).sigmoid_().mul_(2).sub_(1)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Flush to zero the denormals that Adam's moments decay into."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
