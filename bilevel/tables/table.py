"""The wanted columns of a file. Rows are counted as a spreadsheet shows them, from 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bilevel.errors import InputError
from bilevel.tables import numerals
from bilevel.tables.header import Header
from bilevel.variables import Flags, Floats, Integers

NO_VALUE = ("", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
AMBIGUOUS_MARK = (
    "is ambiguous, as its mark may set off decimals or thousands; "
    "give ingest the decimal mark as --decimal, or save a comma-separated file with 1234.5"
)
TEXT = pd.StringDtype("python")
"""With pyarrow installed, pandas would otherwise switch to another dialect of patterns."""

_LARGEST_NUMBER = 1e30


class Spelling(NamedTuple):
    """What a user can state where the file leaves it open."""

    decimal: str | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    missing: Sequence[str] = ()
    """Further cells that stand for no value."""
    encoding: str = "utf-8-sig"
    has_header: bool = True


@dataclass
class Table:
    cells: pd.DataFrame
    """The wanted columns of the rows that are not blank, indexed by row number."""
    header: Header
    positions: dict[str, int]
    """Of those columns in the header."""
    decimal: str
    """The mark of any column that does not show its own."""
    spelling: Spelling

    def __len__(self) -> int:
        return len(self.cells)

    def require(self, holds: Flags, column: str, expected: str) -> None:
        """Raise InputError with the first row where `holds` is false."""
        if not holds.all():
            at = int(np.argmin(holds))
            cell = self.cells[column].iloc[at]
            found = "an empty cell" if pd.isna(cell) else repr(str(cell)[:80])
            raise InputError(
                f"row {self.cells.index[at]}: {column}: expected {expected}, got {found}"
            )

    def is_numeric(self, column: str) -> bool:
        return self.cells[column].dtype.kind in "iuf"

    def has_value(self, texts: Sequence[str]) -> Flags:
        absent = {*NO_VALUE, *self.spelling.missing}
        return np.array([text not in absent for text in texts], bool)

    def labels(self, column: str) -> tuple[Integers, list[str]]:
        """Each row's code, and the distinct texts as they first appear. An empty cell is ''."""
        codes, found = pd.factorize(self.cells[column], use_na_sentinel=False)
        tidy = [str(text).strip() for text in found.to_numpy(object, na_value="")]
        merged, names = pd.factorize(np.array(tidy, object))
        return merged[codes], list(names)

    def numbers(self, column: str) -> Floats:
        """NaN where there is no value."""
        if self.is_numeric(column):
            numbers = self.cells[column].to_numpy(float, na_value=np.nan)
        else:
            numbers = self._spelled_numbers(column)
        for cell in self.spelling.missing:
            placeholder = pd.to_numeric(cell.replace(",", "."), errors="coerce")
            numbers = np.where(numbers == placeholder, np.nan, numbers)
        self.require(~(np.abs(numbers) > _LARGEST_NUMBER), column, "a finite number")
        return numbers

    def _spelled_numbers(self, column: str) -> Floats:
        codes, texts = self.labels(column)
        mark = numerals.evident_mark(texts) or self.decimal
        numbers = np.array(numerals.values(texts, mark, mark == self.spelling.decimal), float)
        valid = (~np.isnan(numbers) | ~self.has_value(texts))[codes]
        if not valid.all() and numerals.AMBIGUOUS.fullmatch(cell := texts[codes[valid.argmin()]]):
            row = self.cells.index[valid.argmin()]
            raise InputError(f"row {row}: {column}: {cell!r} {AMBIGUOUS_MARK}")
        self.require(valid, column, f"a number such as 1234{mark}5, with no unit")
        return numbers[codes]
