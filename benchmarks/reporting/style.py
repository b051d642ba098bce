"""The look that all figures share, and each solver's colour and marker."""

import logging
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmarks.reporting.wording import duration, short
from benchmarks.statistics.scores import Group

WIDTH_IN = 8.0
INK = "#222222"

Styles = dict[str, dict[str, Any]]

# Mostly from Okabe and Ito's and Paul Tol's palettes for colour-blind readers.
_BUILT_IN = {
    "search": ("#0072B2", "o"),
    "exact": ("#332288", "D"),
    "milp": ("#56B4E9", "d"),
    "nblea-exact": ("#009E73", "s"),
    "nblea": ("#999933", "*"),
    "policy": ("#D55E00", "^"),
    "policy:samples=0": ("#E69F00", "v"),
    "matd3": ("#CC79A7", ">"),
    "maddpg": ("#882255", "<"),
    "fixed": ("#444444", "P"),
    "demand": ("#8C6D31", "open s"),
    "equal": ("#888888", "open o"),
    "max-rate": ("#44AA99", "open ^"),
    "random": ("#AAAAAA", "x"),
    "ppo": ("#D55E00", "^"),
    "ppo-paper": ("#CC79A7", ">"),
    "mdp": ("#0072B2", "o"),
    "trunk": ("#009E73", "s"),
    "peak": ("#E69F00", "D"),
    "fifo": ("#444444", "P"),
    "rand1": ("#AAAAAA", "x"),
    "rand2": ("#8C6D31", "open s"),
}
"""So that a solver looks the same in every report. Markers alone tell them apart in grey."""
_SPARE_COLOURS = ("#CC3311", "#AA4499", "#117733", "#EE3377", "#33BBEE", "#DDAA33", "#000000")
_SHAPES = "os^Dv<>PX*"
_SPARE_MARKERS = (*_SHAPES, *(f"open {shape}" for shape in _SHAPES), *"x+")
_MOST_LEGEND_ROWS, _LEGEND_ROW_IN, _LEGEND_COLUMN_IN = 30, 0.21, 2.5
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 2.2,
    "lines.linewidth": 1.5,
    "lines.markersize": 5.5,
}


def solver_styles(groups: Iterable[Group]) -> Styles:
    """For all solvers of a report."""
    return styles_of(trial.entrant.label for each in groups for trial, _ in each.finished)


def styles_of(solvers: Iterable[str]) -> Styles:
    labels = dict.fromkeys(solvers)
    looks = {label: _BUILT_IN[label] for label in labels if label in _BUILT_IN}
    unused = {colour: None for colour, _ in _BUILT_IN.values()}.keys() - dict(looks.values())
    taken = {marker for _, marker in looks.values()}
    markers = [each for each in _SPARE_MARKERS if each not in taken]
    spare = zip(cycle([*_SPARE_COLOURS, *sorted(unused)]), cycle(markers))
    looks |= {label: next(spare) for label in labels if label not in looks}
    return {
        label: {"color": colour, "marker": marker[-1]}
        | ({"markerfacecolor": "white"} if marker.startswith("open") else {})
        for label, (colour, marker) in looks.items()
    }


@contextmanager
def applied() -> Iterator[None]:
    """Draw and save figures inside this, whatever the user's own matplotlib settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        # A fallback font often has no bold, which matplotlib would warn of.
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        yield


def figure(height_in: float) -> Figure:
    return Figure((WIDTH_IN, height_in))


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    handles, labels = zip(*entries, strict=True)
    across = math.ceil(len(labels) / _MOST_LEGEND_ROWS)
    rows_in = _LEGEND_ROW_IN * (math.ceil(len(labels) / across) + 1)
    figure.set_size_inches(
        figure.get_figwidth() + _LEGEND_COLUMN_IN * (across - 1),
        max(figure.get_figheight(), rows_in),
    )
    legend = figure.legend(handles, ["·"] * len(labels), loc="outside right upper", ncols=across)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(short(label))  # Passed to `legend`, one that starts with _ could be dropped.


def show_times(axis: Axis) -> None:
    """For a logarithmic axis of seconds."""
    axis.set_major_formatter(FuncFormatter(lambda seconds, _: duration(seconds)))
    axis.set_minor_formatter(NullFormatter())


def show_shares(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axis.set_minor_formatter(NullFormatter())


def show_powers(axis: Axis) -> None:
    """For a logarithmic axis of plain numbers."""
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:g}".replace("e-0", "e-").replace("-", "−"))
    )
    axis.set_minor_formatter(NullFormatter())
