"""The figures that every kind gets: quality against time, and claims against verdicts."""

import math

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from benchmarks import statistics
from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.wording import duration, listed
from benchmarks.scores import Group, Standing
from bilevel.variables import Floats

_SMALLEST_ERROR = 1e-12
_MARKER_SPACING = 3


def quality_against_time(group: Group, name: str, styles: style.Styles) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 5.0))
    quality, answered = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    times_s = group.checkpoints_s
    entries: list[tuple[Artist, str]] = []
    settled: list[float] = []
    if has_bound := not group.knows_optimum and not math.isnan(group.mean_bound):
        line = quality.axhline(group.mean_bound, color=style.INK, linestyle="--", linewidth=1.1)
        entries.append((line, f"bound ({listed(group.bound_sources)})"))
        settled.append(group.mean_bound)
    for rank, standing in enumerate(group.standings):
        look = styles[standing.label] | {
            # Markers are staggered, so that curves that coincide can all be seen.
            "markevery": list(
                range(len(times_s) - 1 - rank % _MARKER_SPACING, -1, -_MARKER_SPACING)
            ),
            "zorder": 3 - rank / len(group.standings),
        }
        share = standing.answered.mean(axis=0)
        mean, low, high = _curve(standing)
        (line,) = quality.plot(times_s, mean, **look)
        quality.fill_between(times_s, low, high, color=look["color"], alpha=0.15, linewidth=0)
        answered.plot(times_s, share, **look | {"linewidth": 1.0, "markersize": 3})
        partial = " †" if standing.instance_count < len(group.instances) else ""
        entries.append((line, standing.label + partial))
        if share.any():
            shown = (share == share.max()) | (times_s == times_s[-1])
            settled += [*mean[shown], *low[shown], *high[shown]]

    if group.knows_optimum:
        quality.set(yscale="log", ylabel="Mean distance from the optimum")
        quality.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}".replace("-", "−")))
        quality.yaxis.set_minor_formatter(NullFormatter())
    else:
        quality.set(ylabel="Mean refereed value", ylim=_limits(np.array(settled)))
    _label_time(answered)
    figure.align_ylabels()
    style.add_legend(figure, entries)
    return Figure(name, _time_caption(group, has_bound), figure)


def _curve(standing: Standing) -> tuple[Floats, Floats, Floats]:
    """The mean and its band at each checkpoint, from the solver's first answer on."""
    knows_optimum = standing.group.knows_optimum
    sample = (standing.gaps if knows_optimum else standing.curve).dropna().to_numpy()
    lines = np.array([sample.mean(axis=0), *statistics.band(sample)])
    lines[:, ~np.logical_or.accumulate(standing.answered.any(axis=0))] = math.nan
    mean, low, high = np.maximum(lines, _SMALLEST_ERROR) if knows_optimum else lines
    return mean, low, high


def _label_time(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="Wall-clock time", ylabel="Answered")
    axes.set(ylim=(-0.1, 1.1), yticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: duration(seconds)))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _time_caption(group: Group, has_bound: bool) -> str:
    what = "distance from the optimum" if group.knows_optimum else "refereed value"
    parts = [f"Above: the mean {what} of each solver's latest recommendation."]
    if any(len(standing.curve) > 1 for standing in group.standings):
        parts.append(f"Bands are {statistics.CONFIDENCE:.0%} intervals over {group.unit}s.")
    if has_bound:
        parts.append("No solver can pass the dashed line, the mean of the proved bounds.")
    parts.append(
        "Below: the share of trials with a feasible recommendation. Until a trial has one, it "
        "counts above with the worst score."
    )
    return " ".join(parts)


def claims_against_verdicts(
    group: Group, claiming: list[Standing], name: str, styles: style.Styles
) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN * 0.75, 4.0))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    shown = []
    for standing in claiming:
        made = ~np.isnan(standing.claims)
        earned, claimed = standing.scores[made, -1], standing.claims[made]
        (points,) = axes.plot(earned, claimed, **styles[standing.label])
        points.set(linestyle="none", alpha=0.75, markeredgewidth=0, markersize=6)
        entries.append((points, standing.label))
        shown += [earned, claimed]
    limits = _limits(np.concatenate(shown))
    (diagonal,) = axes.plot(limits, limits, color=style.INK, linewidth=0.8, zorder=1)
    axes.set(xlabel="Refereed value", ylabel="Claimed value", xlim=limits, ylim=limits)
    style.add_legend(figure, [*entries, (diagonal, "claim = verdict")])
    caption = (
        "Each trial's own claim against the referee's verdict. A point "
        f"{'above' if group.sign > 0 else 'below'} the line claims more than its decision earns "
        "once the followers answer in their own interest."
    )
    if "milp" in (standing.label for standing in claiming):
        caption += (
            " Besides its bound, milp reports a decision. Its claim is the response in its "
            "relaxation, which ignores what the followers want."
        )
    return Figure(name, caption, figure)


def _limits(values: Floats) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = max(0.06 * (high - low), 1e-6 * abs(high)) or 1.0
    return low - margin, high + margin
