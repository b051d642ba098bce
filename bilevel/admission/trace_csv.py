"""Trace CSVs, in and out. Rows are counted as a spreadsheet shows them, from 1."""

import csv
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bilevel.admission.scenario import Scenario
from bilevel.admission.trace import MOST_REQUESTS, NO_PARENT, Trace, time_tolerance
from bilevel.admission.view import KINDS
from bilevel.errors import InputError, blaming, unknown
from bilevel.variables import Flags, Floats, Integers

COLUMNS = ("id", "time", "class", "kind", "bandwidth", "duration", "parent")

_MEASURES = ("time", "bandwidth", "duration")
_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 20
_LARGEST_NUMBER = 1e30


def write_trace(path: Path, trace: Trace, scenario: Scenario) -> None:
    """Write a trace so that reading it gives the same rows, to the last bit."""
    rows = trace.rows
    is_scale = rows["parent"] != NO_PARENT
    names = [slice_class.name for slice_class in scenario.classes]
    table = {
        "id": np.arange(len(rows)),
        "class": pd.Categorical.from_codes(rows["class_index"], names),
        "kind": pd.Categorical.from_codes(is_scale.astype(int), KINDS),
        "parent": pd.Series(rows["parent"], dtype="Int64").where(is_scale),
    } | {measure: rows[measure] for measure in _MEASURES}
    pd.DataFrame(table).to_csv(path, columns=COLUMNS, index=False)


def read_trace(path: Path, scenario: Scenario) -> Trace:
    """Read, check and sort a trace, or raise InputError with the row."""
    with blaming(path):
        table = _read_table(path)
        time, bandwidth, duration = _measures(table)
        for name, values in (("bandwidth", bandwidth), ("duration", duration)):
            _require(table, values >= 0, name, "0 or more")
        names = [slice_class.name.strip() for slice_class in scenario.classes]
        class_index = _codes(table, "class", names, str.strip)
        is_scale = _codes(table, "kind", list(KINDS), lambda text: text.strip().lower()) == 1
        id_rank, parent = _links(table, is_scale)
        order = _order(time, id_rank)

        def require_of_scale(holds: Flags, column: str, expected: str) -> None:
            _require(table, holds | ~is_scale, column, expected)

        place, end = np.argsort(order), time + duration
        require_of_scale(~is_scale[parent], "parent", "the id of a deployment")
        require_of_scale(class_index == class_index[parent], "class", "the class of its parent")
        require_of_scale(
            place > place[parent], "time", "a time after its parent's, or the same and a later id"
        )
        require_of_scale(
            end <= end[parent] + time_tolerance(end),
            "duration",
            "a scale request that does not outlive its parent",
        )
        return Trace(order, time, class_index, bandwidth, duration, parent)


def _read_table(path: Path) -> pd.DataFrame:
    """The rows that are not blank, indexed by row number, with NaN in empty cells."""
    try:
        header_row, separator, header = _find_header(path)
        position = {name: header.index(name) for name in COLUMNS}
        table = pd.read_csv(
            path,
            sep=separator,
            encoding="utf-8-sig",
            skiprows=header_row,
            names=range(len(header) + 1),  # One more, to catch a row with too many cells.
            index_col=False,
            dtype={position["class"]: "category", position["kind"]: "category"},
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype_backend="numpy_nullable",
            low_memory=False,
            nrows=MOST_REQUESTS + 1,
        )
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError("expected text in UTF-8; save it as CSV UTF-8") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"not a valid CSV: {str(error).strip()}") from None
    if len(table) > MOST_REQUESTS:
        raise InputError(f"expected at most {MOST_REQUESTS:,} requests")
    table.index += header_row + 1
    table = table.rename(columns={at: name for name, at in position.items()} | {len(header): "end"})
    _require(table, table["end"].isna().to_numpy(), "end", f"only {len(header)} cells")
    return table[list(COLUMNS)].dropna(how="all")


