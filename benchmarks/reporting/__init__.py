"""The report: stored results become a list of blocks, and the blocks become a page."""

from benchmarks import results
from benchmarks.store import RESULTS, Store


def publish(store: Store) -> results.Results:
    stored = results.load(store)
    print(store.write(RESULTS, stored.csv()))
    return stored
