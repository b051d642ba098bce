"""What a report is made of. Every string in a block is plain text, never markup."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.figure

from benchmarks.reporting.wording import counted
from benchmarks.statistics.scores import Group

Row = dict[str, Any]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


class Contents:
    """Lists the headings after it."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, set in bold."""


@dataclass(frozen=True)
class Listing:
    """Text whose lines and spaces are kept."""

    text: str
    folded_under: str = ""
    """If given, only this shows until the reader opens it."""


class Column(NamedTuple):
    title: str
    text: Callable[[Row], str]
    numeric: bool = True
    below: Callable[[Row], str] = lambda _: ""
    """A second line, set small."""
    in_terminal: bool = True


def column(title: str, key: str, show: Callable[[Any], str] = str) -> Column:
    """One that shows a single entry of each row."""
    return Column(title, lambda row: show(row[key]), numeric=show is not str)


@dataclass(frozen=True)
class Table:
    """`columns` show the rows to a reader. The CSV file has the rows as they are."""

    name: str
    caption: str
    columns: list[Column]
    rows: list[Row]
    note: str = ""
    sections: str = ""
    """The key of an entry that runs of rows share. The first column is shown once for each run."""
    folded: bool = False

    def opens_section(self, index: int) -> bool:
        key = self.sections
        return bool(key) and (index == 0 or self.rows[index][key] != self.rows[index - 1][key])

    def cells(self, index: int) -> list[tuple[str, str]]:
        """A row as a reader sees it: each column's text and its second line."""
        row = self.rows[index]
        cells = [(column.text(row), column.below(row)) for column in self.columns]
        return [("", ""), *cells[1:]] if self.sections and not self.opens_section(index) else cells


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    drawing: matplotlib.figure.Figure
    folded: bool = False
    """Whether only its caption shows until the reader opens it."""


Block = Heading | Contents | Paragraph | Listing | Table | Figure


class Chapter(NamedTuple):
    """All that the report says of one group, or of a suite of separate problems."""

    groups: list[Group]
    brief: str
    """The main findings in a few sentences."""
    findings: list[Paragraph]
    blocks: list[Block]
    summary: Table
    """For the terminal."""

    @property
    def title(self) -> str:
        first, *others = self.groups
        if others:
            return f"{first.suite} ({counted(len(self.groups), 'problem')})"
        blocks = f" in {counted(first.block_count, 'block')}" * bool(first.block_count)
        return f"{first.suite} · {first.name} ({counted(len(first.instances), first.noun)}{blocks})"
