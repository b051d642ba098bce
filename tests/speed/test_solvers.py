"""Each solver family's refereed value beside its time, and NBLEA against a plain nested GA."""

import json
from pathlib import Path
from statistics import mean, median

import pytest

import bilevel
import solvers
from tests.speed.nested_ga import NestedGa

DATA = Path(__file__).parents[1] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())
BUDGET_S = 2.0
PEER_INSTANCES = 4
PEER_BUDGET_S = 3600.0


@pytest.fixture(scope="module")
def problems():
    return [bilevel.load(DATA / "instances" / f"{name}.json") for name in EXPECTED]


def timed(benchmark, problems, solver):
    """One benchmark round for each problem. Gives the results."""
    solvers.solve(problems[0], solver, budget=0.01)
    results, waiting = [], iter(problems)
    benchmark.pedantic(
        lambda: results.append(solvers.solve(next(waiting), solver, BUDGET_S)), rounds=len(problems)
    )
    return results


def show(summary, label, problems, results):
    """Add a row to the table, and give the mean refereed value."""
    assert {result.status for result in results} == {"ok"}
    verdicts = [bilevel.referee(p, r.solution) for p, r in zip(problems, results, strict=False)]
    assert all(verdict.feasible for verdict in verdicts)
    known = [entry["value"] for entry in EXPECTED.values()]
    share = mean(verdict.value / best for verdict, best in zip(verdicts, known, strict=False))
    note = f"{len(results)} instances, {share:.1%} of the best known"
    if all(verdict.claimed_value is not None for verdict in verdicts):
        note += f", claimed {mean(verdict.claimed_value for verdict in verdicts):.2f}"
    if results[0].bound is not None:
        plain = [entry["plain_relaxation"] for entry in EXPECTED.values()]
        off = max(abs(r.bound / value - 1) for r, value in zip(results, plain, strict=False))
        note += f", bound within {off:.3%} of the reference"
    value = mean(verdict.value for verdict in verdicts)
    summary.value(label, value=value, seconds=median(r.seconds for r in results), note=note)
    return value


@pytest.mark.parametrize(
    "name", ["equal", "demand", "max-rate", "random", "fixed", "milp", "nblea", "nblea-exact"]
)
def test_value_beside_time(benchmark, summary, problems, name):
    show(summary, name, problems, timed(benchmark, problems, name))


def follower_evaluations_per_cpu_s(results):
    return sum(r.counts.follower_evaluations for r in results) / sum(r.cpu_seconds for r in results)


def test_nblea_against_a_nested_ga(benchmark, summary, problems):
    problems = problems[:PEER_INSTANCES]
    ours = timed(benchmark, problems, "nblea:population=20,follower_population=20")
    solvers.solve(problems[0], NestedGa(generations=1, follower_generations=2), PEER_BUDGET_S)
    theirs = [solvers.solve(problem, NestedGa(), PEER_BUDGET_S) for problem in problems]
    summary.ratio(
        "nblea, speed",
        "nested pymoo GA",
        ours=follower_evaluations_per_cpu_s(ours),
        theirs=follower_evaluations_per_cpu_s(theirs),
        unit="follower evaluations per CPU s",
        more_is_better=True,
    )
    summary.ratio(
        f"nblea in {BUDGET_S:g} s",
        "nested pymoo GA, 20 × 20",
        ours=show(summary, "nblea, 20 members", problems, ours),
        theirs=show(summary, "nested pymoo GA", problems, theirs),
        unit="refereed value",
        more_is_better=True,
    )
