"""A figure as SVG for the page, and as a PDF for a paper. Call these inside `style.applied`."""

import io

import matplotlib
from matplotlib.figure import Figure

from benchmarks.reporting.formats import resizing


def files(name: str, figure: Figure) -> dict[str, bytes]:
    """By file name. It leaves the figure resized."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    resizing.lay_out(figure)
    with matplotlib.rc_context({"svg.hashsalt": name}):  # References differ from other figures'.
        nothing = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", metadata=nothing)
    resizing.to_column(figure)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {
        f"{name}.svg": b"<svg" + svg.getvalue().partition(b"<svg")[2],
        f"{name}.pdf": pdf.getvalue(),
    }
