"""One supervised trial: the solver runs in a process of its own, and the referee runs here."""

import gc
import random
import sys
import time
import traceback
from collections.abc import Iterable
from contextlib import redirect_stdout

import numpy as np

from benchmarks import cli
from benchmarks.entrants import SETUP_LIMIT_S, Entrant
from benchmarks.records import Record, Refereed
from benchmarks.running import processes
from benchmarks.running.processes import Child
from bilevel import BilevelProblem, Problem, Verdict, referee
from solvers import Run, registry
from solvers.journal import Journal
from solvers.result import Outcome, Result, Status, collect, execute

GRACE_S = 1.0
"""How long a solver may run past its budget before it is stopped."""

_MESSAGE_LENGTH = 8192


def warm_up(problems: Iterable[Problem], entrants: Iterable[Entrant]) -> None:
    """Import and compile here, once, what every forked trial would otherwise have to."""
    cli.say("Preparing the solvers. A first run compiles them, which takes up to a minute.")
    with redirect_stdout(sys.stderr):
        for problem in {type(problem): problem for problem in problems}.values():
            if isinstance(problem, BilevelProblem):
                _exercise(problem)
        for entrant in entrants:
            for solver in registry.create(entrant.spec) if entrant.built_in else ():
                solver.prepare()
    gc.freeze()  # Or a trial's first full collection would copy all of this process's memory.


def _exercise(problem: BilevelProblem) -> None:
    """Call everything that a solver or the referee may ask of this type of problem."""
    leader = problem.leader.space.sample(np.random.default_rng(0), 1)
    problem.repair_leader(leader)
    follower = problem.respond(leader).rows
    problem.repair_follower(leader, follower)
    problem.evaluate(leader, follower)
    referee(problem, problem.solution(leader[0], follower[0]))


def run(problem: Problem, entrant: Entrant, seed: int, budget_s: float) -> Record:
    """Whatever the solver does, or its solution does to the referee, this gives a record."""
    try:
        return _supervise(problem, entrant, seed, budget_s)
    except Exception:
        return Record(status="error", message=traceback.format_exc())


def _supervise(problem: Problem, entrant: Entrant, seed: int, budget_s: float) -> Record:
    journal = Journal(budget_s, problem.packed_size_bytes)
    child = processes.isolate(
        lambda tell: vars(_solve(problem, entrant, seed, journal, tell)),
        lambda child: _deadline(child, budget_s),
    )
    result = collect(problem, journal, _outcome(child))
    incumbents = _refereed(problem, result)
    status, message = result.status, result.message
    if status == "ok" and not (last := incumbents[-1].verdict).feasible:
        status, message = "no_solution", f"its last solution breaks {', '.join(last.violations)}"
    return Record(
        status=status,
        message=message[-_MESSAGE_LENGTH:],
        log=child.log.decode(errors="replace"),
        seconds=result.seconds,
        cpu_seconds=result.cpu_seconds,
        setup_seconds=child.told.get("clock_started_at", child.ended_at) - child.started_at,
        allocation_seconds=_allocation_seconds(problem, incumbents),
        follower_use=child.told.get("follower_use", ""),
        counts=result.counts,
        bounds=result.bounds,
        details=result.details,
        incumbents=incumbents,
    )


def _deadline(child: Child, budget_s: float) -> float:
    """When the supervisor stops the solver's process."""
    if "clock_started_at" in child.told:
        return child.told["clock_started_at"] + budget_s + GRACE_S
    return child.started_at + SETUP_LIMIT_S


def _solve(
    problem: Problem, entrant: Entrant, seed: int, journal: Journal, tell: processes.Tell
) -> Outcome:
    """The solver's side of the trial."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002  For solvers that use the global generators.
    try:
        solver = registry.choose(registry.create(entrant.spec), problem)
        if isinstance(solver, str):
            return Outcome(status="unsupported", message=solver)
        solver.prepare()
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


def _touch_reporting(problem: Problem, journal: Journal) -> None:
    """A fork copies memory as it is first used, which would dominate a fast solver's time."""
    if isinstance(problem, BilevelProblem):
        rehearsal = Run(problem, Journal(journal.checkpoints_s[-1], problem.packed_size_bytes), 0)
        rehearsal.report(problem.solution(problem.leader.space.lower))


def _outcome(child: Child) -> Outcome:
    if child.result is not None:
        return Outcome(**child.result)
    on_clock = "clock_started_at" in child.told
    if not child.stopped:
        message = f"its process {child.cause_of_death}"
    elif on_clock:
        message = f"it was stopped {GRACE_S:g} s after its budget"
    else:
        message = f"it was stopped after {SETUP_LIMIT_S:g} s of set-up"
    return Outcome(
        status="timeout" if child.stopped else "crashed",
        message=message,
        seconds=child.ended_at - child.told.get("clock_started_at", child.ended_at),
        cpu_seconds=max(child.cpu_seconds - child.told["setup_cpu_seconds"], 0) if on_clock else 0,
    )


def _refereed(problem: Problem, result: Result) -> list[Refereed]:
    verdicts: dict[bytes, Verdict] = {}
    incumbents = []
    for seconds, solution, counts in result.incumbents:
        if (packed := problem.pack(solution)) not in verdicts:
            verdicts[packed] = referee(problem, solution)
        incumbents.append(
            Refereed(seconds=seconds, solution=solution, counts=counts, verdict=verdicts[packed])
        )
    return incumbents


def _allocation_seconds(problem: Problem, incumbents: list[Refereed]) -> float | None:
    """The time of the last report, plus one follower call if it came with no valid response."""
    if not incumbents or not (last := incumbents[-1]).verdict.feasible:
        return None
    if isinstance(problem, BilevelProblem):
        leader, response = problem.read_solution(last.solution)
        if response is None or last.verdict.response_violations:
            start = time.perf_counter()
            problem.respond(leader)
            return last.seconds + time.perf_counter() - start
    return last.seconds
