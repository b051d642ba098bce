"""Certified gaps, bounds over time, and quality against size, on values worked by hand."""

import math
from collections import defaultdict

import pytest

from benchmarks.planning.plans import Point, Sweep
from benchmarks.planning.suites import DEFAULT_SOLVERS
from benchmarks.reporting import style
from benchmarks.reporting.parts import plots, tables
from benchmarks.reporting.parts.findings import distance, winner_briefly
from benchmarks.reporting.parts.health import health
from benchmarks.reporting.sections import sizes, sweeps
from benchmarks.results.finished import Finished
from benchmarks.results.records import Record
from benchmarks.statistics import scores
from tests.benchmarks.commands import words
from tests.benchmarks.scored import group, record


def shown(scored):
    """Each solver's name and gap, as the quality table shows them."""
    rows = tables.quality(scored, "quality").rows
    return {
        tables.marked(row): f"{tables.GAP.text(row)} {tables.GAP.below(row)}".strip()
        for row in rows
    }


def test_an_uncertified_value_meets_only_the_high_point_bound():
    lucky = [record(9.5, certified=False)]
    scored = group(lucky=lucky, exact=[record(9, bound=10)], milp=[record(5, bound=19)])
    assert shown(scored) == {"lucky *": "50.00%", "exact": "10.00%", "milp": "50.00%"}
    assert "50.00% from the high-point bound that milp proved" in words(distance(scored))
    alone = group(lucky=lucky, exact=[record(9, bound=9.5)])
    assert shown(alone)["lucky *"] == "–"
    assert "No built-in solver in this run proved a high-point bound" in distance(alone)


def test_a_closed_gap_is_optimal():
    scored = group(
        exact=[record(10, bound=10.000005), record(20, bound=20)],
        half=[10, 10],
        close=[9.9999, 19.9999],
        unproved=[record(10, certified=False), 1],
        milp=[record(1, bound=10.000005), record(1, bound=30)],
    )
    assert shown(scored)["exact"] == "optimal"
    assert shown(scored)["half"] == "25.00% 1 optimal"
    assert shown(scored)["close"] == "under 0.01%"
    assert "optimal" not in shown(scored)["unproved *"]
    assert words(distance(scored)).startswith("exact is optimal")


def test_a_gap_at_zero_and_when_minimising():
    scored = group("min", None, exact=[record(1e-12, bound=0), record(-22, bound=-44)])
    assert scored.standings[0].gaps.iloc[:, -1].tolist() == [0, 0.5]


def test_a_users_bound_proves_nothing():
    assert shown(group(user=[record(10, bound=10)])) == {"user": "–"}


def test_a_budget_sweep_shares_its_bounds_and_says_who_was_too_slow():
    late = Record(status="no_solution")
    short = group(name="short", fixed=[8] * 6, exact=[record(9, bound=16), late] * 3)
    long = group(name="long", fixed=[8] * 6, exact=[record(9, bound=10)] * 6)
    trials = defaultdict(list)
    for made, budget_s in (short, 0.001), (long, 10):
        for trial, outcome in made.finished:
            trials[trial.instance].append(Finished(trial._replace(budget_s=budget_s), outcome))
    short, long = scores.groups(trials)
    assert shown(short)["fixed"] == shown(long)["fixed"] == "20.00%"
    assert "from the tightest bound that exact proved at any budget." in words(distance(short))
    assert words(winner_briefly(short)).endswith("exact (4.500, no answer in 3 of 6 trials)")
    assert words(winner_briefly(long)) == "exact (9.000, gap 10.00%) is best"
    assert "none with a budget over 1 ms" in health([short, long])[0].text

    shown_as = {"of": "cell", "suite": "suite", "solvers": {"fixed": "fixed", "exact": "exact"}}
    points = [Point(value=g.checkpoints_s[-1], group=g.name, **shown_as) for g in (short, long)]
    with style.applied():
        blocks = sweeps.sections([Sweep(parameter="budget", points=points)], [short, long])
    _, best, _, gaps, table, *_ = blocks
    assert words(best.text).startswith("At 1 ms, fixed (8.000, gap 20.00%) leads")
    assert [table.cells(row)[0][0] for row in range(4)] == ["1 ms", "", "10 s", ""]
    drawn = gaps.drawing.axes[0].lines[0].get_xydata()
    assert drawn.ravel().tolist() == pytest.approx([10, 0.1, 0.001, 0.55])
    assert gaps.drawing.axes[0].get_yscale() == "symlog"


def test_the_bound_is_drawn_as_it_falls():
    falling = [
        record(5, bound=[(0.0009, 12), (0.05, 10), (0.9, 7)]),
        record(5, bound=[(0.009, 14), (0.5, 9)]),
    ]
    scored = group(exact=falling, lucky=[record(6, certified=False)] * 2)
    with style.applied():
        (figure,) = plots.closing_the_gap(scored, "bounds", style.solver_styles([scored]))
    at = [scored.checkpoint(seconds) for seconds in (0.001, 0.01, 0.1, 1)]
    drawn = figure.drawing.axes[0].lines[0].get_ydata()[at]
    assert drawn == pytest.approx([math.nan, 13, 12, 8], nan_ok=True)
    (legend,) = figure.drawing.legends
    assert [text.get_text() for text in legend.get_texts()] == ["bound of exact", "exact"]


def test_no_solution_is_no_failure_only_where_a_built_in_solver_proved_that_there_is_none():
    def failures(**solvers):
        scored = group("min", None, search=[Record(status="no_solution")], **solvers)
        return words(health([scored])[0].text)

    assert failures(exact=[Record(status="infeasible")]) == "None, in 2 trials."
    assert failures(user=[Record(status="infeasible")]).startswith("search failed in 1 of 1")


def test_quality_and_time_against_size():
    def cell(name, dimensions, late_s, **others):
        search = record((1e-3, 5), (late_s, 9.6), (0.9, 10), bound=20)
        return group(name=name, dimensions=dimensions, search=[search], rule=[8], **others)

    large, small = cell("large", (273, 96), 0.5), cell("small", (10, 9), 0.01, tied=[9])
    assert not sizes.section([small])
    with style.applied():
        _, figure, table = sizes.section([large, small])
    assert [column.title for column in table.columns] == ["Solver", "small", "large"]
    assert [table.cells(index) for index in range(2)] == [
        [("search", ""), ("50.00%", "10 ms"), ("50.00%", "500 ms")],
        [("tied", ""), ("55.00%", "not reached"), ("unsupported", "")],
    ]
    quality, first, _ = figure.drawing.axes
    assert quality.lines[1].get_xydata().tolist() == [[273 * 96, 0.8], [90, 0.8]]
    assert first.lines[0].get_ydata().tolist() == [1e-3, 1e-3]


def test_a_solver_keeps_its_colour_and_no_two_share_one():
    many = group(**{name: [1] for name in [*DEFAULT_SOLVERS["slicing"], "user", "mine"]})
    styles = style.solver_styles([many])
    assert len({look["color"] for look in styles.values()}) == len(styles)
    assert style.solver_styles([group(fixed=[1])])["fixed"] == styles["fixed"]
