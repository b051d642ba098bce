"""A group's summary in the terminal."""

import rich.box
import rich.table
from rich.console import Console

from benchmarks import cli
from benchmarks.reporting import document, tables
from benchmarks.reporting.blocks import Table
from benchmarks.reporting.wording import counted, short
from benchmarks.scores import Group

_LONGEST_TEXT = 200


def summarise(group: Group, table: Table) -> None:
    """The main table goes to standard output, and what went wrong to standard error."""
    for row in tables.failures(group, "failures").rows:
        what = f"{row['solver']}: {row['status']} in {counted(row['trials'], 'trial')}"
        cli.say(short(f"{what}: {row['message']}", _LONGEST_TEXT))
    columns = [column for column in table.columns if column.in_terminal]
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for column in columns:
        heading = "\n".join(column.title.rsplit(" ", 1))
        shown.add_column(heading, justify="right" if column.numeric else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*(short(column.text(row), _LONGEST_TEXT) for column in columns))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 2 * _LONGEST_TEXT  # A file or a pipe gets whole lines.
    console.print(document.title(group), style="bold")
    if table.rows:
        console.print(shown)
    console.print(f"{table.note}\n" if table.note else "")
