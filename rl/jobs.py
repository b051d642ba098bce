"""Training a solver into a folder for each seed."""

import random
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import bilevel
from bilevel import InputError, Problem
from rl import folders, models
from rl.models import Job, Record
from rl.training import Training
from solvers import Solver, registry

_DEFAULT_PROBLEMS = ("paper", "scenario-1")
"""The first that a solver takes is its default."""

_Command = Callable[[list[int]], str]
"""What a record says made its model, given the seeds that trained together."""


def train(
    solver: str, problem: str | None = None, seed: int = 0, out: Path | None = None
) -> tuple[Path, Record]:
    """Do what `python -m rl.train` does with these arguments. Gives the model's folder and record.

    An unfinished training in that folder is resumed, and a finished one is left as it is.
    """
    return train_seeds(solver, problem, range(seed, seed + 1), out)[0]


def train_seeds(
    solver: str,
    problem: str | None,
    seeds: range,
    out: Path | None = None,
    seconds: float | None = None,
) -> list[tuple[Path, Record]]:
    """The same for each seed. Several seeds' models go into the folders s0, s1, … of `out`."""
    candidates = _learners(solver)
    problem = problem or _default_problem(candidates)
    learned, posed = _learner_for(candidates, bilevel.load(problem))
    jobs = {}
    for seed in seeds:
        folder = Path("models", folders.plain(f"{learned.name}-{posed.name}-s{seed}"))
        if out:
            folder = out / f"s{seed}" if len(seeds) > 1 else out
        jobs[folder] = _job(learned, posed, seed, seconds)

    def command(together: list[int]) -> str:
        # The size of a stack changes the rounding, so the command names all its seeds.
        count = ["--seeds", str(together[-1] - together[0] + 1)] if len(together) > 1 else []
        limit = ["--seconds", f"{seconds:g}"] if seconds else []
        given = [solver, "--problem", problem, "--seed", str(together[0]), *count, *limit]
        return shlex.join(["python", "-m", "rl.train", *given])

    return _complete(learned, posed, jobs, command)


def train_on(
    solver: str, problem: Problem, seed: int, seconds: float, out: Path, command: str
) -> Record:
    """Train one model on a problem that has no file. `command` says in its record who asked."""
    learned, posed = _learner_for(_learners(solver), problem)
    jobs = {out: _job(learned, posed, seed, seconds)}
    ((_, record),) = _complete(learned, posed, jobs, lambda _: command)
    return record


def load_torch() -> None:
    """Our learners import it inside `train`, where that would count as training time."""
    import torch

    torch.optim.SGD([torch.zeros(1)])  # The first optimiser imports as much again.


def _job(learned: Solver, problem: Problem, seed: int, seconds: float | None) -> Job:
    options = learned.options.model_dump(mode="json")
    if options.pop("model", None) is not None:
        raise InputError("model: this option is for solving; give a new model's folder as --out")
    return Job(
        solver=learned.name, options=options, seed=seed, problem=problem.document(), seconds=seconds
    )


def _complete(
    learned: Solver, problem: Problem, jobs: dict[Path, Job], command: _Command
) -> list[tuple[Path, Record]]:
    with ExitStack() as claims:
        for folder, job in jobs.items():
            claims.enter_context(folders.claimed(folder, job))
        # Marks go only when all are saved, so a kill between two saves resumes the same stack.
        marked = {folder: job for folder, job in jobs.items() if not folders.is_finished(folder)}
        together = hasattr(learned, "train_seeds")
        for group in [marked] if together else [{folder: marked[folder]} for folder in marked]:
            if not all((folder / models.RECORD_FILE).exists() for folder in group):
                _run(learned, problem, group, command)
        return [(folder, folders.finish(folder)) for folder in jobs]


def on_device(solver: str, device: str) -> str:
    """`solver` with its `device` option set."""
    for found in registry.create(solver):
        if "device" not in type(found.options).model_fields:
            raise InputError(f"--device: {found.name} trains only on the cpu, got {device!r}")
    spec = registry.parse(solver)
    options = spec.options | {"device": device}
    return f"{spec.source}:" + ",".join(f"{name}={value}" for name, value in options.items())


def _learners(solver: str) -> list[Solver]:
    candidates = [found for found in registry.create(solver) if hasattr(found, "train")]
    if not candidates:
        raise InputError(f"solver {solver}: expected a learned solver, one with a train method")
    return candidates


def _learner_for(candidates: list[Solver], problem: Problem) -> tuple[Solver, Problem]:
    """The solver that will learn, and the problem as it is posed to that one."""
    posed = registry.posed(candidates, problem)
    learned = next((found for found in candidates if isinstance(posed, found.accepts)), None)
    if learned is None:
        raise InputError(f"{candidates[0].name} does not learn {posed.kind} problems")
    return learned, posed


def _run(learned: Any, problem: Problem, jobs: dict[Path, Job], command: _Command) -> None:
    first, seeds = next(iter(jobs)), [job.seed for job in jobs.values()]
    if jobs[first].seconds and learned.name in registry.BUILT_IN:
        load_torch()
    _seed_global_generators(seeds[0])
    training = Training(first, *seeds, limit_s=jobs[first].seconds)
    if hasattr(learned, "train_seeds"):
        trained = learned.train_seeds(problem, training)
    else:
        trained = [learned.train(problem, training)]
    outcomes = [training.outcome(member) for member in range(len(jobs))]
    for (folder, job), weights, outcome in zip(jobs.items(), trained, outcomes, strict=True):
        models.save(folder, weights or {}, job=job, command=command(seeds), **outcome)


def _seed_global_generators(seed: int) -> None:
    """Or forked trainings that use only these would all give the same model."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _default_problem(candidates: list[Solver]) -> str:
    for name in _DEFAULT_PROBLEMS:
        if any(isinstance(bilevel.load(name), found.accepts) for found in candidates):
            return name
    raise InputError(f"--problem: {candidates[0].name} needs one")
