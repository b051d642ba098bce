"""Parting what was recorded, in order of time, among training, validation and testing."""

from benchmarks.ingest.options import VALIDATION_SHARE
from bilevel.errors import InputError
from bilevel.seeds import Purpose

_FEWEST = 3


def split(count: int, train_share: float, noun: str) -> dict[Purpose, range]:
    """Validation lies between the other two, and so also keeps them apart."""
    if train_share == 0:
        return {"test": range(count)}
    if count < _FEWEST:
        raise InputError(
            f"expected at least {_FEWEST} {noun}, to train, validate and test on, got {count}; "
            "--train-share 0 tests on all"
        )
    trained = min(max(int(count * train_share), 1), count - 2)
    validated = trained + max(int(count * VALIDATION_SHARE), 1)
    return {
        "train": range(trained),
        "validation": range(trained, validated),
        "test": range(validated, count),
    }
