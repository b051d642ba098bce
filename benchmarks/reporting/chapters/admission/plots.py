"""The figures of an admission group."""

import math

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Figure, Paragraph
from benchmarks.reporting.chapters.admission import measures
from benchmarks.reporting.wording import number, short
from benchmarks.results.records import Refereed
from benchmarks.results.store import Store
from benchmarks.statistics import inference
from benchmarks.statistics.scores import Group, Standing
from bilevel import InputError
from bilevel.admission import AdmissionProblem

# Colours that no solver has.
_INCOME, _PENALTY = "#a9c6de", "#e3a9a0"
_LAYER_COLOURS = ("#d0d0d0", "#2b4a6b", "#8fb8d8")
_LAYER_NAMES = ("static slices", "elastic slices at their lowest level", "scale requests")
_SPANS = 60
_MOST_POLICIES_DRAWN = 3


def revenue(group: Group, name: str, styles: style.Styles) -> Figure:
    standings = [standing for standing in group.standings if standing.answered.any()]
    figure = matplotlib.figure.Figure((style.WIDTH_IN, max(3.2, 1.2 + 0.26 * len(standings))))
    split, speed = figure.subplots(1, 2)
    _draw_split(split, standings)
    style.add_legend(figure, _draw_speed(speed, standings, styles))
    caption = (
        "First: the mean income, and the penalty for refused scale requests. The black mark is "
        "what remains as revenue. Second: mean revenue, with its "
        f"{inference.CONFIDENCE:.0%} interval, against the median time per decision."
    )
    return Figure(name, caption, figure)


def _draw_split(axes: Axes, standings: list[Standing]) -> None:
    places = np.arange(len(standings))
    income, penalty = (
        np.array([measures.mean(standing, key) for standing in standings])
        for key in ("income", "penalty")
    )
    axes.barh(places, income, 0.7, color=_INCOME)
    axes.barh(places, -penalty, 0.7, color=_PENALTY)
    axes.vlines(income - penalty, places - 0.35, places + 0.35, style.INK, linewidth=2)
    axes.axvline(0, color=style.INK, linewidth=0.6)
    axes.set_yticks(places, [short(standing.label, 18) for standing in standings])
    axes.set(xlabel="Penalty (below 0) and income", ylim=(len(standings) - 0.4, -0.6))
    axes.locator_params("x", nbins=5)
    axes.grid(False, axis="y")


def _draw_speed(
    axes: Axes, standings: list[Standing], styles: style.Styles
) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    times_s = [measures.seconds_per_decision(standing) for standing in standings]
    for standing, seconds in zip(standings, times_s, strict=True):
        earned, look = inference.estimate(standing.sample()), styles[standing.label]
        axes.plot([seconds] * 2, [earned.low, earned.high], color=look["color"], linewidth=1)
        (point,) = axes.plot(seconds, earned.mean, **look)
        point.set(linestyle="none", markersize=6)
        entries.append((point, standing.label))
    decades = np.log10([seconds for seconds in times_s if seconds > 0] or [1e-6])
    limits = 10.0 ** math.floor(decades.min() - 0.1), 10.0 ** math.ceil(decades.max() + 0.1)
    axes.set(xscale="log", xlim=limits, xlabel="Time per decision", ylabel="Revenue")
    style.show_times(axes.xaxis)
    return entries


def occupancy(group: Group, problem: AdmissionProblem, name: str, store: Store) -> list[Block]:
    """On `problem`, the group's first trace: the only one whose decisions are stored."""
    if not (shown := _contrasting(group, store)):
        return []
    figure = matplotlib.figure.Figure((style.WIDTH_IN, 0.9 + 1.15 * len(shown)))
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, (label, played) in zip(panels, shown.items(), strict=True):
        try:
            edges, *layers = problem.occupancy(played.solution, _SPANS)
        except InputError as error:
            return [Paragraph(f"It is not drawn, since its trace is gone: {error}", "Occupancy.")]
        areas = axes.stackplot(
            edges.repeat(2)[1:-1], np.repeat(layers, 2, 1), colors=_LAYER_COLOURS
        )
        capacity = problem.scenario.capacity
        axes.axhline(capacity, color=style.INK, linestyle="--", linewidth=0.8)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.05 * capacity), ylabel="Bandwidth")
        title = f"{short(label)}: revenue {number(played.verdict.value or 0)}"
        axes.set_title(title, loc="left", fontsize="medium")
    panels[-1].set(xlabel="Time")
    figure.legend(areas, _LAYER_NAMES, loc="outside upper right", ncols=len(areas))
    caption = (
        f"Bandwidth in use on {group.instances[0].name}, as means over {_SPANS} spans of time. The "
        "dashed line is the capacity."
    )
    return [Figure(name, caption, figure)]


def _contrasting(group: Group, store: Store) -> dict[str, Refereed]:
    """The decisions of the best policy, the reference, and the best of the other sort."""
    played = {
        standing: decisions
        for standing in group.standings
        if (first := standing.trials[0].trial).instance == group.instances[0]
        and (decisions := store.last_solution(first))
    }
    wanted = [
        *[standing for standing in played if standing.learned][:1],
        *[standing for standing in played if not standing.learned][:1],
        *[standing for standing in played if standing.label == measures.REFERENCE],
        *played,
    ]
    chosen = list(dict.fromkeys(wanted))[:_MOST_POLICIES_DRAWN]
    return {standing.label: each for standing, each in played.items() if standing in chosen}
