"""The exact follower against SCIP, and the time of a verdict."""

import statistics
import timeit

import numpy as np
import pytest

import bilevel
from bilevel.catalog import from_document
from bilevel.slicing.presets import paper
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
            assert model.getPrimalbound() - 1e-4 <= value <= model.getDualbound() + 1e-4
    benchmark(problem.respond, whole)
    medians = {"ours": statistics.median(ours_s), "theirs": statistics.median(theirs_s)}
    summary.ratio("exact follower, one slice", "SCIP", **medians, unit="s, median")


def _flat(document):
    for network_slice in document["slices"]:
        for user in network_slice["users"]:
            user["gain_db"] = user["gain_db"][:1] * len(user["gain_db"])
    return document


def _low_snr_with_cap(document):
    for network_slice in document["slices"]:
        network_slice["min_rate_mbps"] /= 8
        for user in network_slice["users"]:
            user["desired_rate_mbps"] /= 8
            user["gain_db"] = [gain - 50 for gain in user["gain_db"]]
    return document | {"max_spectral_efficiency": 4.4}


@pytest.mark.parametrize(
    ("change", "scale"),
    [(dict, 1), (_flat, 1), (_low_snr_with_cap, 1), (dict, 10)],
    ids=["paper", "flat gains", "low SNR with cap", "ten times the size"],
)
def test_verdict(benchmark, change, scale):
    """Each round is another instance and decision, so the table's Max is the worst of them."""
    rng, indices = np.random.default_rng(0), iter(range(1000))

    def next_case():
        problem = from_document(change(paper(index=next(indices), scale=scale).document()))
        return (problem, problem.solution(random_decision(problem, rng)[0])), {}

    def verdict(problem, solution):
        assert bilevel.referee(problem, solution).follower_gap <= (1e-6 if scale == 1 else 1e-2)

    benchmark.pedantic(verdict, setup=next_case, rounds=300 if scale == 1 else 10, warmup_rounds=1)
