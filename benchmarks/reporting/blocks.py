"""What a report is made of. Every string in a block is plain text, never markup."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.figure

Row = dict[str, Any]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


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


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    drawing: matplotlib.figure.Figure
    folded: bool = False
    """Whether only its caption shows until the reader opens it."""


Block = Heading | Paragraph | Listing | Table | Figure


class Chapter(NamedTuple):
    """All that the report says of one group."""

    brief: str
    """The main findings in a few sentences."""
    findings: list[Paragraph]
    blocks: list[Block]
    summary: Table
    """For the terminal."""
