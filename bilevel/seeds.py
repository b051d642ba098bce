"""Random streams that keep test, validation and training instances apart."""

from typing import Literal, get_args

import numpy as np

from bilevel.errors import InputError

Purpose = Literal["test", "validation", "train"]


def instance_rng(seed: int, index: int, purpose: Purpose = "test") -> np.random.Generator:
    """The stream of one instance. No seed makes streams of two purposes coincide."""
    if seed < 0:
        raise InputError(f"seed: expected a whole number from 0, got {seed}")
    spawn_key = (get_args(Purpose).index(purpose), index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))
