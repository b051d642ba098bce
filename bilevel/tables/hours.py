"""Millions of dates as their few distinct hours, since a general parser takes 50 µs for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bilevel.variables import Floats, Integers

_CELLS_AT_A_TIME = 100_000
# What may follow an hour's colon, place by place: marks, or a digit's limit and its seconds.
_PLACES = [(6, 600.0), (10, 60.0), b":", (6, 10.0), (10, 1.0), b".,"] + [
    (10, 10.0**-place) for place in range(1, 10)
]
_ZERO = ord("0")


def split_hours(cells: Sequence[str]) -> tuple[Integers, list[str], Floats]:
    """Each cell's code, the distinct cells with 0 for their minutes and seconds, and those seconds.

    A cell with no such clock, or the part of it that is not understood, stays as it is.
    """
    hours: dict[bytes, int] = {}
    codes, seconds = np.empty(len(cells), np.int64), np.empty(len(cells))
    for first in range(0, len(cells), _CELLS_AT_A_TIME):
        rows = slice(first, first + _CELLS_AT_A_TIME)
        rounded, seconds[rows] = _rounded_down(cells[rows])
        own, found = pd.factorize(np.array(rounded, object))
        codes[rows] = np.array([hours.setdefault(hour, len(hours)) for hour in found])[own]
    return codes, [hour.decode() for hour in hours], seconds


def _rounded_down(cells: Sequence[str]) -> tuple[list[bytes], Floats]:
    joined = "\0".join(cells)
    if joined.count("\0") >= len(cells):
        joined = "\0".join(cell.replace("\0", "?") for cell in cells)
    text = np.frombuffer(f"\0\0\0{joined}\0".encode(), np.uint8).copy()
    ends = np.flatnonzero(text == 0)[3:]
    colons = np.flatnonzero(text == ord(":"))
    # An hour follows a space or a T. The colon of a time zone or of a date does not.
    at = colons[np.isin(text[colons - 3], list(b" T")) | (text[colons - 2] == ord(" "))]
    at = at[text[at - 1] - _ZERO < 10]
    rows, seconds = np.searchsorted(ends, at), np.zeros(len(cells))
    for place in _PLACES:
        at = at + 1
        found = text[at]
        fits = np.isin(found, list(place)) if isinstance(place, bytes) else found - _ZERO < place[0]
        at, rows = at[fits], rows[fits]
        if isinstance(place, tuple):
            seconds[rows] += (found[fits] - _ZERO) * place[1]
            text[at] = _ZERO
    return text[3:-1].tobytes().split(b"\0"), seconds
