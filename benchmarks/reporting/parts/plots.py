"""The figures that every kind gets: quality and bounds against time, and claims."""

import math

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.wording import listed
from benchmarks.statistics import inference
from benchmarks.statistics.scores import NEARLY_ALL, Group, Standing
from bilevel.variables import Floats

SMALLEST_ERROR = 1e-12
_MOST_CONTENDERS = 5
_CLOSE_UP = 0.03
_MOST_POINTS = 200


def quality_against_time(group: Group, name: str, styles: style.Styles) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 5.2))
    quality, answered = figure.subplots(2, sharex=True, height_ratios=(5, 1))
    times_s = group.checkpoints_s
    entries: list[tuple[Artist, str]] = []
    settled: list[float] = []
    bound, sources = group.reference(high_point=any(s.uncertified for s in group.standings))
    if has_bound := not group.knows_optimum and not math.isnan(bound):
        line = quality.axhline(bound, color=style.INK, linestyle="--", linewidth=1.1)
        entries.append((line, f"bound ({listed(sources)})"))
        settled.append(bound)
    for standing in group.standings:
        look, share = styles[standing.label], standing.answered.mean(axis=0)
        mean, low, high = _curve(standing)
        line = draw_curve(quality, standing, styles, mean, low, high)
        answered.plot(times_s, share, linewidth=1.0, markevery=[int(share.argmax())], **look)
        marks = " *" * bool(standing.uncertified)
        marks += " †" * (standing.instance_count < len(group.instances))
        entries.append((line, standing.label + marks))
        if share.any():
            settled += [*mean[share == share.max()], mean[-1]]

    if group.knows_optimum:
        quality.set(yscale="log", ylabel="Mean distance from the optimum")
        style.show_powers(quality.yaxis)
    else:
        quality.set(ylabel="Mean refereed value", ylim=_limits(np.array(settled)))
    answered.set(xscale="log", xlabel="Wall-clock time", ylabel="Answered")
    answered.set(ylim=(-0.1, 1.1), yticks=[0, 1])
    answered.yaxis.set_major_formatter(PercentFormatter(1))
    style.show_times(answered.xaxis)
    figure.align_ylabels()
    style.add_legend(figure, entries)
    return Figure(name, _time_caption(group, has_bound), figure)


def draw_curve(
    axes: Axes, standing: Standing, styles: style.Styles, values: Floats, *band: Floats
) -> Artist:
    """Solid while the solver runs, with a marker at each end of that, and dotted afterwards.

    Only the solid part has the band, which is a bar for a solver that answers once.
    """
    times_s, look = standing.group.checkpoints_s, styles[standing.label]
    colour, ranked = look["color"], standing.group.standings
    first = int(np.argmax(~np.isnan(values)))
    stopped = np.searchsorted(times_s, standing.median(r.seconds for r in standing.records))
    revises = any(len(record.incumbents) > 1 for record in standing.records)
    last = int(np.clip(stopped, first, len(times_s) - 1)) if revises else first
    running, order = slice(first, last + 1), 3 - ranked.index(standing) / len(ranked)
    if band and first == last:
        axes.vlines(times_s[last], band[0][last], band[1][last], colour, linewidth=3, alpha=0.25)
    elif band:
        low, high = (edge[running] for edge in band)
        axes.fill_between(times_s[running], low, high, color=colour, alpha=0.1, linewidth=0)
    axes.plot(times_s[last:], values[last:], ":", color=colour, linewidth=1.1, zorder=order)
    (line,) = axes.plot(times_s[running], values[running], markevery=[0, -1], zorder=order, **look)
    return line


def _curve(standing: Standing) -> tuple[Floats, Floats, Floats]:
    """The mean and its band at each checkpoint."""
    knows_optimum = standing.group.knows_optimum
    band = standing.band(standing.trial_gaps if knows_optimum else standing.scores)
    lines = standing.once_answering(band)
    mean, low, high = np.maximum(lines, SMALLEST_ERROR) if knows_optimum else lines
    return mean, low, high


def _time_caption(group: Group, has_bound: bool) -> str:
    what = "distance from the optimum" if group.knows_optimum else "refereed value"
    parts = [
        f"Above: the mean {what} of each solver's latest recommendation, from when "
        f"{NEARLY_ALL:.0%} of its trials have one, and dotted once it has stopped. The legend "
        "is in order of merit."
    ]
    if any(len(standing.curve) > 1 for standing in group.standings):
        parts.append(f"Bands and bars are {inference.CONFIDENCE:.0%} intervals over {group.unit}s.")
    if has_bound:
        parts.append("No solver can pass the dashed line, the mean of the final bounds.")
    parts.append(
        "Below: the share of trials with a feasible recommendation. Until a trial has one, it "
        "counts above with the worst score."
    )
    return " ".join(parts)


def closing_the_gap(group: Group, name: str, styles: style.Styles) -> list[Figure]:
    """The bounds over time, close up, with the best of the solvers whose values are certified."""
    whole = [each for each in group.standings if each.instance_count == len(group.instances)]
    bounds = {each: each.mean_bounds() for each in whole if each.entrant.built_in}
    bounds = {each: means for each, means in bounds.items() if not math.isnan(means[-1])}
    if not bounds or group.knows_optimum:
        return []
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 3.2))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    shown: list[float] = []
    for standing, means in bounds.items():
        (line,) = axes.plot(group.checkpoints_s, means, "--", **styles[standing.label])
        line.set_markerfacecolor("white")
        entries.append((line, f"bound of {standing.label}"))
        shown += [*means]
    certified = [each for each in whole if each.answered[:, -1].all() and not each.uncertified]
    for best in certified[:1]:
        # Below the best value, show as much again as lies between it and the bounds.
        reached = best.final.mean()
        span = max(np.nanmax(np.abs(np.array(shown) - reached)), _CLOSE_UP * abs(reached))
        shown.append(reached - group.sign * span)
        for standing in certified[:_MOST_CONTENDERS]:
            if abs(standing.final.mean() - reached) < span or standing is best:
                means = standing.once_answering(standing.curve.mean())
                entries.append((draw_curve(axes, standing, styles, means), standing.label))
    axes.set(xscale="log", xlabel="Wall-clock time", ylabel="Mean value")
    axes.set(ylim=_limits(np.array(shown)))
    style.show_times(axes.xaxis)
    style.add_legend(figure, entries)
    caption = "The mean proved bounds over time, each from when every trial has one"
    if certified:
        caption += ", and the best solvers with certified values. The optimum lies between them"
    return [Figure(name, f"{caption}.", figure)]


def claims_against_verdicts(
    group: Group, claiming: list[Standing], name: str, styles: style.Styles
) -> Figure:
    figure = matplotlib.figure.Figure((style.WIDTH_IN * 0.75, 4.0))
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    shown, thinned = [], False
    for standing in claiming:
        made = ~np.isnan(standing.claims)
        earned, claimed = standing.scores[made, -1], standing.claims[made]
        if len(earned) > _MOST_POINTS:
            evenly = np.linspace(0, len(earned) - 1, _MOST_POINTS).round().astype(int)
            kept = np.argsort(claimed - earned)[evenly]
            earned, claimed, thinned = earned[kept], claimed[kept], True
        (points,) = axes.plot(earned, claimed, **styles[standing.label])
        points.set(linestyle="none", alpha=0.8)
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
    if thinned:
        caption += (
            f" At most {_MOST_POINTS} trials of a solver are drawn, spread evenly from its least "
            "excess to its greatest."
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
