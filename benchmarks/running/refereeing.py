"""What is worked out from a trial's reports, after its clock and outside its process."""

import time

import numpy as np

from benchmarks.results.records import Refereed
from bilevel import BilevelProblem, Problem, Verdict, referee
from solvers.result import Result


def refereed(problem: Problem, result: Result) -> list[Refereed]:
    verdicts: dict[bytes, Verdict] = {}
    incumbents = []
    for seconds, solution, counts in result.incumbents:
        if (packed := problem.pack(solution)) not in verdicts:
            verdicts[packed] = referee(problem, solution)
        incumbents.append(
            Refereed(seconds=seconds, solution=solution, counts=counts, verdict=verdicts[packed])
        )
    return incumbents


def allocation_seconds(problem: Problem, incumbents: list[Refereed]) -> float | None:
    """The time of the last report, plus one follower call if it came with no valid response."""
    if not isinstance(problem, BilevelProblem) or not _ends_feasible(incumbents):
        return None
    last = incumbents[-1]
    leader, response = problem.read_solution(last.solution)
    if response is not None and not last.verdict.response_violations:
        return last.seconds
    start = time.perf_counter()
    problem.respond(leader)
    return last.seconds + time.perf_counter() - start


def own_follower_values(problem: Problem, incumbents: list[Refereed]) -> list[float | None] | None:
    """Each follower's objective under the solver's own last response; None where it is invalid."""
    if not isinstance(problem, BilevelProblem) or not _ends_feasible(incumbents):
        return None
    leader, response = problem.read_solution(incumbents[-1].solution)
    if response is None:
        return None
    with np.errstate(all="ignore"):  # A response out of bounds may leave a formula's domain.
        (values,), (violation,) = problem.evaluate_followers(leader, response)
    valid = np.isfinite(values) & (violation == 0)
    return [float(value) if ok else None for value, ok in zip(values, valid, strict=True)]


def _ends_feasible(incumbents: list[Refereed]) -> bool:
    return bool(incumbents) and incumbents[-1].verdict.feasible
