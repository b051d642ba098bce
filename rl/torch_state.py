"""Networks and their optimisers as plain arrays, for models and checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from rl.models import Arrays, prefixed, under


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Initialise networks from `seed`, leaving torch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def arrays_of(network: nn.Module) -> Arrays:
    return {key: tensor.numpy().copy() for key, tensor in network.state_dict().items()}


def snapshot(network: nn.Module, optimiser: torch.optim.Optimizer) -> Arrays:
    arrays = prefixed("network", arrays_of(network))
    for index, moments in optimiser.state_dict()["state"].items():
        arrays |= prefixed(f"optimiser.{index}", {key: moments[key].numpy() for key in moments})
    return arrays


def restore(network: nn.Module, optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    def tensors(prefix: str) -> dict[str, torch.Tensor]:
        return {key: torch.tensor(array) for key, array in under(prefix, arrays).items()}

    network.load_state_dict(tensors("network"))
    groups = optimiser.state_dict()["param_groups"]
    moments = {
        index: tensors(f"optimiser.{index}") for group in groups for index in group["params"]
    }
    optimiser.load_state_dict({"state": moments, "param_groups": groups})
