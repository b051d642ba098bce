"""Refitting a figure that was drawn for the screen."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

COLUMN_IN, PAGE_IN = 3.4, 7.0
"""The widths of one column and of both, in the usual two-column styles."""

_FONT_PT = 7.0
_LINE_SCALE = 0.75
_LEGEND_ROW_IN = 0.15
_LEGEND_CHARACTERS = 48


def to_column(figure: Figure) -> None:
    """Panels that stand side by side need both columns, and get them."""
    grids = [axes.get_gridspec() for axes in figure.axes]
    if any(grid is not None and grid.ncols > 1 for grid in grids):
        return to_page(figure)
    height_in = 0.62 * figure.get_figheight()
    for legend in list(figure.legends):
        labels = [text.get_text() for text in legend.get_texts()]
        across = max(_LEGEND_CHARACTERS // (max(map(len, labels)) + 6), 1)
        legend.remove()
        handles = [handle for handle in legend.legend_handles if handle is not None]
        with_room = {"fontsize": _FONT_PT, "columnspacing": 1.0, "handlelength": 1.8}
        below = figure.legend(
            handles, ["·"] * len(labels), loc="outside lower center", ncols=across, **with_room
        )
        for text, label in zip(below.get_texts(), labels, strict=True):
            text.set_text(label)
        height_in += _LEGEND_ROW_IN * -(-len(labels) // across)
    return _resize(figure, COLUMN_IN, max(height_in, 1.5))


def to_page(figure: Figure) -> None:
    _resize(figure, PAGE_IN, min(0.8 * figure.get_figheight(), 8.0))


def _resize(figure: Figure, width_in: float, height_in: float) -> None:
    figure.set_size_inches(width_in, height_in)
    for axes in figure.axes:
        axes.tick_params(labelsize=_FONT_PT)
    for text in figure.findobj(Text):
        text.set_fontsize(_FONT_PT)
    for line in figure.findobj(Line2D):
        line.set_linewidth(_LINE_SCALE * line.get_linewidth())
        line.set_markersize(_LINE_SCALE * line.get_markersize())
    figure.set_layout_engine("constrained")
