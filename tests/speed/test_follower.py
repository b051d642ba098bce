"""The exact follower against SCIP, and the time of a verdict."""

import statistics
import timeit

import numpy as np
import pytest

import bilevel
from bilevel.judging import CERTIFIED_GAP
from tests.bilevel.slicing.real_sizes import CONDITIONS, cases
from tests.speed.scip_follower import build_model

SCIP_LIMIT_S = 5
"""A solve that is stopped here counts as this long, in SCIP's favour."""


def random_decision(problem, rng):
    leader = problem.leader.space.sample(rng, 1)
    leader[0, : problem.subchannel_count] = rng.integers(3, size=problem.subchannel_count)
    problem.repair_leader(leader)
    return leader


def test_follower_against_scip(benchmark, summary, peer):
    scip, rng = peer("pyscipopt"), np.random.default_rng(0)
    ours_s, theirs_s = [], []
    for problem in bilevel.instances("paper", 5):
        whole, size = random_decision(problem, rng), problem.subchannel_count
        for owner in range(problem.slice_count):
            leader = whole.copy()
            leader[0, :size] = np.where(whole[0, :size] == owner, owner, -1)
            value = problem.evaluate_followers(leader, problem.respond(leader).rows)[0][0, owner]
            ours_s.append(timeit.timeit(lambda p=problem, x=leader: p.respond(x), number=100) / 100)

            subchannels = np.flatnonzero(leader[0, :size] == owner)
            model = build_model(scip, problem.cell, owner, subchannels, leader[0, size + owner])
            model.setParam("limits/time", SCIP_LIMIT_S)
            theirs_s.append(timeit.timeit(model.optimize, number=1))
            if value > model.getDualbound() + 1e-4:
                # SCIP's presolve has cut off the optimum of such a model. Solve it again, untimed.
                model.freeTransform()
                model.setParam("presolving/maxrounds", 0)
                model.optimize()
            assert model.getPrimalbound() - 1e-4 <= value <= model.getDualbound() + 1e-4
    benchmark(problem.respond, whole)
    medians = {"ours": statistics.median(ours_s), "theirs": statistics.median(theirs_s)}
    summary.ratio("exact follower, one slice", "SCIP", **medians, unit="s, median")


ROUNDS = {"paper": 200, "paper-x10": 10, "medium": 50, "large": 10}


@pytest.mark.parametrize(
    ("preset", "condition"),
    [
        *(("paper", condition) for condition in ("preset", "flat gains", "low SNR with cap")),
        ("paper-x10", "preset"),
        *((preset, condition) for preset in ("medium", "large") for condition in CONDITIONS),
    ],
)
def test_verdict(benchmark, preset, condition):
    """Each round is another decision, so the table's Max is the worst of them."""
    rounds, gaps = ROUNDS[preset], []
    waiting = cases(preset, condition, rounds + 1, "test")

    def next_case():
        problem, leader = next(waiting)
        return (problem, problem.solution(leader[0])), {}

    def verdict(problem, solution):
        gaps.append(bilevel.referee(problem, solution).follower_gap)

    benchmark.pedantic(verdict, setup=next_case, rounds=rounds, warmup_rounds=1)
    certified = np.mean(np.array(gaps) <= CERTIFIED_GAP)
    benchmark.extra_info.update(certified=certified, median_gap=np.median(gaps), most_gap=max(gaps))
    if preset == "paper" or (preset, condition) == ("medium", "preset"):
        assert certified == 1
    if condition != "SNR near 1":
        assert np.median(gaps) < 0.01
