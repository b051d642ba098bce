"""Finding a file's header and separator, and the wanted columns in it."""

import csv
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from bilevel.errors import InputError, unknown
from bilevel.tables.numerals import is_number

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}

_MOST_LINES_ABOVE_HEADER = 50
_MOST_NAMES_SHOWN = 40


class Header(NamedTuple):
    row: int
    """From 1, or 0 for a file that has none."""
    separator: str
    names: list[str]

    def matches(self, wanted: str) -> list[int]:
        """Letter case and spacing count only between rivals. A * stands for any text."""
        if exact := [at for at, name in enumerate(self.names) if name and name == wanted]:
            return exact
        pattern = re.compile(".*".join(map(re.escape, plain(wanted).split("*"))))
        return [at for at, name in enumerate(self.names) if name and pattern.fullmatch(plain(name))]

    def positions(self, wanted: str) -> dict[str, int]:
        """The column asked for, or for a pattern each that matches under its own name."""
        found = self.matches(wanted)
        if not found:
            known = [name for name in self.names if name][:_MOST_NAMES_SHOWN]
            raise InputError(
                f"row {self.row or 1}: a column is missing from the header: "
                f"{unknown('column', wanted, known)}"
            )
        named = {self.names[at] if "*" in wanted else wanted: at for at in found}
        if len(named) < len(found):
            raise InputError(f"row {self.row}: expected one column {wanted!r}; it is there twice")
        return named


@functools.lru_cache(maxsize=1 << 14)
def plain(name: str) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[\s_\-#\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = (
            line.replace("\t", " ").strip().removeprefix("# ")
        )  # As numpy.savetxt writes a header.
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A long line, which another separator divides.
        cells = [line]
    return [cell.strip() for cell in cells]


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """The row that names the most wanted columns. A title may name some too, but is narrower."""

    def merit(header: Header) -> tuple[int, bool, int]:
        named = sum(bool(header.matches(name)) for name in wanted)
        delimited = header.separator != " " and sum(map(bool, header.names)) > 1
        return named, delimited, len(header.names)

    rows = [
        max((Header(row, mark, split(line, mark)) for mark in SEPARATORS), key=merit)
        for row, line in enumerate(lines[: _MOST_LINES_ABOVE_HEADER + 1] or [""], start=1)
    ]
    header = max(rows, key=lambda row: (merit(row)[0], not _is_data(row.names), merit(row)))
    if _is_data(header.names) and not {*wanted} & {*header.names}:
        raise InputError(
            f"row {header.row}: expected a header, got numbers; "
            "for a file that has none, give ingest --no-header"
        )
    return header


def _is_data(cells: list[str]) -> bool:
    """Whether all are numbers, other than those of numbered columns."""
    filled = [cell for cell in cells if cell]
    numberings = ([str(first + at) for at in range(len(filled))] for first in (0, 1))
    return all(map(is_number, filled)) and filled not in numberings


def numbered_columns(lines: Sequence[str]) -> Header:
    """For a file with no header. Commas and spaces come last, as they also stand inside cells."""
    first = next(filter(str.strip, lines), "")
    separator = next((mark for mark in "\t;|," if len(split(first, mark)) > 1), " ")
    width = max(
        (len(split(line.rstrip().rstrip(separator), separator)) for line in lines), default=0
    )
    return Header(0, separator, [str(number) for number in range(1, width + 1)])
