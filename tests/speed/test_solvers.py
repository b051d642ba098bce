"""Each solver family's refereed value beside its time, and NBLEA against a plain nested GA."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

import solvers
from tests.speed.nested_ga import NestedGa
from tests.speed.reference import cells, show, timed

BUDGET_S = 2.0
PEER_INSTANCES = 4
PEER_BUDGET_S = 3600.0


@pytest.mark.parametrize(
    "name", ["equal", "demand", "max-rate", "random", "fixed", "milp", "nblea", "nblea-exact"]
)
def test_value_beside_time(benchmark, summary, name):
    show(summary, name, cells(), timed(benchmark, cells(), name, BUDGET_S))


def follower_evaluations_per_cpu_s(results):
    return sum(r.counts.follower_evaluations for r in results) / sum(r.cpu_seconds for r in results)


def nested_ga(problem, **sizes):
    return solvers.solve(problem, NestedGa(**sizes), PEER_BUDGET_S)


def test_nblea_against_a_nested_ga(benchmark, summary):
    problems = cells()[:PEER_INSTANCES]
    ours = timed(benchmark, problems, "nblea:population=20,follower_population=20", BUDGET_S)
    nested_ga(problems[0], generations=1, follower_generations=2)
    summary.ratio(
        "nblea, speed",
        "nested pymoo GA",
        ours=follower_evaluations_per_cpu_s(ours),
        theirs=follower_evaluations_per_cpu_s([nested_ga(problems[0], generations=2)]),
        unit="follower evaluations per CPU s",
        more_is_better=True,
    )
    # Its value rests on its generations alone, so its long runs may share the machine.
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        theirs = list(pool.map(nested_ga, problems))
    summary.ratio(
        f"nblea in {BUDGET_S:g} s",
        "nested pymoo GA, 20 × 20",
        ours=show(summary, "nblea, 20 members", problems, ours),
        theirs=show(summary, "nested pymoo GA", problems, theirs),
        unit="refereed value",
        more_is_better=True,
    )
