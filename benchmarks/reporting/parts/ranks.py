"""The critical-difference diagram of Demšar (2006), with a row for each solver."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.wording import counted, number, short
from benchmarks.statistics import inference, verdicts
from benchmarks.statistics.scores import Group


def diagrams(group: Group, name: str, styles: style.Styles) -> list[Figure]:
    """There is none without the data for Friedman's test."""
    if (
        not styles
        or len(group.standings) < 3
        or len(group.standings[0].final) < inference.FEWEST_UNITS
    ):
        return []
    ranks = verdicts.ranks(group)
    if math.isnan(ranks.p):
        return []
    means, count = ranks.means.sort_values(kind="stable"), len(ranks.means)
    figure = style.figure(0.9 + 0.22 * count)
    axes = figure.subplots()
    for place, (label, mean) in enumerate(means.items()):
        axes.plot(mean, place, markersize=7, **styles[label])
    cliques = ranks.cliques()
    for step, (first, last) in enumerate(cliques, 1):
        axes.vlines(
            count + 0.5 + step * count / 40, first - 0.2, last + 0.2, style.INK, linewidth=2.5
        )
    axes.hlines(-1, 1, 1 + ranks.critical_difference, style.INK, linewidth=1.2)
    axes.set_yticks(
        np.arange(-1, count), ["critical difference", *(short(s, 24) for s in means.index)]
    )
    axes.set_xticks(
        [t for t in MaxNLocator(8, integer=True).tick_values(1, count) if 1 <= t <= count]
    )
    axes.set(xlabel="Mean rank (1 is best)", ylim=(count - 0.4, -1.6))
    caption = (
        f"Critical-difference diagram, on the {counted(ranks.units, group.unit)} that all solvers "
        "ran. A bar on the right joins solvers that the ranks do not tell apart: they are within "
        f"Nemenyi's critical difference of {number(ranks.critical_difference, 3)}, or Friedman's "
        "test finds no difference at all."
    )
    return [Figure(name, caption, figure, folded=True)]
