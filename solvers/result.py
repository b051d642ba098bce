"""Running one solver on one problem, and what comes of it."""

import math
import os
import reprlib
import time
import traceback
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from bilevel import BilevelProblem, InputError, Problem
from solvers import registry
from solvers.base import Solver, is_built_in
from solvers.journal import Counts, Journal
from solvers.rehearsal import exercise
from solvers.run import Run

Status = Literal["ok", "infeasible", "no_solution", "timeout", "error", "crashed", "unsupported"]

DEFAULT_BUDGET_S = 1.0


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a call of `Solver.solve` ended. Every field is plain JSON data."""

    status: Status
    message: str = ""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    bound_only: bool = False
    """Whether the solver owes a bound, and no solution."""


class Incumbent(NamedTuple):
    """A recommendation that was the latest at a checkpoint, with the time of its report."""

    seconds: float
    solution: dict[str, Any]
    counts: Counts


@dataclass(frozen=True, kw_only=True)
class Result(Outcome):
    """What a solver reported in time. Nothing here is refereed: pass `solution` to the referee."""

    incumbents: list[Incumbent]
    bounds: list[tuple[float, float]]
    """(seconds, bound), ever tighter."""
    counts: Counts

    @property
    def solution(self) -> dict[str, Any] | None:
        return self.incumbents[-1].solution if self.incumbents else None

    @property
    def bound(self) -> float | None:
        return self.bounds[-1][1] if self.bounds else None


def open_journal(solver: Solver, problem: Problem, budget_s: float) -> Journal:
    """The journal of one trial. That of a solver with no budget takes reports at any time."""
    return Journal(budget_s if solver.budgeted else math.inf, problem.packed_size_bytes)


def execute(solver: Solver, problem: Problem, journal: Journal, seed: int) -> Outcome:
    """Start the clock and run a prepared solver, which reports into `journal`."""
    solver.set_up(problem)
    cpu_start_s = time.process_time()
    run = Run(problem, journal, seed, solver.options.max_evaluations)
    status: Status = "ok"
    failure = None
    try:
        solver.solve(problem, run)
    except (Exception, SystemExit) as error:
        failure = error
    seconds, cpu_seconds = run.elapsed, time.process_time() - cpu_start_s
    if failure is not None:
        status = "crashed" if isinstance(failure, MemoryError) else "error"
    elif run.proved_infeasible:
        status = "infeasible"
    return Outcome(
        status=status,
        message="".join(traceback.format_exception(failure)) if failure is not None else "",
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        details=run.details,
        bound_only=solver.bound_only,
    )


def collect(problem: Problem, journal: Journal, outcome: Outcome) -> Result:
    """Join an outcome with what the journal holds, also when the solver's process is gone."""
    incumbents = [
        Incumbent(entry.seconds, problem.unpack(entry.packed), entry.counts)
        for entry in journal.solutions()
    ]
    fields = vars(outcome)
    if outcome.status == "ok" and not (incumbents or (outcome.bound_only and journal.bounds())):
        fields = fields | {"status": "no_solution", "message": "nothing was reported in time"}
    return Result(**fields, incumbents=incumbents, bounds=journal.bounds(), counts=journal.counts())


def solve(
    problem: Problem,
    solver: str | os.PathLike[str] | Solver,
    budget: float = DEFAULT_BUDGET_S,
    seed: int = 0,
) -> Result:
    """Run a solver in this process for `budget` seconds.

    `solver` is a Solver, a name, `name:option=value,…` or the path of a `.py` file. Nothing stops
    one that ignores its budget, but what it reports late does not count.

    An admission solver given a slicing problem plays a trace of the derived scenario, drawn from
    `seed`. Its solution names that trace, so the referee takes it with the slicing problem too.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"problem: expected what bilevel.load gives, got {reprlib.repr(problem)}")
    if not isinstance(solver, Solver | str | os.PathLike):
        raise InputError(f"solver: expected a name, a file or a Solver's instance, got {solver!r}")
    if not 0 < budget < math.inf:
        raise InputError(f"budget: expected a positive number of seconds, got {budget}")
    if seed < 0:
        raise InputError(f"seed: expected a whole number from 0, got {seed}")
    candidates = [solver] if isinstance(solver, Solver) else registry.create(solver)
    try:
        if (derived := registry.posed(candidates, problem)) is not problem:
            (problem,) = derived.instances(1, seed)
    except InputError as error:
        return _unsupported(str(error))
    chosen = registry.choose(candidates, problem)
    if isinstance(chosen, str):
        return _unsupported(chosen)
    chosen.prepare()
    if not is_built_in(type(chosen)) and isinstance(problem, BilevelProblem):
        exercise(problem)  # Built-in solvers compile the problem's code in `prepare`.
    journal = open_journal(chosen, problem, budget)
    return collect(problem, journal, execute(chosen, problem, journal, seed))


def _unsupported(reason: str) -> Result:
    return Result(
        status="unsupported", message=reason, incumbents=[], bounds=[], counts=Counts(0, 0, 0)
    )
