"""One slicing allocation, drawn as sub-channels by user."""

from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Figure
from benchmarks.reporting.wording import counted, number, short
from benchmarks.results.records import Refereed
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group
from bilevel.slicing import SlicingProblem

_MOST_USERS_NAMED = 30
_POWER_SHADES = LinearSegmentedColormap.from_list("power", ["#8fb8d8", "#0b2545"], 64)


def figures(group: Group, name: str, store: Store) -> list[Block]:
    """The first feasible answer of the best solver that has one."""
    for trial, record in (each for standing in group.standings for each in standing.trials):
        if record.verdict.feasible and (answer := store.last_solution(trial)):
            problem = store.problem(trial.instance)
            assert isinstance(problem, SlicingProblem)
            used = problem.subchannel_count - answer.solution["slice_of_subchannel"].count(None)
            caption = (
                f"The decision of {trial.entrant.label} on {trial.instance.name}, with the "
                "followers' response as the referee found it. Each row is a user, under its "
                "slice and that slice's budget. Left: its sub-channels. Right: its rate, with a "
                "line at the promised rate. The allocation covers "
                f"{answer.verdict.metrics['covered_users']} of "
                f"{counted(problem.user_count, 'user')}, uses {used} of "
                f"{counted(problem.subchannel_count, 'sub-channel')} and earns "
                f"{number(answer.verdict.value or 0)}."
            )
            return [Figure(name, caption, _draw(problem, answer))]
    return []


def _draw(problem: SlicingProblem, answer: Refereed) -> matplotlib.figure.Figure:
    height_in = min(2.1 + 0.24 * problem.user_count, 6.5)
    figure = matplotlib.figure.Figure((style.WIDTH_IN, height_in))
    grid, rates = figure.subplots(1, 2, sharey=True, width_ratios=(3.5, 1))
    shades = ScalarMappable(Normalize(0, problem.cell.max_power_w), _POWER_SHADES)
    _draw_subchannels(grid, problem, answer, shades)
    _draw_rates(rates, problem, answer.verdict.metrics)
    _label_users(grid, problem, answer.solution["slice_power_w"])
    for axes in (grid, rates):
        for boundary in problem.cell.first_user[1:-1]:
            axes.axhline(boundary - 0.5, color="#888888", linewidth=0.7)
    bar = figure.colorbar(shades, ax=grid, label="Sub-channel power (W)", location="top", aspect=40)
    assert bar.solids is not None
    bar.solids.set(rasterized=False, edgecolor="face")
    return figure


def _draw_subchannels(
    axes: Axes, problem: SlicingProblem, answer: Refereed, shades: ScalarMappable
) -> None:
    owners, response = answer.solution["slice_of_subchannel"], answer.verdict.response or {}
    used = [k for k, owner in enumerate(owners) if owner is not None]
    users = [problem.cell.first_user[owners[k]] + response["user_of_subchannel"][k] for k in used]
    colours = shades.to_rgba(np.array(response["subchannel_power_w"])[used])
    # The outline keeps a sub-channel visible when there are hundreds.
    axes.bar(
        used, 0.8, 0.86, np.array(users) - 0.4, color=colours, edgecolor=colours, linewidth=0.4
    )
    axes.set(xlabel="Sub-channel", xlim=(-0.6, problem.subchannel_count - 0.4))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(False, axis="x")


def _draw_rates(axes: Axes, problem: SlicingProblem, metrics: dict[str, Any]) -> None:
    first_user = problem.cell.first_user
    axes.barh(
        range(problem.user_count), np.concatenate(metrics["user_rates_mbps"]), color="#b5b5b5"
    )
    axes.vlines(problem.cell.min_rate_mbps, first_user[:-1] - 0.5, first_user[1:] - 0.5, style.INK)
    axes.set(xlabel="Rate\n(Mbit/s)")
    axes.tick_params(left=False)
    axes.grid(False, axis="y")


def _label_users(axes: Axes, problem: SlicingProblem, budgets_w: list[float]) -> None:
    first_user = problem.cell.first_user
    users = np.arange(problem.user_count if problem.user_count <= _MOST_USERS_NAMED else 0)
    members = users - first_user[problem.slice_of_user[users]]
    axes.set_yticks(users, list(map(str, members)))
    axes.set_ylim(problem.user_count - 0.5, -0.5)
    slices = axes.secondary_yaxis("left")
    slices.set_yticks(
        (first_user[:-1] + first_user[1:] - 1) / 2,
        [
            f"{short(each.name, 12)}\n{budget_w:.3g} W"
            for each, budget_w in zip(problem.file.slices, budgets_w, strict=True)
        ],
        fontweight="bold",
    )
    slices.tick_params(length=0, pad=20 if len(users) else 4)
