"""One supervised trial: the solver runs in a process of its own, and the referee runs here."""

import json
import math
import random
import socket
import sys
import time
import traceback
import zlib
from typing import Any

import numpy as np

from benchmarks.cli import DEFAULT_MEMORY_GB
from benchmarks.planning.entrants import SETUP_LIMIT_S, Entrant
from benchmarks.planning.plans import Trial
from benchmarks.results import stated
from benchmarks.results.records import Incumbent, Record
from benchmarks.running import confinement, preparation, processes, refereeing
from benchmarks.running.processes import Child
from bilevel import BilevelProblem, InputError, Problem, Verdict
from solvers import Run, Solver, registry
from solvers.journal import Journal
from solvers.result import Outcome, Status, collect, execute

GRACE_S = 1.0
"""How long a solver may run past its budget before it is stopped."""

_MESSAGE_LENGTH = 8192
_DETAIL_LENGTH = 16_384


def run(
    problem: Problem,
    entrant: Entrant,
    seed: int,
    budget_s: float,
    memory_gb: float = DEFAULT_MEMORY_GB,
) -> Record:
    """Whatever the solver does, or its solution does to the referee, this gives a record."""
    try:
        return _supervise(problem, entrant, seed, budget_s, memory_gb)
    except Exception:
        return Record(status="error", message=traceback.format_exc())


def lost(cause: str) -> Record:
    """That of a trial whose supervisor ended so."""
    return Record(status="crashed", message=f"its supervisor {cause}", host=socket.gethostname())


def stored(problem: Problem, trial: Trial) -> Record:
    """Run a trial of a comparison, and give what is kept of it."""
    instance, entrant, seed, budget_s, memory_gb = trial
    record = run(problem, entrant, seed, budget_s, memory_gb)
    solutions = record.solutions if instance.keeps_solutions else []
    return record.model_copy(update={"host": socket.gethostname(), "solutions": solutions})


class _Watch:
    """When the supervisor stops the solver's process: after its budget, or a policy's silence."""

    def __init__(self, problem: Problem, budget_s: float, silence_limit_s: float | None) -> None:
        self._budget_s, self._silence_limit_s = budget_s, silence_limit_s
        self.journal = Journal(math.inf if silence_limit_s else budget_s, problem.packed_size_bytes)
        self._pulse, self._heard_at = 0, -math.inf

    def deadline(self, child: Child) -> float:
        if (started_at := child.told.get("clock_started_at")) is None:
            return child.started_at + SETUP_LIMIT_S
        if self._silence_limit_s is None:
            return started_at + self._budget_s + GRACE_S
        if self._pulse != self.journal.pulse[0]:
            self._pulse, self._heard_at = self.journal.pulse[0], time.monotonic()
        return max(started_at, self._heard_at) + self._silence_limit_s

    def reason(self, child: Child) -> str:
        if "clock_started_at" not in child.told:
            return f"it was stopped after {SETUP_LIMIT_S:g} s of set-up"
        if self._silence_limit_s is None:
            return f"it was stopped {GRACE_S:g} s after its budget"
        return f"it was stopped after {self._silence_limit_s:g} s without a decision"