def _find_header(path: Path) -> tuple[int, str, list[str]]:
    """The row that names the most columns, its separator and its names."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, _MOST_LINES_ABOVE_HEADER + 1))
    readings = [
        (row, separator, [cell.strip().lower() for cell in cells])
        for separator in _SEPARATORS
        for row, line in enumerate(lines or [""], start=1)
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    row, separator, header = max(readings, key=lambda found: len({*found[2]} & {*COLUMNS}))
    for name in COLUMNS:
        if header.count(name) != 1:
            raise InputError(
                f"row {row}: expected a header with the columns {','.join(COLUMNS)}; "
                f"{name!r} {'is there twice' if name in header else 'is missing'}"
            )
    return row, separator, header


def _require(table: pd.DataFrame, holds: Flags, column: str, expected: str) -> None:
    if not holds.all():
        at = int(np.argmin(holds))
        cell = table[column].iloc[at]
        found = "an empty cell" if pd.isna(cell) else repr(str(cell))
        raise InputError(f"row {table.index[at]}: {column}: expected {expected}, got {found}")


def _measures(table: pd.DataFrame) -> list[Floats]:
    """The columns of numbers. A comma is a decimal mark only where it can be nothing else."""
    texts = {
        name: table[name].astype("string").str.strip().fillna("")
        for name in _MEASURES
        if table[name].dtype.kind not in "iuf"
    }
    decimal_comma = any(
        (text.str.contains(",") & ~text.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")).any()
        for text in texts.values()
    )
    columns = []
    for name in _MEASURES:
        cells = texts.get(name, table[name])
        if name in texts:
            mark = "," if decimal_comma else r"\."
            valid = cells.str.fullmatch(rf"[-+]?(\d+{mark}?\d*|{mark}\d+)([eE][-+]?\d+)?")
            _require(table, valid.to_numpy(bool), name, "a number in plain digits")
            cells = cells.str.replace(",", ".").map(float)
        numbers = cells.to_numpy(float, na_value=np.nan)
        _require(table, np.abs(numbers) <= _LARGEST_NUMBER, name, "a finite number")
        columns.append(numbers)
    return columns


def _codes(
    table: pd.DataFrame, column: str, known: list[str], tidy: Callable[[str], str]
) -> Integers:
    cells = table[column].cat
    _require(table, cells.codes.to_numpy() >= 0, column, f"one of {', '.join(known)}")
    codes = pd.Index(known).get_indexer([tidy(text) for text in cells.categories])[cells.codes]
    if (codes < 0).any():
        at = int(np.argmin(codes))
        raise InputError(f"row {table.index[at]}: {unknown(column, table[column].iloc[at], known)}")
    return codes


def _links(table: pd.DataFrame, is_scale: Flags) -> tuple[Integers, Integers]:
    """Each row's rank by id, and its parent's position. Ids are numbers if all are, else text."""
    ids, parents = table["id"], table["parent"]
    if ids.dtype.kind not in "iuf" or parents.dtype.kind not in "iuf":
        ids, parents = (
            column.astype("string").str.strip().replace("", pd.NA) for column in (ids, parents)
        )
    _require(table, ids.notna().to_numpy(), "id", "an id")
    _require(table, is_scale | parents.isna().to_numpy(), "parent", "none for a deployment")
    if (numbers := pd.to_numeric(ids, errors="coerce")).notna().all():
        ids, parents = numbers, pd.to_numeric(parents, errors="coerce")
    _require(table, ~ids.duplicated().to_numpy(), "id", "an id that no other row has")
    parent = pd.Index(ids).get_indexer(parents)
    _require(
        table, ~is_scale | (parent >= 0), "parent", "the id of this scale request's deployment"
    )
    return pd.factorize(ids, sort=True)[0], parent


def _order(time: Floats, id_rank: Integers) -> Integers:
    by_time = np.argsort(time, kind="stable")
    times = time[by_time]
    instant = np.cumsum(np.diff(times, prepend=-np.inf) > time_tolerance(times))
    return by_time[np.argsort(instant * len(time) + id_rank[by_time], kind="stable")]
