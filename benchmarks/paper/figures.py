"""The papers' figures from our runs. Dashed lines show what the papers state."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from benchmarks.paper import published
from benchmarks.paper.admission_claims import SWEPT_IN_FIGURE_7
from benchmarks.paper.data import Data
from benchmarks.paper.schedules import (
    FOLLOWERS,
    OWN_LAYOUT,
    PAPERS_RULES,
    SLICES,
    Schedule,
    matd3,
    ppo,
)
from benchmarks.paper.slicing_claims import VALUES
from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.chapters.admission import paper as table_iii
from benchmarks.statistics import inference
from rl.training import VALIDATION

_HEIGHT_IN = 2.8
_THEIRS: dict[str, Any] = {"color": style.INK, "linestyle": "--", "linewidth": 1.0}
_BANDS = "Lines are means over runs, and bands their 95% intervals."


def yu_figure_4(data: Data, schedule: Schedule) -> Figure:
    drawing, colour = style.figure(_HEIGHT_IN), _look("matd3")["color"]
    first, *others = drawing.subplots(1, 3)
    reward = data.curve(matd3(), "reward")
    episodes_each = schedule.leader_episodes / reward.columns[-1]
    refereed = data.curve(matd3(), VALIDATION)
    entries = [
        (_curve(first, reward, episodes_each, color=colour), "in training"),
        (_curve(first, refereed, episodes_each, color="#444444", linestyle=":"), "refereed"),
        (first.axhline(published.REWARD.mean, **_THEIRS), "paper"),
    ]
    first.set(xlabel="episode", ylabel="reward of a step")
    for axes, (agent, theirs) in zip(others, published.CRITIC_LOSSES.items(), strict=True):
        _curve(axes, data.curve(matd3(), f"critic loss, {agent}"), episodes_each, color=colour)
        axes.axhline(theirs.mean, **_THEIRS)
        axes.set(xlabel="episode", ylabel=f"critic loss, {agent}", yscale="log")
        style.show_powers(axes.yaxis)
    style.add_legend(drawing, entries)
    caption = (
        f"Fig. 4 of {published.YU}: MATD3's training at a learning rate of 1e-4. {_BANDS} The "
        "refereed value is on validation cells. Dashed lines are the means of the paper's Table 2."
    )
    return Figure("yu-figure-4", caption, drawing)


def yu_figure_5(data: Data, schedule: Schedule) -> Figure:
    drawing = style.figure(_HEIGHT_IN)
    series = [each for each in schedule.series() if each.problem == OWN_LAYOUT]
    panels = drawing.subplots(1, 2, sharex=True)
    for axes, (key, kind) in zip(panels, VALUES.items(), strict=True):
        for place, each in enumerate(series):
            runs, look = data.by_run(each.label, key), _look(each.solver.partition(":")[0])
            axes.plot(runs, np.full(len(runs), place - 0.25), "|", color=look["color"])
            mean, low, high, _ = inference.estimate(runs)
            axes.plot([low, high], [place, place], color=look["color"])
            axes.plot(mean, place, **look)
        axes.axvline(published.REWARD.mean, **_THEIRS)
        axes.set_yticks(range(len(series)), [each.label for each in series])
        axes.set(xlabel=f"{kind} value", ylim=(len(series) - 0.5, -0.7))
    caption = (
        f"Fig. 5 of {published.YU}: each method's runs as ticks, above their mean and its 95% "
        "interval. The dashed line is the paper's mean for MATD3 at 1e-4, and its NBLEA lies above "
        "that. search and fixed give no response of their own, so they claim nothing."
    )
    return Figure("yu-figure-5", caption, drawing)


def yu_figures_6_and_7(data: Data, schedule: Schedule) -> list[Figure]:
    longest = data.curve(FOLLOWERS, f"reward, slice {len(SLICES) - 1}")
    episodes_each = schedule.follower_episodes / longest.columns[-1]
    kept = (data.models(FOLLOWERS)[0].chosen_iteration or 0) * episodes_each
    made = []
    for number, kind, marks, meaning in [
        (6, "reward", published.REWARDED_BY, "reward is high"),
        (7, "critic loss", published.LOSS_SETTLED_BY, "loss has converged"),
    ]:
        drawing = style.figure(_HEIGHT_IN)
        for index, axes in enumerate(drawing.subplots(1, len(SLICES))):
            curve = data.curve(FOLLOWERS, f"{kind}, slice {index}")
            _curve(axes, curve, episodes_each, color=_look("matd3")["color"])
            if marks[index] <= curve.columns[-1] * episodes_each:
                axes.axvline(marks[index], **_THEIRS)
            axes.set(xlabel="episode", ylabel=f"{kind}, {SLICES[index]}")
        caption = (
            f"Fig. {number} of {published.YU}: DCTD3's {kind} for a step, in its one training. A "
            f"point is the mean of {episodes_each:g} episodes. A dashed line is the episode by "
            f"which the paper's {meaning}. The leaders use the weights of episode {kept:,.0f}, "
            "which came closest to the exact follower in validation."
        )
        made.append(Figure(f"yu-figure-{number}", caption, drawing))
    return made


def wu_figure_6(data: Data) -> Figure:
    drawing, colour = style.figure(_HEIGHT_IN), _look("ppo-paper")["color"]
    panels = drawing.subplots(1, len(published.BEST_GAMMA))
    for axes, (scenario, gamma) in zip(panels, published.BEST_GAMMA.items(), strict=True):
        ours = _curve(axes, data.curve(ppo(gamma), VALIDATION, scenario), 1, color=colour)
        theirs = axes.axhline(table_iii.published(scenario)["ppo-paper"]["value"], **_THEIRS)
        axes.set(
            xlabel="iteration", ylabel="validation revenue", title=f"{scenario}, γ = {gamma:g}"
        )
    style.add_legend(drawing, [(ours, "ppo-paper"), (theirs, "paper")])
    caption = (
        f"Fig. 6 of {published.WU}, who show the first scenario only. {_BANDS} The dashed line is "
        "the test revenue of the paper's PPO."
    )
    return Figure("wu-figure-6", caption, drawing)


def wu_figure_7(data: Data, schedule: Schedule) -> Figure:
    drawing, scenario, fifo = style.figure(_HEIGHT_IN), SWEPT_IN_FIGURE_7, PAPERS_RULES[0]
    labels = {"acceptance_scale": "scale requests granted", "value": "revenue"}
    for axes, (key, label) in zip(drawing.subplots(1, 2), labels.items(), strict=True):
        runs = {gamma: data.by_run(ppo(gamma), key, scenario) for gamma in schedule.gammas}
        level = data.by_run(fifo, key, scenario).mean()
        theirs = table_iii.published(scenario)["ppo-paper"][key]
        entries = [
            (_curve(axes, pd.DataFrame(runs), 1, **_look("ppo-paper")), "ppo-paper"),
            (axes.axhline(level, color=_look(fifo)["color"], linestyle=":"), fifo),
            (axes.axhline(theirs, **_THEIRS), "paper"),
        ]
        axes.set(xlabel="γ", ylabel=label)
    style.add_legend(drawing, entries)
    caption = (
        f"Fig. 7 of {published.WU}: the effect of γ in {scenario}, on test traces. {_BANDS} Dashed "
        "lines are the paper's PPO in Table III. In its own figure, γ = 1 grants the most."
    )
    return Figure("wu-figure-7", caption, drawing)


def _look(solver: str) -> dict[str, Any]:
    return style.styles_of([solver])[solver]


def _curve(axes: Axes, runs: pd.DataFrame, scale: float, **look: Any) -> Artist:
    """The mean of the rows, against the columns' labels times `scale`."""
    places = runs.columns.to_numpy(float) * scale
    means, lows, highs, _ = np.transpose([inference.estimate(runs[place]) for place in runs])
    axes.fill_between(places, lows, highs, color=look["color"], alpha=0.2, linewidth=0)
    return axes.plot(places, means, **look)[0]
