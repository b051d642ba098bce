"""What is worked out from a trial's reports, after its clock and outside its process."""

import time

import numpy as np

from benchmarks.results.records import Refereed
from bilevel import BilevelProblem, Problem, Verdict, referee
from solvers.result import Result


def refereed(problem: Problem, result: Result) -> list[Refereed]:
    verdicts: dict[bytes, Verdict] = {}
    solutions = []
    for seconds, solution, _ in result.incumbents:
        if (packed := problem.pack(solution)) not in verdicts:
            verdicts[packed] = referee(problem, solution)
        solutions.append(Refereed(seconds=seconds, solution=solution, verdict=verdicts[packed]))
    return solutions


def allocation_seconds(problem: Problem, solutions: list[Refereed]) -> float | None:
    """The time of the last report, plus one follower call if it came with no valid response."""
    if not isinstance(problem, BilevelProblem) or not _ends_feasible(solutions):
        return None
    last = solutions[-1]
    leader, response = problem.read_solution(last.solution)
    if response is not None and not last.verdict.response_violations:
        return last.seconds
    start = time.perf_counter()
    problem.respond(leader)
    return last.seconds + time.perf_counter() - start


def own_follower_values(problem: Problem, solutions: list[Refereed]) -> list[float | None] | None:
    """Each follower's objective under the solver's own last response; None where it is invalid."""
    if not isinstance(problem, BilevelProblem) or not _ends_feasible(solutions):
        return None
    leader, response = problem.read_solution(solutions[-1].solution)
    if response is None:
        return None
    with np.errstate(all="ignore"):  # A response out of bounds may leave a formula's domain.
        (values,), (violation,) = problem.evaluate_followers(leader, response)
    valid = np.isfinite(values) & (violation == 0)
    return [float(value) if ok else None for value, ok in zip(values, valid, strict=True)]


def _ends_feasible(solutions: list[Refereed]) -> bool:
    return bool(solutions) and solutions[-1].verdict.feasible
