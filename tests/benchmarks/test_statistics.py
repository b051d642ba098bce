"""Scores, intervals and the wording of findings, against values worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest

from benchmarks import statistics
from benchmarks.records import Record, refute_false_proofs
from benchmarks.reporting.findings import findings, health
from tests.benchmarks.scored import group, record

UNSUPPORTED = Record(status="unsupported")
NOTHING = Record(status="no_solution")


def finals(scored):
    return {standing.label: standing.final.tolist() for standing in scored.standings}


def headline(**solvers):
    return findings(group(**solvers))[0].text


def test_the_interval_is_close_to_students():
    # 1 to 30: the mean is 15.5, the standard error 1.607, and t(29) = 2.045.
    estimate = statistics.estimate(pd.Series(np.arange(1.0, 31)))
    assert estimate == pytest.approx((15.5, 12.21, 18.79, 30), abs=0.25)
    assert estimate == statistics.estimate(pd.Series(np.arange(1.0, 31)))


def test_the_interval_covers_the_true_mean_on_ten_units():
    low, high = statistics.band(np.random.default_rng(0).normal(size=(10, 1500)))
    assert ((low < 0) & (high > 0)).mean() == pytest.approx(0.95, abs=0.02)


def test_one_unit_has_no_interval():
    estimate = statistics.estimate(pd.Series([3.0, math.nan]))
    assert estimate == pytest.approx((3, math.nan, math.nan, 1), nan_ok=True)


def test_seeds_are_averaged_before_instances():
    assert finals(group(a=[[1, 3], [10, 20]])) == {"a": [2, 15]}
    assert "not enough data" in headline(a=[[9] * 20] * 2, b=[[1] * 20] * 2)


def test_on_a_single_instance_the_seeds_are_the_units():
    assert finals(group(a=[[1, 3]])) == {"a": [1, 3]}


def test_quality_is_the_latest_recommendation_and_not_the_best():
    scored = group(a=[record((0.002, 8), (0.05, None), (0.5, 5))])
    (standing,) = scored.standings
    at = [scored.checkpoint(seconds) for seconds in (0.001, 0.01, 0.1, 1)]
    assert standing.scores[0, at].tolist() == [0, 8, 0, 5]
    assert standing.answered[0, at].tolist() == [False, True, False, True]


def test_a_failure_scores_zero_or_the_worst_value_and_ranks_last():
    assert finals(group(a=[NOTHING, 10], b=[4, 4])) == {"a": [0, 10], "b": [4, 4]}
    minimised = finals(group("min", None, a=[NOTHING], b=[7], c=[2]))
    assert list(minimised.items()) == [("c", [2]), ("b", [7]), ("a", [7])]


def test_running_only_the_easy_instances_gains_nothing():
    ranked = finals(group(picky=[90, UNSUPPORTED], thorough=[100, 10]))
    assert list(ranked.items()) == [("thorough", [100, 10]), ("picky", [90])]


def test_gaps_use_the_tightest_built_in_bound():
    scored = group(a=[record(8, bound=10)], b=[record(5, bound=20)], user=[record(1, bound=9)])
    gaps = [standing.gaps.iloc[0, -1] for standing in scored.standings]
    assert gaps == pytest.approx([0.2, 0.5, 0.9])
    assert scored.bound_sources == ["a"]


@pytest.mark.parametrize(
    ("bound", "other", "sense", "optimum", "status"),
    [
        (9.99999999, record(10), "max", None, "ok"),
        (9.9999, record(10), "max", None, "error"),
        (9, record(10, (0.5, 1)), "max", None, "error"),
        (9, record(10, certified=False), "max", None, "ok"),
        (9, record(10), "min", None, "ok"),
        (9, record(10), "min", 0.0, "error"),
    ],
)
def test_only_a_certified_value_refutes_a_bound(bound, other, sense, optimum, status):
    checked, _ = refute_false_proofs([record(bound=bound), other], sense, optimum)
    assert (checked.status, checked.bound) == (status, bound if status == "ok" else None)


def test_still_improving_needs_a_late_gain():
    scored = group(late=[record(5, (0.9, 6))], early=[record(5, (0.1, 5.5))])
    assert [standing.still_improving for standing in scored.standings] == [True, False]


def test_a_winner_needs_a_paired_difference_that_excludes_zero():
    values = np.arange(10.0, 90, 10)
    assert headline(a=values, b=values + 1).startswith("b is best")
    assert "by 1.00 " in headline(a=values, b=values + 1)
    assert headline(sense="min", a=values, b=values + 1).startswith("a is best")
    assert "no clear winner" in headline(a=values, b=values + np.tile([3, -2], 4))
    assert "no clear winner" in headline(a=values, b=values * (1 + 1e-14))
    assert "not enough data" in headline(a=values[:5], b=values[:5] + 1)


def test_the_finding_says_when_trials_lacked_a_whole_core():
    def last_finding(cpu_seconds):
        timed = record(1).model_copy(update={"cpu_seconds": cpu_seconds})
        return health([group(a=[timed])])[-1].text

    assert "50% of a core" in last_finding(0.5)
    assert "of a core" not in last_finding(0.99)
