"""A chapter's summary in the terminal."""

from itertools import compress

import rich.box
import rich.table
from rich.console import Console

from benchmarks import cli
from benchmarks.reporting.blocks import Chapter
from benchmarks.reporting.parts import tables
from benchmarks.reporting.wording import counted, short

_LONGEST_TEXT = 400


def summarise(chapter: Chapter) -> None:
    """The main table goes to standard output, and what went wrong to standard error."""
    table = chapter.summary
    for row in tables.failures(chapter.groups, "failures").rows:
        what = f"{row['solver']}: {row['status']} in {counted(row['trials'], 'trial')}"
        cli.say(short(f"{what}: {row['message']}", _LONGEST_TEXT))
    kept = [column.in_terminal for column in table.columns]
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for column in compress(table.columns, kept):
        heading = "\n".join(column.title.rsplit(" ", 1))
        shown.add_column(heading, justify="right" if column.numeric else "left", overflow="fold")
    for index in range(len(table.rows)):
        cells = compress(table.cells(index), kept)
        shown.add_row(*(short(text, _LONGEST_TEXT) for text, _ in cells))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 2 * _LONGEST_TEXT  # A file or a pipe gets whole lines.
    console.print(short(chapter.title, _LONGEST_TEXT), style="bold")
    if table.rows:
        console.print(shown)
    console.print(f"{table.note}\n" if table.note else "")
