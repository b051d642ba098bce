"""Quality and time against the size of the cell, for a run that has several sizes."""

import math
from collections import defaultdict

import matplotlib.figure
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.ticker import NullLocator, PercentFormatter

from benchmarks.planning.plans import Instance
from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Column, Figure, Heading, Row, Table
from benchmarks.reporting.parts import tables
from benchmarks.reporting.wording import duration, short
from benchmarks.results.records import Record
from benchmarks.statistics.scores import Group, Standing

_GOOD = 0.95
_TABULATED = (
    "value",
    "gap",
    "share",
    "first_seconds",
    "good_seconds",
    "trials",
    "optimal",
    "uncertified",
)
_MOST_SIZES_SHOWN = 8


def section(groups: list[Group]) -> list[Block]:
    sized = [group for group in groups if group.instances[0].dimensions and group.standings]
    if len({_dimensions(group) for group in sized}) < 2:
        return []
    sized.sort(key=lambda group: math.prod(_dimensions(group)))
    points = [_point(standing) for group in sized for standing in group.standings]
    figure = _figure(sized, points, style.solver_styles(groups))
    return [Heading("Quality and time against size"), figure, _table(sized, points)]


def _dimensions(group: Group) -> tuple[int, ...]:
    return group.instances[0].dimensions


def _point(standing: Standing) -> Row:
    group = standing.group
    best = group.standings[0].final
    shared = standing.final.index.intersection(best.index)
    targets: dict[Instance, float] = defaultdict(float)
    for trial, record in group.finished:
        targets[trial.instance] = max(targets[trial.instance], _GOOD * (record.verdict.value or 0))
    return tables.quality_row(standing) | {
        "group": group.name,
        "size": math.prod(_dimensions(group)),
        "share": standing.final[shared].mean() / (best[shared].mean() or math.nan),
        "first_seconds": standing.median(_time_to(r, -math.inf) for r in standing.records),
        "good_seconds": standing.median(
            _time_to(r, targets[t.instance]) for t, r in standing.trials
        ),
    }


def _time_to(record: Record, target: float) -> float:
    """That of its first stored report that is worth so much, or infinity."""
    reaching = (s for s, value, *_ in record.incumbents if value is not None and value >= target)
    return next(reaching, math.inf)


def _figure(groups: list[Group], points: list[Row], styles: style.Styles) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 7.0))
    quality, first, good = figure.subplots(3, sharex=True, height_ratios=(3, 2, 2))
    entries: list[tuple[Artist, str]] = []
    largest_first = pd.DataFrame(sorted(points, key=lambda point: -point["size"]))
    for label, own in largest_first.groupby("solver", sort=False):
        (line,) = quality.plot(own["size"], own["share"], **styles[label])
        first.plot(own["size"], own["first_seconds"], **styles[label])
        good.plot(own["size"], own["good_seconds"], **styles[label])
        entries.append((line, label + " *" * bool(own["uncertified"].any())))
    quality.set(xscale="log", ylabel="Share of the best solver's value")
    quality.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes, title in (first, "Time to any answer"), (good, f"Time to {_GOOD:.0%} of the best"):
        axes.set(yscale="log", ylabel=title)
        style.show_times(axes.yaxis)
    sizes = [_dimensions(group) for group in groups]
    good.set_xticks(list(map(math.prod, sizes)), [" × ".join(map(str, each)) for each in sizes])
    good.xaxis.set_minor_locator(NullLocator())
    good.set_xlabel("Sub-channels × users")
    figure.align_ylabels()
    style.add_legend(figure, entries)
    caption = (
        "Each solver's mean value as a share of the best solver's at that size, and its median "
        f"times to a feasible answer and to {_GOOD:.0%} of the best value found on the instance. "
        "It has no point at a size that it does not support, or where most trials never get there."
    )
    return Figure("sizes", f"{caption} {_marks(points)}".strip(), figure)


def _marks(points: list[Row]) -> str:
    return tables.legend([{"uncertified": any(point["uncertified"] for point in points)}])


def _table(groups: list[Group], points: list[Row]) -> Table:
    rows: dict[str, Row] = {}
    for point in points:
        row = rows.setdefault(point["solver"], {"solver": point["solver"]})
        for key in _TABULATED:
            row[f"{point['group']}: {key}"] = point[key]
    columns = [Column("Solver", lambda row: row["solver"], numeric=False)]
    columns += [_column(group.name) for group in groups[:_MOST_SIZES_SHOWN]]
    caption = (
        f"The mean certified gap at each size, and below it the median time to {_GOOD:.0%} of the "
        f"best value. Bounds differ in tightness, so compare within a column. {tables.GAP_NOTE}"
    )
    return Table("sizes", caption, columns, list(rows.values()), _marks(points))


def _column(group: str) -> Column:
    def text(row: Row) -> str:
        if f"{group}: gap" not in row:
            return "unsupported"
        own = {key: row[f"{group}: {key}"] for key in ("gap", "optimal", "trials", "uncertified")}
        return tables.GAP.text(own) + " *" * bool(own["uncertified"])

    def below(row: Row) -> str:
        seconds = row.get(f"{group}: good_seconds")
        return (
            "" if seconds is None else "not reached" if math.isinf(seconds) else duration(seconds)
        )

    return Column(short(group, 48), text, below=below)
