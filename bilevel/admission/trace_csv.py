"""Trace CSVs, in and out."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic_core import to_json

from bilevel.admission.scenario import Scenario
from bilevel.admission.trace import NO_PARENT, Records, Trace, time_tolerance
from bilevel.admission.view import KINDS
from bilevel.errors import InputError, blaming, unknown
from bilevel.tables import Table, read_table
from bilevel.variables import Flags, Floats, Integers

COLUMNS = ("id", "time", "class", "kind", "bandwidth", "duration", "parent")
HEADER = f"{','.join(COLUMNS)}\n".encode()

_MEASURES = ("time", "bandwidth", "duration")
_ROWS_AT_A_TIME = 50_000


def write_trace(path: Path, trace: Trace, scenario: Scenario) -> None:
    """Write a trace so that reading it gives the same rows, to the last bit."""
    names = [slice_class.name for slice_class in scenario.classes]
    with path.open("wb") as file:
        file.write(HEADER)
        file.writelines(encode(trace.rows, names, range(len(trace))))


def encode(rows: Records, class_names: Sequence[str], ids: range) -> Iterator[bytes]:
    """The lines of the rows with these positions, in batches."""
    labels = np.array([[_joined(name, kind) for kind in KINDS] for name in class_names], object)
    for first in range(0, len(ids), _ROWS_AT_A_TIME):
        batch = ids[first : first + _ROWS_AT_A_TIME]
        own = rows[batch.start : batch.stop]
        is_scale = own["parent"] != NO_PARENT
        parents = np.full(len(own), b"", object)
        parents[is_scale] = _digits(own["parent"][is_scale].tolist())
        time, bandwidth, duration = (_digits(own[measure].tolist()) for measure in _MEASURES)
        label = labels[own["class_index"], is_scale.astype(int)]
        cells = zip(_digits(list(batch)), time, label, bandwidth, duration, parents, strict=True)
        yield b"\n".join(map(b",".join, cells)) + b"\n"


def _digits(numbers: list[float]) -> list[bytes]:
    """The shortest digits that read back the same, several times as fast as `repr` gives them."""
    return to_json(numbers)[1:-1].split(b",") if numbers else []


def _joined(*cells: str) -> bytes:
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n").encode()


def read_trace(path: Path, scenario: Scenario) -> Trace:
    """Read, check and sort a trace, or raise InputError with the row."""
    with blaming(path):
        table = read_table(path, COLUMNS, labels=("class", "kind"))
        time, bandwidth, duration = (table.numbers(name) for name in _MEASURES)
        table.require(~np.isnan(time), "time", "a number")
        for name, values in (("bandwidth", bandwidth), ("duration", duration)):
            table.require(values >= 0, name, "0 or more")
        names = [slice_class.name.strip() for slice_class in scenario.classes]
        class_index = _codes(table, "class", names, str)
        is_scale = _codes(table, "kind", list(KINDS), str.lower) == 1
        id_rank, parent = _links(table, is_scale)
        order = _order(time, id_rank)

        def require_of_scale(holds: Flags, column: str, expected: str) -> None:
            table.require(holds | ~is_scale, column, expected)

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


def _codes(table: Table, column: str, known: list[str], tidy: Callable[[str], str]) -> Integers:
    found, texts = table.labels(column)
    codes = pd.Index(known).get_indexer([tidy(text) for text in texts])[found]
    if (codes < 0).any():
        at = int(np.argmin(codes))
        raise InputError(f"row {table.cells.index[at]}: {unknown(column, texts[found[at]], known)}")
    return codes


def _links(table: Table, is_scale: Flags) -> tuple[Integers, Integers]:
    """Each row's rank by id, and its parent's position. Ids are numbers if all are, else text."""
    ids, parents = table.cells["id"], table.cells["parent"]
    if ids.dtype.kind not in "iuf" or parents.dtype.kind not in "iuf":
        ids, parents = (
            column.astype("string").str.strip().replace("", pd.NA) for column in (ids, parents)
        )
    table.require(ids.notna().to_numpy(), "id", "an id")
    table.require(is_scale | parents.isna().to_numpy(), "parent", "none for a deployment")
    if (numbers := pd.to_numeric(ids, errors="coerce")).notna().all():
        ids, parents = numbers, pd.to_numeric(parents, errors="coerce")
    table.require(~ids.duplicated().to_numpy(), "id", "an id that no other row has")
    parent = pd.Index(ids).get_indexer(parents)
    table.require(~is_scale | (parent >= 0), "parent", "the id of this scale request's deployment")
    return pd.factorize(ids, sort=True)[0], parent


def _order(time: Floats, id_rank: Integers) -> Integers:
    by_time = np.argsort(time, kind="stable")
    times = time[by_time]
    instant = np.cumsum(np.diff(times, prepend=-np.inf) > time_tolerance(times))
    return by_time[np.argsort(instant * len(time) + id_rank[by_time], kind="stable")]
