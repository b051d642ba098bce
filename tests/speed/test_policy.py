"""`policy`: its value beside its time, at other sizes, and with parts of the network silenced."""

import json
from pathlib import Path
from statistics import mean, median

import numpy as np
import pytest

import bilevel
import solvers
from rl import models
from rl.slicing.policy import solver
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.features import LEVELS

DATA = Path(__file__).parents[1] / "data" / "slicing"
EXPECTED = json.loads((DATA / "expected.json").read_text())
ONE_PASS = "policy:samples=0"
PEER_BUDGET_S = 0.5
HEADS = ("coverage", "shares", "rate corrections", "favours")


@pytest.fixture(scope="module")
def problems():
    return [bilevel.load(DATA / "instances" / f"{name}.json") for name in EXPECTED]


def timed(benchmark, problems, name, budget_s):
    results, waiting = [], iter(problems)
    benchmark.pedantic(
        lambda: results.append(solvers.solve(next(waiting), name, budget_s)), rounds=len(problems)
    )
    return results


def values(problems, solutions):
    return [bilevel.referee(p, each).value for p, each in zip(problems, solutions, strict=True)]


def show(summary, label, problems, results, known=None):
    earned = values(problems, [result.solution for result in results])
    note = f"{len(problems)} instances"
    if known:
        note += f", {mean(np.divide(earned, known)):.1%} of the best known"
    summary.value(label, value=mean(earned), seconds=median(r.seconds for r in results), note=note)
    return mean(earned)


@pytest.mark.parametrize(
    ("name", "budget_s"), [(ONE_PASS, 1.0), ("policy:samples=200", 10.0), ("policy", 0.05)]
)
def test_value_beside_time(benchmark, summary, problems, name, budget_s):
    known = [entry["value"] for entry in EXPECTED.values()]
    show(summary, name, problems, timed(benchmark, problems, name, budget_s), known)


@pytest.mark.parametrize("peer_name", ["nblea-exact", "search"])
def test_time_to_the_value_of_one_pass(benchmark, summary, problems, peer_name):
    ours = timed(benchmark, problems, ONE_PASS, 1.0)
    target = mean(values(problems, [result.solution for result in ours]))
    theirs = [solvers.solve(problem, peer_name, PEER_BUDGET_S).incumbents for problem in problems]

    def reached(seconds):
        latest = [[i.solution for i in each if i.seconds <= seconds][-1:] for each in theirs]
        return all(latest) and mean(values(problems, [each[0] for each in latest])) >= target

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
            value=mean(values(problems, decisions)),
            seconds=benchmark.stats["median"],
            note=f"{len(problems)} paper instances, silenced: {', '.join(silent) or 'nothing'}",
        )
