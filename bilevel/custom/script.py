"""Problems that a user's Python file defines, as `problem` or as a function `generate(rng)`."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from bilevel import catalog, scripts
from bilevel.custom.probing import probe, signature
from bilevel.errors import InputError, blaming
from bilevel.files import Schema, validate
from bilevel.problem import Problem
from bilevel.seeds import Purpose, instance_rng
from bilevel.two_level import BilevelProblem


class _Origin(Schema):
    """The entry "script" of a problem's document."""

    format: Literal[1] = 1
    path: str
    sha256: str
    seed: int
    index: int
    purpose: Purpose
    signature: list[float] = Field(default_factory=list)
    """It shows a change that the source does not: in a data file, or in an unseeded draw."""


class ProblemScript:
    """One run of the file. Calling it gives an instance, as calling a preset does."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with blaming(path):
            module = scripts.run(path)
            self._generate: Any = getattr(module, "generate", None)
            self._problem: Any = getattr(module, "problem", None)
            if (self._generate is None) == (self._problem is None):
                raise InputError(
                    "expected either a variable `problem` or a function `generate(rng)`, found "
                    + ("neither" if self._generate is None else "both")
                )
            if self._generate is None:
                _require_problem("problem", self._problem)
        self._resolved, self._sha256 = str(path.resolve()), _digest(path)
        self._draw = None if self._problem is None else catalog.generator(self._problem)
        self.generates = bool(self._generate or self._draw)
        self._lone = None if self.generates else self(0, 0, "test")

    def __call__(self, seed: int, index: int, purpose: Purpose) -> Problem:
        with blaming(self._path), scripts.explaining(self._resolved):
            problem = self._build(seed, index, purpose)
            origin = _Origin(
                path=self._resolved, sha256=self._sha256, seed=seed, index=index, purpose=purpose
            )
            if isinstance(problem, BilevelProblem):
                probe(problem)
                origin = origin.model_copy(update={"signature": signature(problem)})
            problem.come_from_script(origin.model_dump(), self if self.generates else None)
        return problem

    def instances(self, count: int, seed: int, purpose: Purpose) -> list[Problem]:
        if self._lone is None:
            return [self(seed, index, purpose) for index in range(count)]
        with blaming(self._path):
            return self._lone.instances(count, seed, purpose)

    def first(self) -> Problem:
        return self._lone or self(0, 0, "test")

    def _build(self, seed: int, index: int, purpose: Purpose) -> Problem:
        if self._generate is not None:
            problem = self._generate(instance_rng(seed, index, purpose))
            _require_problem("generate(rng)", problem)
        else:
            problem = self._draw(seed, index, purpose) if self._draw else self._problem
        if self.generates:
            label = "" if purpose == "test" else f"-{purpose}"
            problem.name = f"{self._path.stem}{label}-s{seed}-{index:03d}"
        else:
            problem.name = getattr(problem, "name", "") or self._path.stem
        problem.group = self._path.name
        return problem


def rebuild(entry: object) -> Problem:
    """The instance that a document's entry "script" describes, if its file is still the same."""
    with blaming("script"):
        origin = validate(_Origin, entry)
    path = Path(origin.path)
    if _digest(path) != origin.sha256:
        raise InputError(f"{path}: this file has changed or gone since the problem was stored")
    script = ProblemScript(path)
    which = origin.seed, origin.index, origin.purpose
    problem = script(*which) if script.generates else script.first()
    now = validate(_Origin, problem.script).signature
    if len(now) != len(origin.signature) or not np.allclose(now, origin.signature, 1e-9, 0.0):
        raise InputError(
            f"{path}: it now gives another problem than before. Draw random numbers only from the "
            "rng of generate(rng) or from a fixed seed, and leave the data that it reads as it is"
        )
    return problem


def _require_problem(what: str, value: Any) -> None:
    if not isinstance(value, Problem):
        raise InputError(f"{what}: expected a problem, such as a CustomProblem, got {value!r}")


def _digest(path: Path) -> str:
    digests = [hashlib.sha256(file.read_bytes()).digest() for file in scripts.files_of(path)]
    return hashlib.sha256(b"".join(digests)).hexdigest()
