"""The chapter of the SMD problems: accuracy at both levels and evaluations, as medians."""

import math
from collections import defaultdict

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.ticker import LogLocator, NullLocator

from benchmarks.planning.plans import Trial
from benchmarks.reporting import style
from benchmarks.reporting.blocks import (
    Block,
    Chapter,
    Column,
    Figure,
    Paragraph,
    Row,
    Table,
    column,
)
from benchmarks.reporting.chapters import smd_published
from benchmarks.reporting.parts import plots, tables
from benchmarks.reporting.wording import (
    MISSING,
    counted,
    duration,
    named,
    number,
    power,
    short,
    whole,
)
from benchmarks.results.records import Record
from benchmarks.statistics.scores import Group, Standing

_SOLVED, _ROUGHLY = 1e-6, 1e-2
_PANELS_IN_A_ROW = 4
_ERRORS = ("leader_error", "follower_error")
_COUNTS = ("leader_evaluations", "follower_evaluations")


def chapter(groups: list[Group], name: str, styles: style.Styles) -> Chapter:
    rows = [row for group in groups for row in _rows(group)]
    table = _table(rows, f"{name}-accuracy")
    blocks: list[Block] = [table] if rows else []
    if answered := [g for g in groups if any(each.answered.any() for each in g.standings)]:
        blocks.insert(0, _figure(answered, f"{name}-time", styles))
    by_solver = defaultdict(list)
    for row in rows:
        if row["solver"] != smd_published.NAME:
            by_solver[row["solver"]].append(row)
    parts = {"Accuracy.": _accuracy(by_solver), "Evaluations.": _evaluations(by_solver)}
    findings = [Paragraph(text, lead) for lead, text in parts.items() if text]
    return Chapter(groups, parts["Accuracy."], findings, blocks, table)


def _rows(group: Group) -> list[Row]:
    rows = sorted(map(_row, group.standings), key=lambda row: row["leader_error"])
    if rows and (published := smd_published.FIGURES.get(group.name)):
        unknown = dict.fromkeys(["evaluations_to_solve", "seconds"], math.nan)
        names = {"problem": group.name, "solver": smd_published.NAME}
        rows.append(names | published._asdict() | unknown)
    return rows


def _row(standing: Standing) -> Row:
    records = standing.records
    return {
        "problem": standing.group.name,
        **tables.identity(standing),
        **{
            error: standing.median(r.verdict.metrics.get(error, math.inf) for r in records)
            for error in _ERRORS
        },
        **{count: standing.median(getattr(r.counts, count) for r in records) for count in _COUNTS},
        "evaluations_to_solve": standing.median(
            _evaluations_to_solve(*each) for each in standing.trials
        ),
        "seconds": standing.median(record.seconds for record in records),
    }


def _evaluations_to_solve(trial: Trial, record: Record) -> float:
    """At both levels, until the stored report from which the leader's error stays small."""
    spent, optimum = math.inf, trial.instance.optimum
    for each in reversed(record.incumbents):
        if each.value is None or optimum is None or abs(each.value - optimum) > _SOLVED:
            break
        spent = each.counts.leader_evaluations + each.counts.follower_evaluations
    return spent


def _table(rows: list[Row], name: str) -> Table:
    def error(value: float) -> str:
        return "no answer" if math.isinf(value) else number(value, 3)

    columns = [
        column("Problem", "problem"),
        Column("Solver", tables.marked, numeric=False),
        column("Leader error", "leader_error", error),
        column("Follower error", "follower_error", error),
        column("Leader evaluations", "leader_evaluations", whole),
        column("Follower evaluations", "follower_evaluations", whole),
        column(
            f"Evaluations to\N{NO-BREAK SPACE}{power(_SOLVED)}",
            "evaluations_to_solve",
            lambda count: MISSING if math.isinf(count) else whole(count),
        ),
        column("Time", "seconds", duration),
        Column("Failures", lambda row: tables.FAILURES.text(row) if "trials" in row else MISSING),
    ]
    caption = (
        "Median distance of each level's objective from its optimum, under the exact follower, and "
        "median evaluations: in the whole trial, and until the leader's error stays within "
        f"{power(_SOLVED)}. A trial with no answer ranks last. The figures of BL-CMA-ES are from "
        f"He, Zhou and Chen (2019): its errors are floored at {power(_SOLVED)} and are not "
        "refereed, and its runs end by their own rule, not by a clock."
    )
    return Table(name, caption, columns, rows, tables.legend(rows), sections="problem")


