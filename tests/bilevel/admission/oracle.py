"""A plain heap simulator that shares no code with ours, and small problems to run it on."""

import heapq

import bilevel
from bilevel import catalog


def requests_of(trace):
    """(time, class, bandwidth, duration, parent row or -1) for each row."""
    return trace.rows[["time", "class_index", "bandwidth", "duration", "parent"]].tolist()


def heap_revenue(requests, capacity, prices, alphas, wanted):
    """The revenue, and the rows that were accepted."""
    free, revenue, ends, accepted = capacity, 0.0, [], set()
    for row, (time, index, bandwidth, duration, parent) in enumerate(requests):
        if parent >= 0 and parent not in accepted:
            continue
        while ends and ends[0][0] <= time + 1e-9:
            free += heapq.heappop(ends)[1]
        if wanted[row] and bandwidth <= free + 1e-9 * capacity:
            free -= bandwidth
            heapq.heappush(ends, (time + duration, bandwidth))
            accepted.add(row)
            revenue += prices[index] * bandwidth * duration
        elif parent >= 0:
            revenue -= alphas[index] * prices[index] * bandwidth * duration
    return revenue, accepted


def variant(name="scenario-1", last_class=None, **changes):
    """A built-in scenario with some keys changed."""
    document = bilevel.load(name).document() | changes
    document["classes"][-1] |= last_class or {}
    return catalog.from_document(document)
