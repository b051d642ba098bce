"""The reference cells with their best known values, and a solver's row in the printed table."""

import functools
import json
from pathlib import Path
from statistics import mean, median

import numpy as np

import bilevel
import solvers

DATA = Path(__file__).parents[1] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())


@functools.cache
def cells():
    return [bilevel.load(DATA / "instances" / f"{name}.json") for name in EXPECTED]


def expected(problems, key="value"):
    return np.array([EXPECTED[problem.name][key] for problem in problems])


def refereed(problems, solutions):
    return [bilevel.referee(p, each).value for p, each in zip(problems, solutions, strict=True)]


def timed(benchmark, problems, solver, budget_s):
    """One benchmark round for each problem. Gives the results."""
    solvers.solve(problems[0], solver, budget=0.01)
    results, waiting = [], iter(problems)
    benchmark.pedantic(
        lambda: results.append(solvers.solve(next(waiting), solver, budget_s)), rounds=len(problems)
    )
    return results


def show(summary, label, problems, results):
    """Add a row to the table, and give the mean refereed value."""
    assert {result.status for result in results} == {"ok"}
    verdicts = [bilevel.referee(p, r.solution) for p, r in zip(problems, results, strict=True)]
    assert all(verdict.feasible for verdict in verdicts)
    values, note = [verdict.value for verdict in verdicts], f"{len(results)} instances"
    if known := problems[0].name in EXPECTED:
        note += f", {mean(values / expected(problems)):.1%} of the best known"
    if all(verdict.claimed_value is not None for verdict in verdicts):
        note += f", claimed {mean(verdict.claimed_value for verdict in verdicts):.2f}"
    if known and label == "milp":
        off = [result.bound for result in results] / expected(problems, "plain_relaxation") - 1
        note += f", bound within {abs(off).max():.3%} of the reference"
    summary.value(label, value=mean(values), seconds=median(r.seconds for r in results), note=note)
    return mean(values)