def _supervise(
    problem: Problem, entrant: Entrant, seed: int, budget_s: float, memory_gb: float
) -> Record:
    form = entrant.form(problem)
    silence_limit_s = form.silence_limit_s if form else None
    watch = _Watch(problem, budget_s, silence_limit_s)

    def work(tell: processes.Tell) -> dict[str, Any]:
        with confinement.memory_limit(memory_gb):
            return vars(_solve(problem, entrant, seed, watch.journal, tell))

    child = processes.isolate(work, watch.deadline)
    result = collect(problem, watch.journal, _outcome(child, watch))
    solutions = refereeing.refereed(problem, result)
    last = solutions[-1].verdict if solutions else Verdict(feasible=False)
    status, message = result.status, result.message
    if status == "ok" and solutions and not last.feasible:
        status, message = "no_solution", f"its last solution breaks {', '.join(last.violations)}"
    if status == "crashed" and "MemoryError" in message:
        message += f"(a trial may allocate {memory_gb:g} GB: see --memory)"
    details = _trimmed(result.details)
    if entrant.model is not None and status != "unsupported":
        details = stated.implied_by_model(entrant.model, problem) | details
    return Record(
        status=status,
        message=message[-_MESSAGE_LENGTH:],
        log=child.log.decode(errors="replace"),
        seconds=result.seconds,
        cpu_seconds=result.cpu_seconds,
        setup_seconds=child.told.get("clock_started_at", child.ended_at) - child.started_at,
        allocation_seconds=refereeing.allocation_seconds(problem, solutions),
        follower_use=child.told.get("follower_use", ""),
        own_follower_values=refereeing.own_follower_values(problem, solutions),
        budgeted=silence_limit_s is None,
        bound_only=form is not None and form.bound_only,
        counts=result.counts,
        bounds=result.bounds,
        details=details,
        incumbents=[
            Incumbent(seconds, each.verdict.value, each.verdict.certified, counts)
            for (seconds, _, counts), each in zip(result.incumbents, solutions, strict=True)
        ],
        verdict=last,
        solutions=solutions,
    )


def _trimmed(details: dict[str, Any]) -> dict[str, Any]:
    """A policy that notes every decision would otherwise fill the folder and the memory."""
    too_long = f"left out: more than {_DETAIL_LENGTH:,} characters"
    return {
        name: value if len(json.dumps(value)) <= _DETAIL_LENGTH else too_long
        for name, value in details.items()
    }


def _solve(
    problem: Problem, entrant: Entrant, seed: int, journal: Journal, tell: processes.Tell
) -> Outcome:
    """The solver's side of the trial."""
    if entrant.training and (failure := entrant.training.failure):
        return Outcome(status=failure.status, message=failure.message)
    _seed_global_generators(seed, problem)
    try:
        solver = _choose(preparation.candidates(entrant), problem)
        if isinstance(solver, str):
            return Outcome(status="unsupported", message=solver)
        solver.prepare()
        solver.set_up(problem)
    except (Exception, SystemExit) as error:
        status: Status = "crashed" if isinstance(error, MemoryError) else "error"
        return Outcome(status=status, message=traceback.format_exc())
    _touch_reporting(problem, journal)
    tell(
        {
            "follower_use": str(solver.follower_use),
            "setup_cpu_seconds": time.process_time(),
            "clock_started_at": time.monotonic(),
        }
    )
    return execute(solver, problem, journal, seed)


def _seed_global_generators(seed: int, problem: Problem) -> None:
    """Like `run.rng`, they differ on each instance."""
    name_hash = zlib.crc32(problem.name.encode())
    random.seed(seed << 32 | name_hash)
    np.random.seed([seed % 2**32, name_hash, seed >> 32])  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(zlib.crc32(str(seed).encode(), name_hash))


def _choose(candidates: list[Solver], problem: Problem) -> Solver | str:
    try:
        registry.posed(candidates, problem)
    except InputError as error:  # Why no problem of the solver's kind derives from this one.
        return str(error)
    return registry.choose(candidates, problem)


def _touch_reporting(problem: Problem, journal: Journal) -> None:
    """A fork copies memory as it is first used, which would dominate a fast solver's time."""
    if isinstance(problem, BilevelProblem):
        rehearsal = Run(problem, Journal(journal.checkpoints_s[-1], problem.packed_size_bytes), 0)
        rehearsal.report(problem.solution(problem.leader.space.lower))


def _outcome(child: Child, watch: _Watch) -> Outcome:
    if child.result is not None:
        return Outcome(**child.result)
    setup_cpu_s = child.told.get("setup_cpu_seconds", child.cpu_seconds)
    return Outcome(
        status="timeout" if child.stopped else "crashed",
        message=watch.reason(child) if child.stopped else f"its process {child.cause_of_death}",
        seconds=child.ended_at - child.told.get("clock_started_at", child.ended_at),
        cpu_seconds=max(child.cpu_seconds - setup_cpu_s, 0),
    )
