"""The report: stored results become a list of blocks, and the blocks become files.

`document` puts the list together from `chapters` and `sections`, which share `parts`. `formats`
writes it out.
"""

import gc

from benchmarks.reporting import document, formats, style
from benchmarks.reporting.formats import terminal
from benchmarks.results import finished
from benchmarks.results.store import RESULTS, Store
from benchmarks.statistics import scores
from bilevel import InputError


def publish(store: Store) -> finished.Results:
    """Write the report with its figures and tables, and print a summary and the page's path."""
    gc.disable()  # Or every full collection would walk all the records, which hold no cycle.
    try:
        stored = finished.load(store)
    finally:
        gc.freeze()
        gc.enable()
    if not (groups := scores.groups(stored.complete())):
        raise InputError(
            f"{store.trials_path}: expected an instance with all its trials, found none; "
            f"run: {stored.manifest.command}"
        )
    store.write(RESULTS, stored.csv())
    with style.applied():
        chapters = document.chapters(groups, store)
        blocks = document.compose(stored.manifest, chapters, store)
    path = formats.write(store, blocks, document.TITLE, document.subtitle(stored.manifest))
    for chapter in chapters:
        terminal.summarise(chapter)
    print(path)
    return stored
