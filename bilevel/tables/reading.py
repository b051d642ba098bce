"""Reading a file into a table. Errors leave naming the file to the caller."""

import functools
import itertools
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from bilevel.errors import InputError
from bilevel.tables import numerals
from bilevel.tables.header import Header, find_header, numbered_columns, split
from bilevel.tables.table import AMBIGUOUS_MARK, NO_VALUE, TEXT, Spelling, Table

MOST_ROWS = 50_000_000

_TOTALS = re.compile(r"(?i)\s*(grand )?(totals?|sum|mean|average)\W*")
_UNSTATED = Spelling()
_SAMPLE_CHARACTERS = 1 << 18
_CELLS_AT_A_TIME = 2_000_000
_BYTES_AT_A_TIME = 1 << 22


def read_header(path: Path, columns: Sequence[str], spelling: Spelling = _UNSTATED) -> Header:
    """The row that names `columns`, from the top of the file alone."""
    with _opened(path, spelling) as file:
        lines = file.readlines(_SAMPLE_CHARACTERS)
    return find_header(lines, columns) if spelling.has_header else numbered_columns(lines)


def read_table(
    path: Path, columns: Sequence[str], labels: Collection[str] = (), spelling: Spelling = _UNSTATED
) -> Table:
    """Read `columns`, of which `labels` stay text."""
    header = read_header(path, columns, spelling)
    wanted = {name: at for each in columns for name, at in header.positions(each).items()}
    labelled = {at for name in labels for at in header.matches(name)}
    valued = {at for at in wanted.values() if at not in labelled}
    with _opened(path, spelling, header.row) as file:
        _refuse_too_many_rows(path, header)
        decimal = spelling.decimal or _decimal(file.readlines(_SAMPLE_CHARACTERS), header, valued)
    with _opened(path, spelling, header.row) as file, _naming_bad_rows(header):
        chunks = []
        for chunk in _chunks(file, header, valued, decimal):
            chunks.append(chunk[list(wanted.values())].set_axis(list(wanted), axis=1))
    if chunks:
        _refuse_totals(chunk[0])
    return Table(_joined(chunks, list(wanted), decimal), header, wanted, decimal, spelling)


@contextmanager
def _opened(path: Path, spelling: Spelling, skipped_lines: int = 0) -> Iterator[TextIO]:
    try:
        if path.exists() and not path.is_file():
            raise InputError("expected a file, not a folder or a pipe")
        with path.open(encoding=spelling.encoding) as file:
            for _ in range(skipped_lines):
                file.readline()
            yield file
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(
            f"expected text in {spelling.encoding.removesuffix('-sig').upper()}; save it as "
            "CSV UTF-8, or give ingest its --encoding, such as cp1252 or utf-16"
        ) from None


def _refuse_too_many_rows(path: Path, header: Header) -> None:
    """Counting line ends is many times as quick as parsing."""
    if path.stat().st_size <= MOST_ROWS:
        return
    with path.open("rb") as file:
        blocks = iter(functools.partial(file.read, _BYTES_AT_A_TIME), b"")
        counts = itertools.accumulate(block.count(b"\n") or block.count(b"\r") for block in blocks)
        if any(lines > header.row + MOST_ROWS for lines in counts):
            raise InputError(f"expected at most {MOST_ROWS:,} requests or other rows, got more")


def _decimal(lines: Sequence[str], header: Header, valued: Collection[int]) -> str:
    """The decimal mark that the first rows show in these columns."""
    cells, again = itertools.tee(
        (row, at, cell)
        for row, line in enumerate(lines, start=header.row + 1)
        for at, cell in enumerate(split(line, header.separator))
        if at in valued
    )
    if mark := numerals.evident_mark(cell for _, _, cell in cells):
        return mark
    # Files with semicolons come from where a point groups thousands.
    usual = "," if header.separator == ";" else "."
    sample = list(again)
    # Decimals are padded with zeros in every cell or in none, so 1.300 beside 25 may be grouped.
    mixed = {at for _, at, cell in sample if cell.isdecimal() and header.separator != ","}
    for row, at, cell in sample:
        is_odd = "," in cell + usual or (at in mixed and cell.endswith("0"))
        if is_odd and numerals.AMBIGUOUS.fullmatch(cell):
            raise InputError(f"row {row}: {header.names[at]}: {cell!r} {AMBIGUOUS_MARK}")
    return usual


@contextmanager
def _naming_bad_rows(header: Header) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            yield
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        if found := re.search(r"fields in line (\d+)|Length of header", str(error)):
            raise _too_many_cells(header, header.row + int(found[1] or 1)) from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = header.row + int(found[1]) + 1
            raise InputError(f"row {row}: expected its quotation mark to be closed") from None
        raise InputError(f"not a valid table below the header: {str(error).strip()}") from None


def _too_many_cells(header: Header, row: int) -> InputError:
    return InputError(
        f"row {row}: expected only {len(header.names)} cells, as in row {header.row or 1}"
    )


def _chunks(
    file: TextIO, header: Header, valued: Collection[int], decimal: str
) -> Iterator[pd.DataFrame]:
    """The rows that are not blank, with columns by position."""
    width, spaced = len(header.names), header.separator == " "
    positions = range(width + 1)  # One more, to catch a row with too many cells.
    # With no other cell to show it, a row of words for "no value" would pass for a blank row.
    no_value = list(NO_VALUE) if len(valued) < width else [""]
    chunks = pd.read_csv(
        file,
        sep=r"\s+" if spaced else header.separator,
        decimal=decimal,
        names=positions,
        index_col=False,
        dtype=dict.fromkeys({*positions} - {*valued}, object),
        keep_default_na=False,
        na_values={at: no_value if at in valued else [""] for at in positions},
        skip_blank_lines=False,
        skipinitialspace=True,
        dtype_backend="numpy_nullable",
        low_memory=False,
        chunksize=_CELLS_AT_A_TIME // len(positions) + 1,
    )
    with pd.option_context("mode.string_storage", TEXT.storage):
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
            if used.any():
                yield chunk if used.all() else chunk[used]


def _refuse_totals(first_cells: pd.Series) -> None:
    """A spreadsheet's last row may sum up the others, under a label that they do not have."""
    last = first_cells.iloc[-1]
    if _TOTALS.fullmatch(str(last)) and first_cells.isin([last]).sum() == 1:
        raise InputError(f"row {first_cells.index[-1]}: expected no row of totals, got {last!r}")


def _joined(chunks: list[pd.DataFrame], names: list[str], decimal: str) -> pd.DataFrame:
    """Where one chunk of a column stayed text, the others get their decimal mark back."""
    if not chunks:
        return pd.DataFrame(columns=names)
    is_numeric = pd.DataFrame([[kind.kind in "iuf" for kind in own.dtypes] for own in chunks])
    for at in is_numeric.columns[~is_numeric.all()]:
        for chunk in itertools.compress(chunks, is_numeric[at]):
            chunk[names[at]] = chunk[names[at]].astype(TEXT).str.replace(".", decimal)
    return pd.concat(chunks)
