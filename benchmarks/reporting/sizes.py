"""Quality and time against the size of the cell, for a run that has several sizes."""

import math

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.ticker import NullLocator, PercentFormatter

from benchmarks.reporting import style, tables
from benchmarks.reporting.blocks import Block, Column, Figure, Heading, Row, Table
from benchmarks.reporting.wording import duration, short
from benchmarks.scores import Group, Standing

_SETTLED = 0.01
_MOST_SIZES_SHOWN = 8


def section(groups: list[Group]) -> list[Block]:
    sized = [group for group in groups if group.instances[0].dimensions and group.standings]
    if len({_dimensions(group) for group in sized}) < 2:
        return []
    sized.sort(key=lambda group: math.prod(_dimensions(group)))
    points = [_point(standing) for group in sized for standing in group.standings]
    return [Heading("Quality and time against size"), _figure(sized, points), _table(sized, points)]


def _dimensions(group: Group) -> tuple[int, ...]:
    return group.instances[0].dimensions


def _point(standing: Standing) -> Row:
    group = standing.group
    best = group.standings[0].final
    shared = standing.final.index.intersection(best.index)
    return tables.quality_row(standing) | {
        "group": group.name,
        "size": math.prod(_dimensions(group)),
        "share": standing.final[shared].mean() / (best[shared].mean() or math.nan),
        "settling_seconds": standing.median(_settling_times_s(standing)),
    }


def _settling_times_s(standing: Standing) -> list[float]:
    """For each trial that ends feasible, the report from which its value stays near its last."""
    times_s = []
    for record in standing.records:
        if (final := record.verdict.value) is not None:
            values = np.array([each.verdict.value for each in record.incumbents], float)
            near = np.abs(values - final) <= _SETTLED * abs(final)
            staying = np.logical_and.accumulate(near[::-1]).sum()
            times_s.append(record.incumbents[-staying].seconds)
    return times_s


def _figure(groups: list[Group], points: list[Row]) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 6.0))
    quality, time = figure.subplots(2, sharex=True)
    styles = style.solver_styles(groups)
    entries: list[tuple[Artist, str]] = []
    for label, own in pd.DataFrame(points[::-1]).groupby("solver", sort=False):
        (line,) = quality.plot(own["size"], own["share"], **styles[label])
        time.plot(own["size"], own["settling_seconds"], **styles[label])
        entries.append((line, label + " *" * bool(own["uncertified"].any())))
    order = [standing.label for group in groups[::-1] for standing in group.standings]
    entries.sort(key=lambda entry: order.index(entry[1].removesuffix(" *")))
    quality.set(ylabel="Share of the best solver's value")
    quality.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    time.set(xscale="log", yscale="log", ylabel="Time to settle")
    style.show_times(time.yaxis)
    sizes = [_dimensions(group) for group in groups]
    time.set_xticks(list(map(math.prod, sizes)), [" × ".join(map(str, each)) for each in sizes])
    time.xaxis.set_minor_locator(NullLocator())
    time.set_xlabel("Sub-channels × users")
    figure.align_ylabels()
    style.add_legend(figure, entries)
    caption = (
        "Above: each solver's mean value as a share of the best solver's at that size. Below: the "
        f"median time from which its value stays within {_SETTLED:.0%} of its own final one. That "
        "is not a time to a good answer: a solver that stalls settles early. A solver has no point "
        "at a size that it does not support, and * marks one with uncertified values."
    )
    return Figure("sizes", caption, figure)


def _table(groups: list[Group], points: list[Row]) -> Table:
    rows: dict[str, Row] = {}
    for point in points:
        row = rows.setdefault(point["solver"], {"solver": point["solver"]})
        for key in (
            "value",
            "gap",
            "share",
            "settling_seconds",
            "trials",
            "optimal",
            "uncertified",
        ):
            row[f"{point['group']}: {key}"] = point[key]
    columns = [Column("Solver", lambda row: row["solver"], numeric=False)]
    columns += [_column(group.name) for group in groups[:_MOST_SIZES_SHOWN]]
    caption = (
        "The mean certified gap at each size, and below it the time to settle. Bounds are looser "
        f"on larger cells, so compare within a column. {tables.GAP_NOTE}"
    )
    note = tables.legend([{"uncertified": any(point["uncertified"] for point in points)}])
    return Table("sizes", caption, columns, list(rows.values()), note)


def _column(group: str) -> Column:
    def text(row: Row) -> str:
        if f"{group}: gap" not in row:
            return "unsupported"
        own = {key: row[f"{group}: {key}"] for key in ("gap", "optimal", "trials", "uncertified")}
        return tables.GAP.text(own) + " *" * bool(own["uncertified"])

    def below(row: Row) -> str:
        seconds = row.get(f"{group}: settling_seconds")
        return "" if seconds is None else duration(seconds)

    return Column(short(group, 48), text, below=below)
