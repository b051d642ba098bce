"""The look that all figures share, and each solver's colour, marker and line."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from benchmarks.reporting.wording import short

WIDTH_IN = 8.0
INK = "#222222"

Styles = dict[str, dict[str, Any]]

# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777", "#332288")
_MARKERS = "os^Dv<>PX"
_LINES = ("-", "-", "-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (4, 1.5)))
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "svg.fonttype": "none",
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
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
}


def solver_styles(labels: Iterable[str]) -> Styles:
    """The cycles differ in length, so solvers that share a colour differ in the rest."""
    return {
        label: {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": _LINES[index % len(_LINES)],
        }
        for index, label in enumerate(labels)
    }


@contextmanager
def applied() -> Iterator[None]:
    """Draw and save figures inside this, whatever the user's own matplotlib settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        yield


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    handles, labels = zip(*entries, strict=True)
    legend = figure.legend(handles, ["·"] * len(labels), loc="outside right upper")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(short(label))  # Passed to `legend`, one that starts with _ could be dropped.


def svg(figure: Figure, name: str) -> str:
    """The same text for the same figure, with references that differ from other figures'."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]
