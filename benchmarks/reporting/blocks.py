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


class Column(NamedTuple):
    title: str
    text: Callable[[Row], str]
    numeric: bool = True
    in_terminal: bool = False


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


Block = Heading | Paragraph | Listing | Table | Figure
