"""A report's table in the terminal."""

import rich.box
import rich.table
from rich.console import Console

from benchmarks.reporting.blocks import Table
from benchmarks.reporting.wording import short


def show(title: str, table: Table) -> None:
    columns = [column for column in table.columns if column.in_terminal]
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        heading = "\n".join(column.title.rsplit(" ", 1))
        shown.add_column(heading, justify="right" if column.numeric else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*(short(column.text(row), 200) for column in columns))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 300  # A file or a pipe gets whole lines.
    console.print(title, style="bold")
    console.print(shown)
    console.print(f"{table.note}\n" if table.note else "")
