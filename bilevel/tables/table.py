"""Reading the wanted columns of a file. Rows are counted as a spreadsheet shows them, from 1."""

import csv
import functools
import itertools
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from bilevel.errors import InputError
from bilevel.tables.layout import (
    SEPARATORS,
    Header,
    Spelling,
    evident_decimal,
    find_decimal,
    find_header,
)
from bilevel.variables import Flags, Floats, Integers

MOST_ROWS = 50_000_000

_NO_VALUE = ("", "-", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_LARGEST_NUMBER = 1e30
_SAMPLE_CHARACTERS = 1 << 18
_CELLS_AT_A_TIME = 2_000_000
_BYTES_AT_A_TIME = 1 << 22


@dataclass
class Table:
    cells: pd.DataFrame
    """The wanted columns of the rows that are not blank, indexed by row number."""
    header: Header
    spelling: Spelling
    """With the decimal mark that was found."""

    def __len__(self) -> int:
        return len(self.cells)

    def describe(self) -> str:
        mark = "comma" if self.spelling.decimal == "," else "point"
        blank = self.header.names.count("")
        return (
            f"header in row {self.header.row}, separated by {SEPARATORS[self.header.separator]}, "
            f"decimal {mark}" + f", {blank} columns without a name ignored" * bool(blank)
        )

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

    def text(self, column: str) -> pd.Series:
        """The cells without space around them, and NA where there is no value."""
        text = self.cells[column].astype("string").str.strip()
        return text.mask(text.isin([*_NO_VALUE, *self.spelling.missing]))

    def numbers(self, column: str) -> Floats:
        """NaN where there is no value."""
        cells = self.cells[column]
        if not self.is_numeric(column):
            text = self.text(column).str.replace("−", "-")
            mark = evident_decimal(text.dropna()) or self.spelling.decimal or "."
            point = re.escape(mark)
            valid = text.str.fullmatch(rf"[-+]?(\d+{point}?\d*|{point}\d+)([eE][-+]?\d+)?")
            expected = f"a number such as 1234{mark}5, with no unit or grouping"
            self.require(valid.to_numpy(bool, na_value=True), column, expected)
            cells = text.str.replace(",", ".").map(float, na_action="ignore")
        numbers = cells.to_numpy(float, na_value=np.nan)
        self.require(~(np.abs(numbers) > _LARGEST_NUMBER), column, "a finite number")
        placeholders = [cell.replace(",", ".") for cell in self.spelling.missing]
        for placeholder in pd.to_numeric(placeholders, errors="coerce"):
            numbers = np.where(numbers == placeholder, np.nan, numbers)
        return numbers

    def labels(self, column: str) -> tuple[Integers, list[str]]:
        """Each row's code, and the distinct texts as they first appear. An empty cell is ''."""
        codes, found = pd.factorize(self.cells[column], use_na_sentinel=False)
        tidy = np.array(["" if pd.isna(text) else str(text).strip() for text in found], object)
        merged, names = pd.factorize(tidy)
        return merged[codes], list(names)


def read_table(
    path: Path,
    columns: Sequence[str],
    labels: Collection[str] = (),
    spelling: Spelling = Spelling(),  # noqa: B008
) -> Table:
    """Read `columns`, of which `labels` stay text. Errors leave naming the file to the caller."""
    try:
        _refuse_too_many_rows(path)
        with path.open(encoding="utf-8-sig") as file:
            lines = file.readlines(_SAMPLE_CHARACTERS)
            header = find_header(lines, columns)
            wanted = {name: at for each in columns for name, at in header.positions(each).items()}
            valued = [at for name, at in wanted.items() if name not in labels]
            decimal = spelling.decimal or find_decimal(lines, header, valued)
            spelling = spelling._replace(decimal=decimal)
            file.seek(0)
            for _ in itertools.islice(iter(file.readline, ""), header.row):
                pass
            return Table(_read_body(file, header, wanted, valued, spelling), header, spelling)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError("expected text in UTF-8; save it as CSV UTF-8") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        if found := re.search(r"fields in line (\d+)|Length of header", str(error)):
            raise _too_many_cells(header, header.row + int(found[1] or 1)) from None
        raise InputError(f"not a valid table below the header: {str(error).strip()}") from None


def _too_many_cells(header: Header, row: int) -> InputError:
    return InputError(f"row {row}: expected only {len(header.names)} cells, as in the header")


def _refuse_too_many_rows(path: Path) -> None:
    if path.stat().st_size <= MOST_ROWS:
        return
    with path.open("rb") as file:
        blocks = iter(functools.partial(file.read, _BYTES_AT_A_TIME), b"")
        counts = itertools.accumulate(block.count(b"\n") for block in blocks)
        if any(lines > MOST_ROWS + 1 for lines in counts):
            raise InputError(f"expected at most {MOST_ROWS:,} requests or other rows, got more")


def _read_body(
    file: TextIO, header: Header, wanted: dict[str, int], valued: list[int], spelling: Spelling
) -> pd.DataFrame:
    width, spaced = len(header.names), header.separator == " "
    kinds = dict.fromkeys(range(width + 1), "object") | dict.fromkeys(wanted.values(), "category")
    # With no other cell to show it, a row of words for "no value" would pass for a blank row.
    no_value = list(_NO_VALUE) if len(valued) < width else [""]
    chunks = pd.read_csv(
        file,
        sep=r"\s+" if spaced else header.separator,
        decimal=spelling.decimal,
        names=range(width + 1),  # One more, to catch a row with too many cells.
        index_col=False,
        dtype={at: kind for at, kind in kinds.items() if at not in valued},
        keep_default_na=False,
        na_values={at: no_value if at in valued else [""] for at in kinds},
        skip_blank_lines=False,
        skipinitialspace=True,
        dtype_backend="numpy_nullable",
        low_memory=False,
        chunksize=_CELLS_AT_A_TIME // (width + 1) + 1,
    )
    parts = []
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        for chunk in chunks:
            chunk.index += header.row + 1
            filled = chunk.notna().to_numpy().T
            used = filled.any(axis=0)
            if filled[-1].any():
                raise _too_many_cells(header, chunk.index[filled[-1].argmax()])
            if spaced and (short := used & ~filled[-2]).any():
                raise InputError(
                    f"row {chunk.index[short.argmax()]}: expected {width} cells; "
                    "between spaces, there is no telling which one is left out"
                )
            parts.append(pd.DataFrame({name: chunk[at] for name, at in wanted.items()})[used])
    return pd.concat([part for part in parts if len(part)] or [pd.DataFrame(columns=list(wanted))])
