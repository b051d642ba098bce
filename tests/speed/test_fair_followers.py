"""The proportional-fair and max-min followers against SCIP, and the time of a verdict."""

import statistics
import timeit

import numpy as np
import pytest

import bilevel
from tests.bilevel.slicing.real_sizes import DECISIONS, decision
from tests.speed.scip_follower import allocation_model

pytestmark = pytest.mark.parametrize("objective", ["proportional-fair", "max-min"])

SCIP_LIMIT_S = 0.7
"""A solve that is stopped here counts as this long, in SCIP's favour."""


def scip_model(scip, problem, owner, subchannels, budget_w):
    """Both are convex. In SCIP's favour, it is not asked for the leader's best tie."""
    cell = problem.cell
    model, rates, _ = allocation_model(scip, cell, owner, subchannels, budget_w)
    if problem.file.follower_objective == "max-min":
        value = model.addVar()
        for user, rate in rates.items():
            model.addCons(value * cell.desired_rate_mbps[user] <= rate)
    else:
        value = 0
        for rate in rates.values():
            granted, utility = model.addVar(), model.addVar()
            model.addCons(granted <= rate)
            model.addCons(utility <= scip.log(1 + 1000 / cell.min_rate_mbps[owner] * granted))
            value += utility
    model.setObjective(value, "maximize")
    model.setParam("limits/time", SCIP_LIMIT_S)
    return model


def test_fair_follower_against_scip(benchmark, summary, peer, objective):
    scip, ours_s, theirs_s = peer("pyscipopt"), [], []
    for plain in bilevel.instances("paper", 3):
        problem, owners = plain.with_follower(objective), np.arange(20) % 3
        for owner in range(3):
            leader = np.r_[np.where(owners == owner, owner, -1), 4.0, 4.0, 4.0][np.newaxis]
            value = problem.evaluate_followers(leader, problem.respond(leader).rows)[0][0, owner]
            ours_s.append(timeit.timeit(lambda p=problem, x=leader: p.respond(x), number=100) / 100)
            model = scip_model(scip, problem, owner, np.flatnonzero(owners == owner), 4.0)
            theirs_s.append(timeit.timeit(model.optimize, number=1))
            assert model.getPrimalbound() - 1e-4 <= value <= model.getDualbound() + 1e-4
    benchmark(problem.respond, leader)
    medians = {"ours": statistics.median(ours_s), "theirs": statistics.median(theirs_s)}
    summary.ratio(f"{objective} follower, one slice", "SCIP", **medians, unit="s, median")


ROUNDS = {"paper": 100, "uma": 100, "umi": 100, "medium": 20, "large": 5}


@pytest.mark.parametrize("preset", ROUNDS)
def test_fair_verdict(benchmark, preset, objective):
    """Each round is another decision, so the table's Max is the worst of them."""
    rng, verdicts = np.random.default_rng(0), []
    problems = [p.with_follower(objective) for p in bilevel.instances(preset, ROUNDS[preset] // 5)]
    waiting = ((p, p.solution(decision(kind, p, rng)[0])) for p in problems for kind in DECISIONS)

    def verdict(problem, solution):
        verdicts.append(bilevel.referee(problem, solution))

    benchmark.pedantic(verdict, setup=lambda: (next(waiting), {}), rounds=ROUNDS[preset])
    certified, gaps = np.mean([v.certified for v in verdicts]), [v.follower_gap for v in verdicts]
    benchmark.extra_info.update(certified=certified, most_gap=max(gaps))
    assert certified == 1 or preset == "large"
    assert max(gaps) < 0.01
