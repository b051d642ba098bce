"""`policy`: its value beside its time, at other sizes, and with parts of the network silenced."""

from statistics import mean, median

import numpy as np
import pytest

import bilevel
import solvers
from rl import models
from rl.slicing.policy import solver
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.features import LEVELS
from tests.speed.reference import cells, refereed, show, timed

ONE_PASS = "policy:samples=0"
PEER_BUDGET_S = 0.5
HEADS = ("coverage", "shares", "rate corrections", "favours")


@pytest.mark.parametrize(
    ("name", "budget_s"), [(ONE_PASS, 1.0), ("policy:samples=200", 10.0), ("policy", 0.05)]
)
def test_value_beside_time(benchmark, summary, name, budget_s):
    show(summary, name, cells(), timed(benchmark, cells(), name, budget_s))


@pytest.mark.parametrize("peer_name", ["nblea-exact", "search"])
def test_time_to_the_value_of_one_pass(benchmark, summary, peer_name):
    problems = cells()
    ours = timed(benchmark, problems, ONE_PASS, 1.0)
    target = mean(refereed(problems, [result.solution for result in ours]))
    theirs = [solvers.solve(problem, peer_name, PEER_BUDGET_S).incumbents for problem in problems]

    def reached(seconds):
        latest = [[i.solution for i in each if i.seconds <= seconds][-1:] for each in theirs]
        return all(latest) and mean(refereed(problems, [each[0] for each in latest])) >= target

    times_s = np.geomspace(1e-3, PEER_BUDGET_S, 20)
    needed_s = next(filter(reached, times_s), None)
    summary.ratio(
        "policy, time to its single pass's mean value",
        peer_name if needed_s else f"{peer_name}, stopped short of it",
        ours=median(result.seconds for result in ours),
        theirs=needed_s or times_s[-1],
        unit="s",
    )


@pytest.mark.parametrize(
    ("preset", "count"), [("paper-k10", 30), ("paper-k40", 30), ("medium", 10), ("large", 2)]
)
def test_other_sizes(benchmark, summary, preset, count):
    problems = bilevel.instances(preset, count)
    results = timed(benchmark, problems, ONE_PASS, 10.0)
    ours = show(summary, f"{ONE_PASS} on {preset}", problems, results)
    for rule in "fixed", "demand", "max-rate":
        results = [solvers.solve(problem, rule) for problem in problems]
        if results[0].status != "unsupported":
            assert ours > show(summary, f"{rule} on {preset}", problems, results)


def test_what_each_output_is_worth(benchmark, summary):
    problems, weights = bilevel.instances("paper", 100), models.load(solver.SHIPPED).weights
    benchmark(lambda: Decoder(weights, problems[0].cell).best())
    head_of_column = np.repeat(HEADS, len(LEVELS))
    for silent in [(), *((head,) for head in HEADS), HEADS]:
        changed = weights | {"out": weights["out"] * ~np.isin(head_of_column, silent)}
        decisions = [p.solution(Decoder(changed, p.cell).best()) for p in problems]
        summary.value(
            ONE_PASS,
            value=mean(refereed(problems, decisions)),
            seconds=benchmark.stats["median"],
            note=f"{len(problems)} paper instances, silenced: {', '.join(silent) or 'nothing'}",
        )
