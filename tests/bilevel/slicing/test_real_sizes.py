"""The follower on `medium` and `large`. Its effort is measured in work, so load cannot matter."""

import numpy as np
import pytest

import bilevel
from bilevel.judging import CERTIFIED_GAP
from bilevel.slicing import follower
from tests.bilevel.slicing.real_sizes import cases


def respond(problem, leader, work_limit):
    rows, gaps = follower.respond(problem.cell, leader, work_limit)
    values, violation = problem.evaluate_followers(leader, rows)
    assert not violation.any()
    return values[0], gaps[0]


@pytest.mark.parametrize("condition", ["preset", "flat gains", "cap", "low SNR"])
def test_a_tenth_of_the_referees_work_certifies_medium(condition):
    for problem, leader in cases("medium", condition, 100):
        assert respond(problem, leader, follower.REFEREE_WORK / 10)[1].max() <= CERTIFIED_GAP


@pytest.mark.parametrize("condition", ["preset", "low SNR", "low SNR with cap"])
def test_any_work_limit_gives_large_a_good_response_and_a_true_gap(condition):
    shortfalls, gaps = [], []
    for problem, leader in cases("large", condition, 10):
        best, gap = respond(problem, leader, follower.REFEREE_WORK / 25)
        rushed, rushed_gap = respond(problem, leader, 1.0)
        assert np.all(best <= rushed + (rushed_gap + 1e-8) * np.maximum(rushed, 1))
        shortfalls.append(1 - rushed.sum() / best.sum())
        gaps.append(gap.max())
    assert np.median(gaps) < 0.01
    assert np.mean(shortfalls) < 0.01


def test_a_rushed_follower_does_not_overlook_a_lone_winner():
    """Near an SNR of 1, a great many counts for many users have better bounds, and all fail."""
    for problem, leader in cases("large", "SNR near 1", 5):
        values, _ = respond(problem, leader, 3 * follower.SOLVER_WORK)
        for user, owner in enumerate(problem.slice_of_user):
            others_deaf = np.full_like(problem.cell.snr_per_w, 1e-12)
            others_deaf[user] = problem.cell.snr_per_w[user]
            rows, _ = follower.respond(problem.cell._replace(snr_per_w=others_deaf), leader, 1.0)
            assert problem.evaluate_followers(leader, rows)[0][0, owner] <= values[owner] + 1e-6


def test_an_unproved_large_verdict_says_so(monkeypatch):
    monkeypatch.setattr(follower, "REFEREE_WORK", 1.0)
    problem, leader = next(cases("large", "preset", 1))
    verdict = bilevel.referee(problem, problem.solution(leader[0]))
    assert verdict.feasible
    assert not verdict.certified
    assert CERTIFIED_GAP < verdict.follower_gap < 0.1
