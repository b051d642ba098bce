"""A trained model on disk: a folder with its arrays as safetensors and its record as JSON.

Loading one runs no code from it.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field
from safetensors import SafetensorError

from bilevel.errors import InputError, blaming
from bilevel.files import Schema, check_format, read_json, validate
from solvers import Options

FORMAT: Final = 1
RECORD_FILE: Final = "model.json"
WEIGHTS_FILE: Final = "weights.safetensors"
SHIPPED: Final = Path(__file__).with_name("trained")
"""Holds a folder for each solver, and in it one for each model."""

Arrays = dict[str, NDArray[Any]]


class ModelOptions(Options):
    model: str | None = None
    """The folder that `rl.train` wrote."""


class Job(Schema):
    """All that decides which model a training gives."""

    format: Literal[1] = FORMAT
    solver: str
    options: dict[str, Any]
    seed: int
    problem: dict[str, Any]
    """The document of the problem that it trains on."""
    seconds: float | None = Field(None, exclude_if=lambda seconds: seconds is None)
    """The CPU time that it is given, in place of its own schedule."""


class Record(Schema):
    format: Literal[1]
    job: Job
    command: str
    training_seconds: float
    weights_sha256: str
    chosen_iteration: int | None
    """The iteration whose weights did best in validation, and are the ones stored."""
    curves: dict[str, list[list[float]]]


class Model(NamedTuple):
    folder: Path
    record: Record
    weights: Arrays


def training_only(options: Iterable[str]) -> str:
    """Why a solver declines to run with settings that only its training reads."""
    return f"{', '.join(sorted(options))}: for rl.train only; train, then give model=FOLDER"


def load(folder: str | os.PathLike[str], solver: str | None = None) -> Model:
    """Read a model, or raise InputError if it is missing, damaged or another `solver`'s."""
    folder = Path(folder)
    record = read_record(folder)
    if solver not in (None, record.job.solver):
        raise InputError(f"{folder}: expected a model of {solver}, got one of {record.job.solver}")
    with blaming(folder / WEIGHTS_FILE):
        content = read_bytes(folder / WEIGHTS_FILE)
        if hashlib.sha256(content).hexdigest() != record.weights_sha256:
            raise InputError(f"damaged: expected the SHA-256 that {RECORD_FILE} gives")
        return Model(folder, record, decode(content))


def read_record(folder: Path) -> Record:
    with blaming(folder / RECORD_FILE):
        document = read_json(folder / RECORD_FILE)
        check_format(document, FORMAT)
        return validate(Record, document)


def save(folder: Path, weights: Mapping[str, NDArray[Any]], **fields: Any) -> Record:
    """Write a model with these fields of its Record. It exists once the record is there."""
    content = encode(weights)
    record = Record(format=FORMAT, weights_sha256=hashlib.sha256(content).hexdigest(), **fields)
    write_whole(folder / WEIGHTS_FILE, content)
    write_whole(folder / RECORD_FILE, record.model_dump_json().encode() + b"\n")
    return record


def encode(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    # safetensors copies an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save({key: np.array(arrays[key], order="C") for key in arrays})


def decode(content: bytes) -> Arrays:
    try:
        return {key: array.copy() for key, array in safetensors.numpy.load(content).items()}
    except (SafetensorError, KeyError) as error:
        raise InputError(f"damaged: expected arrays as safetensors ({error})") from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def write_whole(path: Path, content: bytes) -> None:
    """A kill at any moment leaves the old content or the new."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def array(weights: Arrays, key: str, *shape: int | None) -> NDArray[Any]:
    """One array of a model. Kernels check no index, so its shape is checked here."""
    found = weights.get(key)
    if (
        found is None
        or found.ndim != len(shape)
        or any(size not in (None, actual) for size, actual in zip(shape, found.shape, strict=True))
        or not (found.size and np.isfinite(found).all())
    ):
        raise InputError(f"damaged: expected {key} to be finite numbers of shape {shape}")
    return found


def prefixed(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}.{key}": array for key, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """What `prefixed` was given."""
    start = f"{prefix}."
    return {key.removeprefix(start): arrays[key] for key in arrays if key.startswith(start)}
