"""Figures as files. Rendering is most of a report's cost, so it runs on all cores."""

import gc

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.formats import resizing
from benchmarks.running import pool


def files(figures: list[Figure], for_print: bool) -> dict[str, bytes]:
    """Each figure's SVG and PDF, by file name. Call it inside `style.applied`."""
    rendered: dict[str, bytes] = {}

    def render(index: int) -> dict[str, bytes]:
        name, drawing = figures[index].name, figures[index].drawing
        svg = style.svg(drawing, name)
        if for_print:
            resizing.to_column(drawing)
            drawing.draw_without_rendering()
        return {f"{name}.svg": svg, f"{name}.pdf": style.pdf(drawing)}

    def lost(index: int, cause: str) -> None:
        raise RuntimeError(f"the process that drew {figures[index].name} {cause}")

    gc.freeze()  # Or each worker's first full collection would copy all of this process's memory.
    jobs = len(pool.available_cores())
    pool.run_all(len(figures), jobs, render, lambda _, own: rendered.update(own), lost)
    return dict(sorted(rendered.items()))
