"""Blocks as one HTML page that needs no other file."""

from collections.abc import Mapping

import jinja2

from benchmarks.reporting.blocks import Block
from benchmarks.reporting.wording import NAME_END, NAME_START
from benchmarks.results.manifest import FORMAT


def render(
    blocks: list[Block], figure_files: Mapping[str, bytes], title: str, subtitle: str
) -> str:
    """The figures' SVG goes in as it is. All other text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.jinja").render(
        blocks=[(type(block).__name__, block) for block in blocks],
        drawing=lambda figure: figure_files[f"{figure.name}.svg"].decode(),
        name_start=NAME_START,
        name_end=NAME_END,
        title=title,
        subtitle=subtitle,
        format=FORMAT,
    )
