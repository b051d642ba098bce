"""What the top of a file tells: its header, its separator and its decimal mark."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bilevel.errors import InputError, unknown

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}

_MOST_LINES_ABOVE_HEADER = 50
_MOST_NAMES_SHOWN = 40
_MARKED = re.compile(r"[-+−]?\d*[.,]\d+([eE][-+]?\d+)?")
_PERHAPS_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


class Spelling(NamedTuple):
    """What a user can state where the file leaves it open."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: Sequence[str] = ()
    """Further cells that stand for no value."""


class Header(NamedTuple):
    row: int
    separator: str
    names: list[str]

    def matches(self, wanted: str) -> list[int]:
        """Letter case and spacing count only between rivals. A * stands for any text."""
        if exact := [at for at, name in enumerate(self.names) if name and name == wanted]:
            return exact
        pattern = re.compile(".*".join(map(re.escape, _plain(wanted).split("*"))))
        return [
            at for at, name in enumerate(self.names) if name and pattern.fullmatch(_plain(name))
        ]

    def positions(self, wanted: str) -> dict[str, int]:
        """The column asked for, or for a pattern each that matches under its own name."""
        found = self.matches(wanted)
        if not found:
            known = [name for name in self.names if name][:_MOST_NAMES_SHOWN]
            raise InputError(
                f"row {self.row}: a column is missing from the header: "
                f"{unknown('column', wanted, known)}"
            )
        named = {self.names[at] if "*" in wanted else wanted: at for at in found}
        if len(named) < len(found):
            raise InputError(f"row {self.row}: expected one column {wanted!r}; it is there twice")
        return named


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-#]+", "", unicodedata.normalize("NFKC", name).casefold())


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """The row that names the most wanted columns. A title may name some too, but is narrower."""
    readings = [
        Header(row, separator, split(line, separator))
        for row, line in enumerate(lines[: _MOST_LINES_ABOVE_HEADER + 1] or [""], start=1)
        for separator in SEPARATORS
    ]

    def merit(header: Header) -> tuple[int, bool, int]:
        named = sum(bool(header.matches(name)) for name in wanted)
        delimited = header.separator != " " and len(header.names) > 1
        return named, delimited, len(header.names)

    return max(readings, key=merit)


def evident_decimal(cells: Iterable[str]) -> str | None:
    """The mark of the first number in which it cannot be grouping thousands."""
    for cell in cells:
        if _MARKED.fullmatch(cell) and not _PERHAPS_GROUPED.fullmatch(cell):
            return "," if "," in cell else "."
    return None


def find_decimal(lines: Sequence[str], header: Header, positions: Sequence[int]) -> str:
    """The decimal mark that the first rows show in these columns."""
    rows = [split(line, header.separator) for line in lines[header.row :]]
    cells = [
        (row, at, own[at])
        for row, own in enumerate(rows, start=header.row + 1)
        for at in positions
        if at < len(own) and _MARKED.fullmatch(own[at])
    ]
    if mark := evident_decimal(cell for _, _, cell in cells):
        return mark
    for row, at, cell in cells:
        # Files with semicolons come from where a point groups thousands.
        if "," in cell or header.separator == ";":
            raise InputError(
                f"row {row}: {header.names[at]}: {cell!r} is ambiguous, as its mark may set off "
                "decimals or thousands; save the numbers without grouping, or for decimals give "
                "ingest --decimal"
            )
    return "."
