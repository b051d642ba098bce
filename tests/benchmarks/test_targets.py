"""Shortfalls, expected times and the critical-difference diagram, against hand-worked values."""

import math

import pandas as pd
import pytest

from benchmarks.reporting import style
from benchmarks.reporting.parts import profiles, ranks
from benchmarks.statistics.inference import Ranks
from benchmarks.statistics.targets import Shortfalls
from tests.benchmarks.scored import group, record


def standing(made, label):
    return next(each for each in made.standings if each.label == label)


@pytest.mark.parametrize(("sense", "sign"), [("max", 1), ("min", -1)])
def test_misses_and_relapses_count_in_the_expected_time(sense, sign):
    late = record((0.1, sign * 95), (0.4, sign * 100))
    relapses = record((0.1, sign * 100), (0.2, sign * 50), (0.6, sign * 98))
    crashes = record(seconds=0.01).model_copy(update={"status": "crashed"})
    made = group(sense, best=[sign * 100] * 3, other=[late, relapses, crashes])
    shortfalls, other = Shortfalls(made), standing(made, "other")

    assert shortfalls.over_time(other)[:, -1] == pytest.approx([0, 0.02, math.inf])
    seconds, met = shortfalls.expected_seconds(other)
    assert list(met) == [2, 2, 1, 1, 1]
    assert seconds == pytest.approx([(0.1 + 0.6 + 1) / 2, (0.4 + 0.6 + 1) / 2, 2.4, 2.4, 2.4])
    shares = shortfalls.share_of_targets(other)[[made.checkpoint(t) for t in (0.01, 0.16, 0.3, 1)]]
    assert shares * 15 == pytest.approx([0, 1 + 5, 1 + 0, 5 + 2])


@pytest.mark.parametrize(
    ("p", "cliques"), [(0.001, [(0, 1), (1, 3)]), (0.2, [(0, 4)])], ids=["differ", "alike"]
)
def test_bars_join_the_longest_runs_within_the_critical_difference(p, cliques):
    assert Ranks(pd.Series([2.5, 1, 1.9, 2.8, 5]), 10, p, 1.0).cliques() == cliques


def test_figures_need_six_units_and_show_the_shares():
    def drawn(count):
        made = group(a=[100] * count, b=[100, 99.5, 95, 95, 50, None][:count], c=[1] * count)
        styles = style.solver_styles([made])
        return [*ranks.diagrams(made, "n", styles), *profiles.blocks(made, "n", styles)]

    assert drawn(5) == []
    diagram, profile, _, table = drawn(6)
    shown = [line.get_xdata()[0] for line in diagram.drawing.axes[0].lines]
    assert shown == pytest.approx([6.5 / 6, 12.5 / 6, 17 / 6])
    within = pd.Series(*reversed(profile.drawing.axes[0].lines[1].get_data()))
    assert [within.asof(t) * 6 for t in (1e-3, 0.01, 0.1, 1)] == pytest.approx([1, 2, 4, 5])
    assert table.cells(2)[1] == ("never", "")