def _accuracy(by_solver: dict[str, list[Row]]) -> str:
    def within(rows: list[Row], threshold: float) -> int:
        return sum(row["leader_error"] <= threshold for row in rows)

    ranked = sorted(
        by_solver.items(), key=lambda pair: (-within(pair[1], _SOLVED), -within(pair[1], _ROUGHLY))
    )
    sentences = [
        f"{named(solver)} reaches {power(_SOLVED)} on {within(rows, _SOLVED)} of "
        f"{counted(len(rows), 'problem')} and {power(_ROUGHLY)} on {within(rows, _ROUGHLY)}"
        for solver, rows in ranked
    ]
    return f"In the median error of the leader: {'; '.join(sentences)}." if sentences else ""


def _evaluations(by_solver: dict[str, list[Row]]) -> str:
    sentences = []
    for solver, rows in by_solver.items():
        shares = [
            row["evaluations_to_solve"] / (each.leader_evaluations + each.follower_evaluations)
            for row in rows
            if (each := smd_published.FIGURES.get(row["problem"]))
            and math.isfinite(row["evaluations_to_solve"])
        ]
        if shares:
            sentences.append(
                f"On the {counted(len(shares), 'problem')} where {named(solver)} reaches "
                f"{power(_SOLVED)}, that takes a median of {np.median(shares):.2g} times the "
                f"evaluations published for a run of BL-CMA-ES, and at most {max(shares):.2g}."
            )
    return " ".join(sentences)


def _figure(groups: list[Group], name: str, styles: style.Styles) -> Figure:
    across = min(len(groups), _PANELS_IN_A_ROW)
    down = math.ceil(len(groups) / across)
    figure = matplotlib.figure.Figure((style.WIDTH_IN, max(0.6 + 1.55 * down, 3.2)))
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    lines: dict[str, Artist] = {}
    for axes, group in zip(panels, groups, strict=False):
        for standing in group.standings:
            errors = np.median(np.where(standing.answered, standing.trial_gaps, math.inf), axis=0)
            errors = np.where(np.isinf(errors), math.nan, np.maximum(errors, plots.SMALLEST_ERROR))
            lines[standing.label] = plots.draw_curve(axes, standing, styles, errors)
        axes.set_title(short(group.name), loc="left", fontsize="medium")
    for axes in panels[len(groups) :]:
        axes.set_visible(False)
    panels[0].set(xscale="log", yscale="log")
    lowest, highest = np.log10(panels[0].get_ylim()) / 3
    if math.ceil(lowest) >= math.floor(highest):  # Or fewer than two ticks would show.
        panels[0].set_ylim(1e3 ** math.floor(lowest), 1e3 ** math.ceil(highest))
    style.show_times(panels[0].xaxis)
    style.show_powers(panels[0].yaxis)
    for axis, step in (panels[0].xaxis, 100 if across > 2 else 10), (panels[0].yaxis, 1e3):
        axis.set_major_locator(LogLocator(step, numticks=10))
        axis.set_minor_locator(NullLocator())
    figure.supxlabel("Wall-clock time", fontsize="medium")
    figure.supylabel("Median error of the leader", fontsize="medium")
    style.add_legend(figure, [(line, label) for label, line in lines.items()])
    caption = (
        "The median refereed error of each solver's latest recommendation, cut off at "
        f"{power(plots.SMALLEST_ERROR)}, and dotted once the solver has stopped."
    )
    return Figure(name, caption, figure)
