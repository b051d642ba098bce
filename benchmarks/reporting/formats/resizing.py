"""Laying a figure out, and refitting one that was drawn for the screen."""

import math
import textwrap
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from benchmarks.reporting.formats import letters
from benchmarks.reporting.wording import short

COLUMN_IN, PAGE_IN = 3.4, 7.0
"""The widths of one column and of both, in the usual two-column styles."""

_FONT_PT = 7.0
_LINE_SCALE = 0.75
_LEGEND_ROW_IN = 0.15
_LEGEND_CHARACTERS = 60
_PANEL_IN, _SMALL_PANEL_IN, _TALLEST_IN = 1.7, 1.15, 8.0
_MOST_STACKED, _NARROW_TITLE = 4, 22
_LONGEST_CODES = 40
_WIDEST_LABEL_IN, _WIDEST_LETTERS = 3.0, 28


def lay_out(figure: Figure) -> None:
    ConstrainedLayoutEngine().execute(figure)
    keep_layout(figure)


def keep_layout(figure: Figure) -> None:
    """With a layout engine, even "none", matplotlib draws a figure twice each time it is saved."""
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def to_column(figure: Figure) -> None:
    _fit_letters(figure)
    height_in = _restack(figure) or max(0.62 * figure.get_figheight(), _PANEL_IN)
    _resize(figure, COLUMN_IN, height_in + _move_legends(figure))


def to_page(figure: Figure) -> None:
    _fit_letters(figure)
    _resize(figure, PAGE_IN, height_on_page_in(figure))


def height_on_page_in(figure: Figure) -> float:
    return min(0.8 * figure.get_figheight(), _TALLEST_IN)


def _restack(figure: Figure) -> float | None:
    """Panels that stand side by side go one or two to a row. Gives their height in inches.

    A single pair that shares its vertical axis stays as it is.
    """
    shown = [axes for axes in figure.axes if axes.get_visible()]
    panels = [axes for axes in shown if (grid := axes.get_gridspec()) and grid.ncols > 1]
    if not panels or (len(panels) == 2 and panels[0].get_shared_y_axes().joined(*panels)):
        return None
    for hidden in set(figure.axes) - set(shown):
        hidden.remove()
    across = 1 if len(panels) <= _MOST_STACKED else 2
    stack = figure.add_gridspec(math.ceil(len(panels) / across), across)
    for place, axes in enumerate(panels):
        axes.set_subplotspec(stack[place])
        axes.tick_params(labelbottom=True, labelleft=True)
        if across > 1:
            for side in ("left", "center"):
                if "\n" not in (title := axes.get_title(side)):
                    axes.set_title(textwrap.fill(title, _NARROW_TITLE), loc=side)
    return stack.nrows * (_PANEL_IN if across == 1 else _SMALL_PANEL_IN)


def _move_legends(figure: Figure) -> float:
    """Below the panels, or above if their shared label is there. Gives the inches needed."""
    rows = 0
    place: Any = "outside upper center" if figure.get_supxlabel() else "outside lower center"
    for legend in list(figure.legends):
        texts = legend.get_texts()
        across = max(_LEGEND_CHARACTERS // (max(len(each.get_text()) for each in texts) + 6), 1)
        legend.remove()
        handles = [handle for handle in legend.legend_handles if handle is not None]
        with_room = {"fontsize": _FONT_PT, "columnspacing": 1.0, "handlelength": 1.8}
        moved = figure.legend(handles, ["·"] * len(texts), loc=place, ncols=across, **with_room)
        for text, old in zip(moved.get_texts(), texts, strict=True):
            text.set(text=old.get_text(), fontfamily=old.get_fontfamily())
            if text.get_window_extent().width > _WIDEST_LABEL_IN * figure.dpi:
                text.set_text(short(text.get_text(), _WIDEST_LETTERS))
        rows += math.ceil(len(texts) / across)
    return _LEGEND_ROW_IN * rows


def _fit_letters(figure: Figure) -> None:
    def fitted(label: str) -> str:
        lines = [(line, letters.printable(line)) for line in label.split("\n")]
        return "\n".join(line if line == new else short(new, _LONGEST_CODES) for line, new in lines)

    for axis in figure.findobj(Axis):
        if isinstance(axis.get_major_locator(), FixedLocator):  # Names, and not numbers.
            places = axis.get_majorticklocs()
            labels = axis.get_major_formatter().format_ticks(list(places))
            axis.set_ticks(places, list(map(fitted, labels)))
    for text in figure.findobj(Text):
        if not (label := text.get_text()).isascii():
            text.set(text=fitted(label), fontfamily=letters.families(label))


def _resize(figure: Figure, width_in: float, height_in: float) -> None:
    figure.set_size_inches(width_in, height_in)
    for axes in figure.axes:
        axes.tick_params(labelsize=_FONT_PT)
    for artist in figure.findobj():
        if isinstance(artist, Text):
            artist.set_fontsize(_FONT_PT)
        elif isinstance(artist, Line2D):
            artist.set_linewidth(_LINE_SCALE * artist.get_linewidth())
            artist.set_markersize(_LINE_SCALE * artist.get_markersize())
    lay_out(figure)
