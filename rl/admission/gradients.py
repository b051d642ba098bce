"""`ppo`'s gradients, written out: on networks this small, autograd costs more than the sums."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

_THROUGH: dict[type[nn.Module], Callable[[Tensor, Tensor], Tensor]] = {
    nn.ReLU: lambda slope, given: torch.ops.aten.threshold_backward(slope, given, 0),
    nn.SiLU: torch.ops.aten.silu_backward,
}


def flatten(network: nn.Module) -> Tensor:
    """One tensor and its gradient, of which the network's become views, for one optimiser pass."""
    parameters = list(network.requires_grad_(False).parameters())
    flat, sizes = parameters_to_vector(parameters), [one.numel() for one in parameters]
    flat.grad = slopes = torch.zeros_like(flat)
    for one, values, slope in zip(parameters, flat.split(sizes), slopes.split(sizes), strict=True):
        one.data, one.grad = values.view_as(one), slope.view_as(one)
    return flat


def forward(network: nn.Sequential, inputs: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The one output for each row, and what each layer was given."""
    flowing = [inputs]
    for layer in network:
        flowing.append(layer.forward(flowing[-1]))
    return flowing.pop()[:, 0], flowing


def backward(network: nn.Sequential, given: list[Tensor], slopes: Tensor) -> None:
    """Set the gradients of a mean over rows, from each row's slope in the output."""
    slopes = slopes[:, None] / len(slopes)
    for layer, inputs in zip(reversed(list(network)), reversed(given), strict=True):
        if isinstance(layer, nn.Linear):
            torch.mm(slopes.T, inputs, out=layer.weight.grad)
            torch.sum(slopes, 0, out=layer.bias.grad)
            if inputs is not given[0]:
                slopes = slopes @ layer.weight
        else:
            slopes = _THROUGH[type(layer)](slopes, inputs)


def clipped_loss_slopes(
    logits: Tensor, old_logits: Tensor, advantages: Tensor, entropy_weights: Tensor, clip: float
) -> Tensor:
    """Of minus PPO's clipped objective and the entropy bonus, as exact means over both actions.

    With A that of accepting over refusing, accepting has the advantage (1 − old) · A, and refusing
    −old · A. An action stops counting once its chance has moved the right way by the share `clip`.
    """
    chance, old = logits.sigmoid(), old_logits.sigmoid()
    moved, other = advantages.sign() * (chance - old) / clip, 1 - old
    counted = other * (moved <= old) + old * (moved <= other)
    return (entropy_weights * logits - counted * advantages) * chance * (1 - chance)
