"""Performance profiles, the share of targets over time, and the expected time to each."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Column, Figure, Table
from benchmarks.reporting.parts import tables
from benchmarks.reporting.wording import duration, listed
from benchmarks.statistics import inference
from benchmarks.statistics.scores import Group, Standing
from benchmarks.statistics.targets import TARGETS, Shortfalls
from bilevel.variables import Floats

_TOLERANCES = np.geomspace(min(TARGETS), 1, 161)


def blocks(group: Group, name: str, styles: style.Styles) -> list[Block]:
    """Not where the optimum is known: it is often 0, and then errors say more than shares do."""
    few = max((len(each.final) for each in group.standings), default=0) < inference.FEWEST_UNITS
    if few or len(group.standings) < 2 or group.knows_optimum:
        return []
    shortfalls = Shortfalls(group)
    table = _expected_times(group, shortfalls, f"{name}-expected-time")
    return [*(_figures(group, shortfalls, name, styles) if styles else []), table]


def _figures(group: Group, shortfalls: Shortfalls, name: str, styles: style.Styles) -> list[Figure]:
    def within(standing: Standing) -> Floats:
        return (shortfalls.over_time(standing)[:, -1:] <= _TOLERANCES).mean(axis=0)

    profile = _shares(group, styles, _TOLERANCES, within)
    profile.set(xlabel="Shortfall from the best value found", ylabel="Trials within it")
    style.show_shares(profile.xaxis)
    timed = _shares(group, styles, group.checkpoints_s, shortfalls.share_of_targets)
    timed.set(xlabel="Wall-clock time", ylabel="Targets met")
    style.show_times(timed.xaxis)
    captions = {
        "profile": "Performance profiles: the share of each solver's trials that end within a "
        "given shortfall from the best value found on their instance.",
        "targets": "The share of targets that the latest recommendation meets. Each trial has "
        f"these shortfalls from the best value found as targets: {listed(_target_names())}.",
    }
    return [
        Figure(f"{name}-{part}", caption, axes.get_figure(), folded=True)  # type: ignore[arg-type]
        for (part, caption), axes in zip(captions.items(), (profile, timed), strict=True)
    ]


def _target_names() -> list[str]:
    return [f"{100 * share:g}%" for share in TARGETS]


def _shares(
    group: Group, styles: style.Styles, places: Floats, shares: Callable[[Standing], Floats]
) -> Axes:
    figure = style.figure(3.6)
    axes = figure.subplots()
    entries: list[tuple[Artist, str]] = []
    spacing = max(len(places) // 4, 1)
    for rank, each in enumerate(group.standings):
        (line,) = axes.step(places, shares(each), where="post", **styles[each.label])
        marked = range(rank * (spacing // 5 + 1) % spacing, len(places), spacing)
        line.set(markevery=[*marked, len(places) - 1], zorder=3 - rank / 1e3)
        entries.append((line, each.label + " †" * (each.instance_count < len(group.instances))))
    axes.set(xscale="log", ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.add_legend(figure, entries)
    return axes


def _expected_times(group: Group, shortfalls: Shortfalls, name: str) -> Table:
    rows = []
    for standing in group.standings:
        row = tables.identity(standing)
        for target, seconds, met in zip(
            _target_names(), *shortfalls.expected_seconds(standing), strict=True
        ):
            row |= {f"{target}: seconds": float(seconds), f"{target}: met": int(met)}
        rows.append(row)
    columns = [Column("Solver", tables.marked, numeric=False), *map(_column, _target_names())]
    caption = (
        "The expected time to get within each shortfall from the best value found, and stay "
        "there: the time of all trials, misses included, over the number that did, which is below."
    )
    return Table(name, caption, columns, rows, tables.legend(rows), folded=True)


def _column(target: str) -> Column:
    seconds, met = f"{target}: seconds", f"{target}: met"
    return Column(
        f"Within {target}",
        lambda row: "never" if math.isinf(row[seconds]) else duration(row[seconds]),
        below=lambda row: f"{row[met]} / {row['trials']}" * bool(row[met]),
    )
