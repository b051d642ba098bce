"""Tests that every solver should pass, for pytest. Inherit them, and name the solver:

class TestMine(SolverConformance):
    solver = "mine.py"
"""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import pytest

import bilevel
from bilevel import BilevelProblem, Problem, Verdict
from bilevel.admission import AdmissionProblem
from bilevel.judging import CERTIFIED_GAP
from bilevel.problem import sign
from solvers import registry
from solvers.base import Solver
from solvers.result import Result, solve

_RIVALS = 8
"""Random decisions that a bound is tried against."""


class SolverConformance:
    """Each test runs on those of `problems` that the solver accepts."""

    solver: ClassVar[str | os.PathLike[str]]
    """A name or a file, with options if it needs them, as the commands take it."""
    problems: ClassVar[Sequence[str]] = ("paper", "smd1", "moore-bard-1990", "scenario-1")
    budget_s: ClassVar[float] = 0.2
    grace_s: ClassVar[float] = 0.5
    """How far past its budget it may work. Only CPU time counts, so load cannot fail it."""
    max_evaluations: ClassVar[int] = 200
    longest_s: ClassVar[float] = 60.0
    """The budget of a run that should end by `max_evaluations`, or by itself."""

    def test_it_accepts_a_problem(self) -> None:
        assert self._cases(), f"it declines all of {self.problems}: set `problems`"

    def test_it_keeps_to_its_budget(self) -> None:
        for problem, solver in self._cases():
            if solver.budgeted:
                result = _without_failure(solve(problem, solver, self.budget_s))
                assert result.cpu_seconds <= self.budget_s + self.grace_s, (
                    f"on {problem.name} it worked for {result.cpu_seconds:.2f} s of a budget of "
                    f"{self.budget_s} s: return once run.remaining is 0"
                )

    def test_it_repeats_under_a_seed_and_max_evaluations(self) -> None:
        for problem, first in self._limited_runs():
            assert first.seconds < self.longest_s, (
                f"on {problem.name} it ran for its whole budget and not for max_evaluations"
            )
            second = self._limited_run(problem)
            assert (first.solution, first.counts) == (second.solution, second.counts), (
                f"two runs on {problem.name} with one seed differ: draw only from run.rng, and "
                "let no choice depend on the clock"
            )

    def test_it_reports_solutions_of_a_valid_shape(self) -> None:
        for problem, result in self._limited_runs():
            assert result.status in ("ok", "infeasible"), f"on {problem.name}: {result.message}"
            for incumbent in result.incumbents[-1:]:
                bilevel.referee(problem, incumbent.solution)

    def test_no_refereed_value_contradicts_its_bounds(self) -> None:
        for problem, result in self._limited_runs():
            if result.bound is None and result.status != "infeasible":
                continue
            verdicts = _rivals(problem, result)
            values = [each.value for each in verdicts if each.certified] + [problem.optimum]
            for value in (value for value in values if value is not None):
                assert result.status != "infeasible", f"{problem.name} has a solution"
                assert result.bound is not None
                excess = sign(problem.sense) * (value - result.bound)
                assert excess <= CERTIFIED_GAP * max(1.0, abs(value)), (
                    f"its bound on {problem.name} is {result.bound}, yet {value} can be earned"
                )

    @classmethod
    @functools.cache
    def _cases(cls) -> list[tuple[Problem, Solver]]:
        candidates = registry.create(cls.solver)
        pairs = [(each, registry.choose(candidates, each)) for each in map(_instance, cls.problems)]
        return [(problem, solver) for problem, solver in pairs if isinstance(solver, Solver)]

    @classmethod
    @functools.cache
    def _limited_runs(cls) -> list[tuple[Problem, Result]]:
        if not cls._cases():
            pytest.skip("it accepts none of the problems")
        return [(problem, cls._limited_run(problem)) for problem, _ in cls._cases()]

    @classmethod
    def _limited_run(cls, problem: Problem) -> Result:
        source, options = registry.parse(cls.solver)
        options = {"max_evaluations": str(cls.max_evaluations)} | options
        text = f"{source}:" + ",".join(f"{option}={value}" for option, value in options.items())
        return _without_failure(solve(problem, text, cls.longest_s, seed=1))


@functools.cache
def _instance(source: str) -> Problem:
    return bilevel.instances(source, 1, purpose="validation")[0]


def _without_failure(result: Result) -> Result:
    assert result.status not in ("error", "crashed"), result.message
    return result


def _rivals(problem: Problem, result: Result) -> Iterator[Verdict]:
    """Verdicts on the solver's own last solution, and on decisions of no skill."""
    rng = np.random.default_rng(0)
    solutions = [incumbent.solution for incumbent in result.incumbents[-1:]]
    if isinstance(problem, BilevelProblem):
        rows = problem.leader.space.sample(rng, _RIVALS)
        problem.repair_leader(rows)
        solutions += map(problem.solution, rows)
    elif isinstance(problem, AdmissionProblem):
        solutions.append(problem.solution(np.ones(len(problem.trace), bool)))
    return (bilevel.referee(problem, solution) for solution in solutions)
