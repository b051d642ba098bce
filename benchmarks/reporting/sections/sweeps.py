"""Each metric against the parameter of a sweep."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from benchmarks.planning.entrants import spelt
from benchmarks.planning.plans import BUDGET, Point, Sweep, Value, setting
from benchmarks.reporting import style
from benchmarks.reporting.blocks import (
    Block,
    Column,
    Figure,
    Heading,
    Paragraph,
    Row,
    Table,
    column,
)
from benchmarks.reporting.parts import findings, tables
from benchmarks.reporting.wording import duration, listed, number, short
from benchmarks.statistics import inference
from benchmarks.statistics.scores import Group, Standing

_TITLES = {
    "value": "Refereed value",
    "claimed_value": "Claimed value",
    "gap": "Gap",
    "seconds": "Time (s)",
    "total_rate_mbps": "Total rate (Mbit/s)",
    "fifth_percentile_rate_mbps": "5th-percentile rate (Mbit/s)",
    "jain_index": "Jain's index",
    "power_used_w": "Power used (W)",
    "seconds_per_decision": "Time per decision (s)",
    "acceptance_static": "Acceptance of static slices",
    "acceptance_elastic": "Acceptance of elastic slices",
    "acceptance_scale": "Acceptance of scale requests",
}
_OWN_METRICS = ("seconds_per_decision", "steady_rate")
_MOST_TICKS = 8
_MOST_DRAWN_IN_FULL = 12
"""Later sections draw only the value, since a figure takes over half a second."""
_LOGARITHMIC_SPAN, _LOGARITHMIC_GAPS = 30, 5
_LINEAR_GAP = 0.01
"""A logarithmic axis of gaps is linear below this, so that it can show 0."""


def sections(sweeps: Sequence[Sweep], groups: list[Group]) -> list[Block]:
    by_name = {(group.suite, group.name): group for group in groups}
    blocks: list[Block] = []
    series: dict[tuple[int, str, str], list[tuple[Point, Group]]] = defaultdict(list)
    for index, sweep in enumerate(sweeps):
        for point in sweep.points:
            if (group := by_name.get((point.suite, point.group))) and group.standings:
                series[index, point.suite, point.of].append((point, group))
    for count, ((index, suite, base), points) in enumerate(series.items(), 1):
        styles = style.solver_styles(groups)
        parameter = sweeps[index].parameter
        blocks.append(Heading(f"{suite} · {base} against {parameter}"))
        blocks += _section(count, parameter, points, styles)
    return blocks


def _section(
    count: int, parameter: str, points: list[tuple[Point, Group]], styles: style.Styles
) -> list[Block]:
    standings = [
        (point, shown, standing)
        for point, group in points
        for standing in group.standings
        for shown, label in point.solvers.items()
        if label == standing.label
    ]
    if not standings:
        return []
    verdicts = (record.verdict for _, _, each in standings for record in each.records)
    refereed = {key: None for v in verdicts for key, m in v.metrics.items() if _is_number(m)}
    bounds = {group: group.reference(high_point=False)[0] for _, group in points}
    rows: list[Row] = []
    looks: style.Styles = {}
    for point, shown, standing in standings:
        looks[shown] = looks.get(shown) or styles.get(shown) or styles[standing.label]
        row = {"parameter": parameter, "at": point.value} | tables.identity(standing)
        for metric, sample in _samples(standing, list(refereed)).items():
            mean, low, high, _ = inference.estimate(sample)
            row |= {metric: mean, f"{metric}_low": low, f"{metric}_high": high}
        rows.append(row | {"solver": shown, "bound": bounds[standing.group]})
    name, frame, group = f"sweep{count}", pd.DataFrame(rows), points[0][1]
    metrics = [m for m in frame if f"{m}_low" in frame and frame[m].notna().any()]
    if count > _MOST_DRAWN_IN_FULL:
        metrics = metrics[:1]
    figures = [_figure(f"{name}-{metric}", frame, metric, looks, group) for metric in metrics]
    columns = [
        Column(short(parameter), lambda row: _shown(parameter, row["at"]), numeric=False),
        Column("Solver", tables.marked, numeric=False),
        column("Refereed value", "value", number),
        tables.INTERVAL,
        *([tables.GAP] if frame["bound"].notna().any() and not group.knows_optimum else []),
        tables.FAILURES,
    ]
    caption = f"The mean refereed value at each {parameter}. The CSV file has every metric."
    table = Table(name, caption, columns, rows, tables.legend(rows), sections="at")
    main, folded = ([each for each in figures if each.folded is so] for so in (False, True))
    return [_winners(parameter, points), *main, table, *folded]


def _winners(parameter: str, points: list[tuple[Point, Group]]) -> Paragraph:
    """The variants of an option meet in one group, which has one winner."""
    if len({group for _, group in points}) < len(points):
        return Paragraph(findings.winner(points[0][1]), "Over all values.")
    clauses = (f"At {_at(parameter, p.value)}, {findings.winner_briefly(g)}." for p, g in points)
    text, standings = " ".join(clauses), points[0][1].standings
    if parameter == BUDGET and not any(r.budgeted for each in standings for r in each.records):
        text += " Policies have no budget, so it changes only the bounds here."
    return Paragraph(text, "The best at each point.")


def _at(parameter: str, value: Value) -> str:
    return _shown(BUDGET, value) if parameter == BUDGET else short(setting(parameter, value), 80)


def _shown(parameter: str, value: Value) -> str:
    return duration(float(value)) if parameter == BUDGET else spelt(value)


def _is_number(metric: object) -> bool:
    return isinstance(metric, int | float)


def _samples(standing: Standing, refereed: list[str]) -> dict[str, inference.Sample]:
    records = standing.records
    per_trial = {metric: standing.metric(metric) for metric in refereed}
    for metric in _OWN_METRICS:
        stated = [record.metrics.get(metric) for record in records]
        per_trial[metric] = np.array([m if _is_number(m) else None for m in stated], float)
    per_trial["claimed_value"] = standing.claims
    per_trial["seconds"] = np.array([record.seconds for record in records])
    scored = {"value": standing.scores[:, -1], "gap": standing.trial_gaps[:, -1]}
    return {name: standing.sample(own) for name, own in (scored | per_trial).items()}


def _figure(
    name: str, frame: pd.DataFrame, metric: str, looks: style.Styles, group: Group
) -> Figure:
    """The legend is in order of merit at the last point, and the best is drawn on top."""
    parameter = frame["parameter"].iloc[0]
    figure = style.figure(3.6)
    axes = figure.subplots()
    values = list(dict.fromkeys(frame["at"]))
    numeric = not any(isinstance(value, str | bool) for value in values)
    places = dict(zip(values, values if numeric else range(len(values)), strict=True))
    entries: list[tuple[Artist, str]] = []
    placed = frame.assign(place=frame["at"].map(places))
    placed = placed.sort_values("place", ascending=False, kind="stable")
    for label, own in placed.groupby("solver", sort=False):
        if own[metric].notna().any():
            (line,) = axes.plot(own["place"], own[metric], **looks[label])
            line.set_zorder(3 - len(entries) / len(looks))
            low, high = own[f"{metric}_low"], own[f"{metric}_high"]
            axes.vlines(own["place"], low, high, looks[label]["color"], linewidth=3, alpha=0.25)
            entries.append((line, label))
    if metric == "value" and (bounded := placed.dropna(subset="bound")).size:
        (line,) = axes.plot(bounded["place"], bounded["bound"], "--_", color=style.INK, linewidth=1)
        entries.append((line, "proved bound"))
    if numeric and 0 < min(values) * _LOGARITHMIC_SPAN <= max(values):
        axes.set_xscale("log")
        (style.show_times if parameter == BUDGET else style.show_powers)(axes.xaxis)
    if len(values) <= _MOST_TICKS or not numeric:
        axes.set_xticks(list(places.values()), [short(_shown(parameter, v), 16) for v in values])
        axes.xaxis.set_minor_locator(NullLocator())
    if metric.startswith("seconds") and frame[metric].min() > 0:
        axes.set_yscale("log")
        style.show_powers(axes.yaxis)
    if metric == "gap" and not group.knows_optimum:
        _show_gaps(axes, frame["gap"])
    title = _TITLES.get(metric, metric.replace("_", " ").capitalize())
    axes.set(xlabel="Budget" if parameter == BUDGET else short(parameter), ylabel=title)
    style.add_legend(figure, entries)
    caption = (
        f"{title} against {parameter}: means, with {inference.CONFIDENCE:.0%} intervals over "
        f"{group.unit}s."
    )
    if frame["failures"].any():
        caption += " Failed trials are included."
    if single := frame["solver"][frame["single_model"]].unique().tolist():
        caption += f" From a single model: {listed(single)}."
    is_main = metric == "value" or (metric, parameter) == ("gap", BUDGET)
    return Figure(name, caption, figure, folded=not is_main)


def _show_gaps(axes: Axes, gaps: pd.Series) -> None:
    """A solver with no answer has a gap of 100%, which would flatten the best ones."""
    if max(gaps.min(), _LINEAR_GAP) * _LOGARITHMIC_GAPS <= gaps.max():
        axes.set_yscale("symlog", linthresh=_LINEAR_GAP, linscale=0.3)
        axes.set_yticks([0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1])
        axes.set_ylim(gaps.min() / 1.2 - _LINEAR_GAP / 4, gaps.max() * 1.2)
        axes.yaxis.set_minor_locator(NullLocator())
    style.show_shares(axes.yaxis)
