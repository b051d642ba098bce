"""The scenario that a log suggests."""

from typing import Any

import numpy as np

from benchmarks.ingest.trace.log import Log
from bilevel.errors import InputError, unknown
from bilevel.variables import Floats


def offered(log: Log, ids: range) -> float:
    """Mean bandwidth if all these were admitted, from their first arrival to the last departure."""
    time, duration, size = (column[ids.start : ids.stop] for column in log[:3])
    work = float(size @ duration)
    return work and work / float((time - time[0] + duration).max())


def peak(log: Log, ids: range) -> float:
    """The most bandwidth that these would hold at once."""
    time, duration, size = (column[ids.start : ids.stop] for column in log[:3])
    order = np.argsort(end := time + duration)
    released = np.append(0, size[order].cumsum())[np.searchsorted(end[order], time, "right")]
    return float((size.cumsum() - released).max())


def prices_of(given: list[str], names: list[str]) -> list[float]:
    prices = dict.fromkeys(names, 1.0)
    for entry in given:
        name, _, number = entry.rpartition("=")
        try:
            price = float(number)
        except ValueError:
            raise InputError(f"--price: expected CLASS=PRICE, got {entry!r}") from None
        if name not in prices:
            raise InputError(f"--price: {unknown('class', name, names)}")
        prices[name] = price
    return list(prices.values())


def classes(log: Log, trained: int, prices: list[float]) -> list[dict[str, Any]]:
    """Static classes with the means of the training stretch, so that no test request leaks in.

    A class that is not seen there gets the means of all classes, and the rate of one arrival.
    """
    class_index, size, duration = log.class_index[:trained], log.size, log.duration
    counts = np.bincount(class_index, minlength=len(prices))

    def means(values: Floats) -> list[float]:
        sums = np.bincount(class_index, values[:trained], minlength=len(prices))
        overall = sums.sum() / trained or 1.0
        return np.where(sums > 0, sums / np.maximum(counts, 1), overall).tolist()

    span = float(log.time[: trained + 1][-1]) or float(duration[:trained].max()) or 1.0
    return [
        {
            "name": name,
            "levels": [level],
            "probabilities": [1.0],
            "arrival_rate": max(count, 1) / span,
            "service_rate": 1 / stay,
            "price": price,
        }
        for name, count, level, stay, price in zip(
            log.class_names, counts.tolist(), means(size), means(duration), prices, strict=True
        )
    ]
