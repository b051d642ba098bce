"""What each trial had last reported at each checkpoint: a row for a trial, a column for a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.results.records import Record
from bilevel.variables import Flags, Floats


def values(times_s: Floats, records: Sequence[Record]) -> tuple[Floats, Flags]:
    """The recommendation's refereed value or NaN, and whether that value is uncertified."""
    value, certified = _latest(times_s, [record.incumbents for record in records], 2)
    return value, (certified == 0) & ~np.isnan(value)


def bounds(times_s: Floats, records: Sequence[Record]) -> Floats:
    return _latest(times_s, [record.bounds for record in records], 1)[0]


def _latest(times_s: Floats, reports: Sequence[Sequence[Sequence[Any]]], count: int) -> Floats:
    """Each report starts with its time and `count` numbers. Gives a table for each number."""
    flat = [report[: count + 1] for own in reports for report in own]
    seconds, *numbers = np.array([[None] * (count + 1), *flat], float).T
    rows = np.repeat(np.arange(len(reports)), [len(own) for own in reports])
    # A policy's answer counts however late it comes.
    columns = np.minimum(np.searchsorted(times_s, seconds[1:]), len(times_s) - 1)
    places = np.zeros((len(reports), len(times_s)), int)
    np.maximum.at(places, (rows, columns), np.arange(1, len(seconds)))
    return np.array(numbers)[:, np.maximum.accumulate(places, axis=1)]
