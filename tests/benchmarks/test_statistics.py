"""Scores, intervals and the wording of findings, against values worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.reporting.parts import paired
from benchmarks.reporting.parts.findings import findings
from benchmarks.reporting.parts.health import health
from benchmarks.results.records import Record, refute_false_proofs
from benchmarks.statistics import inference, verdicts
from tests.benchmarks.commands import words
from tests.benchmarks.scored import group, record

UNSUPPORTED = Record(status="unsupported")
NOTHING = Record(status="no_solution")


def finals(scored):
    return {standing.label: standing.final.tolist() for standing in scored.standings}


def headline(**solvers):
    return words(findings(group(**solvers))[0].text)


def test_the_interval_is_close_to_students():
    # 1 to 30: the mean is 15.5, the standard error 1.607, and t(29) = 2.045.
    estimate = inference.estimate(pd.Series(np.arange(1.0, 31)))
    assert estimate == pytest.approx((15.5, 12.21, 18.79, 30), abs=0.25)
    assert estimate == inference.estimate(pd.Series(np.arange(1.0, 31)))


def test_the_interval_covers_the_true_mean_on_ten_units():
    low, high = inference.band(np.random.default_rng(0).normal(size=(10, 1500)))
    assert ((low < 0) & (high > 0)).mean() == pytest.approx(0.95, abs=0.02)


def test_one_unit_has_no_interval():
    estimate = inference.estimate(pd.Series([3.0, math.nan]))
    assert estimate == pytest.approx((3, math.nan, math.nan, 1), nan_ok=True)


def test_seeds_are_averaged_before_instances():
    assert finals(group(a=[[1, 3], [10, 20]])) == {"a": [2, 15]}
    assert "not enough data" in headline(a=[[9] * 20] * 2, b=[[1] * 20] * 2)


def test_on_a_single_instance_the_seeds_are_the_units():
    assert finals(group(a=[[1, 3]])) == {"a": [1, 3]}
    assert headline(a=[[9] * 20], b=[[1] * 20]).startswith("One instance is not enough data")


def test_a_failure_is_not_dropped_from_the_mean_of_a_metric():
    served = record(5)
    served.verdict.metrics["income"] = 8
    (standing,) = group(a=[served, NOTHING]).standings
    assert standing.metric("income").tolist() == [8, 0]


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
    assert scored.reference(high_point=False) == (10, ["a"])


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
    late, early, slow = record(5, (0.9, 6)), record(5, (0.1, 5.5)), record((0.9, 5))
    scored = group(late=[late], early=[early], slow=[slow])
    assert [standing.still_improving for standing in scored.standings] == [True, False, False]


def test_no_answer_ranks_below_the_answer_whose_score_it_gets():
    scored = group("min", None, good=[1] * 6, poor=[2] * 6, mute=[None] * 6, moody=[None, 2] * 3)
    assert dict(verdicts.ranks(scored).means) == {"good": 1, "poor": 2.25, "moody": 3, "mute": 3.75}


def test_a_winner_needs_a_paired_difference_that_excludes_zero():
    values = np.arange(10.0, 90, 10)
    assert headline(a=values, b=values + 1).startswith("b is best")
    assert "by 1.00 " in headline(a=values, b=values + 1)
    assert headline(sense="min", a=values, b=values + 1).startswith("a is best")
    assert "no clear winner" in headline(a=values, b=values + np.tile([3, -2], 4))
    assert "no clear winner" in headline(a=values, b=values * (1 + 1e-14))
    assert "not enough data" in headline(a=values[:5], b=values[:5] + 1)


def test_the_lead_over_time_passes_only_to_a_solver_that_is_clearly_ahead():
    values = np.arange(10.0, 18)
    scored = group(
        rule=values,
        rival=[
            record((0.005, value + wobble))
            for value, wobble in zip(values, [3, -2] * 4, strict=True)
        ],
        search=[record((0.009, value - 1), (0.09, value + 4)) for value in values],
    )
    (text,) = [words(each.text) for each in findings(scored) if each.lead == "Over time."]
    assert text.startswith("The lead is held by rule from 1 ms and search from 100 ms.")


def test_the_signed_rank_test_by_hand():
    # The one loss has rank 2. Of the 64 sign patterns, 3 have a rank sum of at most 2.
    first = pd.Series([1.0, -2, 3, 4, 5, 6, 0]) + 10
    assert inference.signed_rank(first, pd.Series([10.0] * 7)) == pytest.approx(
        (5, 1, 1, (19 - 2) / 21, 2 * 3 / 64)
    )
    assert inference.signed_rank(first, first) == (0, 7, 0, 0, 1)


def test_holms_correction_by_hand():
    assert inference.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_friedmans_ranks_match_scipy_and_the_published_critical_difference():
    scores = pd.DataFrame(np.random.default_rng(0).integers(5, size=(14, 4)) + np.arange(4.0))
    ranks = inference.friedman(scores)
    assert ranks.means.tolist() == pytest.approx(stats.rankdata(-scores, axis=1).mean(axis=0))
    assert ranks.p == pytest.approx(stats.friedmanchisquare(*scores.to_numpy().T).pvalue)
    # The usual table of Nemenyi's test has q = 2.569 for four solvers.
    assert ranks.critical_difference == pytest.approx(2.569 * math.sqrt(20 / 84), abs=1e-3)
    assert math.isnan(inference.friedman(scores * 0).p)


@pytest.mark.parametrize("units", [6, 20])
@pytest.mark.parametrize("luck", ["normal", "lognormal", "poisson"])
def test_a_solver_seldom_differs_from_itself(luck, units):
    repeats, rng = 2000, np.random.default_rng(1)
    first, second = getattr(rng, luck)(size=(2, units, repeats)) + 5 * rng.normal(size=(units, 1))
    low, high = inference.band(first - second)
    found = sum(  # Nothing can be found where the interval holds zero.
        inference.is_ahead(*map(pd.Series, (a[:, place], b[:, place])))
        for a, b, places in ((first, second, low > 0), (second, first, high < 0))
        for place in np.flatnonzero(places)
    )
    assert found / repeats < 0.06
    assert found > 0 or (luck, units) == ("poisson", 6)


def test_a_few_wins_among_ties_name_no_winner():
    # Swapping gives five wins out of five once in 16 times, and six out of six once in 32.
    assert "no clear winner" in headline(a=[2] * 5 + [1] * 25, b=[1] * 30)
    assert headline(a=[2] * 6 + [1] * 24, b=[1] * 30).startswith("a is best")


def test_the_interval_is_scipys_percentile_bootstrap():
    sample = np.random.default_rng(2).lognormal(size=300)
    theirs = stats.bootstrap((sample,), np.mean, method="percentile", random_state=3)
    assert inference.band(sample) == pytest.approx(theirs.confidence_interval, rel=0.015)


@pytest.mark.parametrize("models", [2, 3, 10])
@pytest.mark.parametrize(("by_instance", "by_model"), [(1, 0), (1, 1), (0.2, 1)])
def test_intervals_cover_the_mean_over_instances_and_training_seeds(models, by_instance, by_model):
    rng, units, repeats = np.random.default_rng(0), 20, 800
    scores = by_instance * rng.normal(size=(units, 1, repeats))
    scores = scores + by_model * rng.normal(size=(models, repeats))
    scores += 0.3 * rng.normal(size=scores.shape)
    low, high = inference.band(scores.mean(axis=1), scores.mean(axis=0))
    assert 0.93 < ((low < 0) & (high > 0)).mean() < 0.99


def test_a_lead_that_training_seeds_could_undo_names_no_winner():
    # The models earn 1, 2 and 3 more everywhere: 2 ± t(2) / √3, where t(2) = 4.303.
    values = np.arange(10.0, 18)
    models = [[value + 1, value + 2, value + 3] for value in values]
    retrained, rule = group(retrained=models, rule=values).standings
    assert verdicts.lead(retrained, rule) == pytest.approx((2, -0.484, 4.484, 8), abs=1e-3)
    assert "no clear winner" in headline(retrained=models, rule=values)
    assert headline(learned=models, rule=values).startswith("learned is best")
    _, low, high = retrained.band(retrained.scores)
    assert (low[-1], high[-1]) == pytest.approx(inference.estimate(retrained.sample())[1:3])


def test_snapshots_count_by_their_block():
    values = np.arange(60.0)
    few = headline(blocks=[f"b{index // 20}" for index in range(60)], a=values + 1, b=values)
    assert "not enough data to name a winner: 3 blocks in common" in few
    assert "60 instances lie in 3 blocks" in few
    scored = group(blocks=[f"b{index // 10}" for index in range(60)], a=values + 1, b=values)
    assert finals(scored)["b"] == [4.5, 14.5, 24.5, 34.5, 44.5, 54.5]
    assert paired.tables(scored, "paired")[0].rows[0]["p"] == 2 / 2**6


def test_the_paired_table_is_against_the_best_and_counts_failures():
    values = list(np.arange(10.0, 18))
    (table,) = paired.tables(group(a=values, b=[NOTHING, *values[1:]], c=[9] * 8), "paired")
    shown = [(r["solver"], r["wins"], r["ties"], r["behind"], r["holm_p"]) for r in table.rows]
    assert shown == [("b", 1, 7, 1.25, 1), ("c", 8, 0, 4.5, 2 * 2 / 256)]
    assert not paired.tables(group(a=values[:5], b=[9] * 5), "paired")


def test_the_finding_says_when_trials_lacked_a_whole_core():
    def last_finding(cpu_seconds):
        timed = record(1).model_copy(update={"cpu_seconds": cpu_seconds})
        return health([group(a=[timed])])[-1].text

    assert "50% of a core" in last_finding(0.5)
    assert "of a core" not in last_finding(0.99)
