"""The report: stored results become a list of blocks, and the blocks become a page."""

from benchmarks import results, scores
from benchmarks.reporting import document, page, style, terminal
from benchmarks.reporting.blocks import Figure, Table
from benchmarks.store import FIGURES, PAGE, RESULTS, TABLES, Store
from bilevel import InputError


def publish(store: Store) -> results.Results:
    """Write the page with its figures and tables, and print a summary and the page's path."""
    stored = results.load(store)
    if not (groups := scores.groups(stored.complete())):
        raise InputError(
            f"{store.trials_path}: expected an instance with all its trials, found none; "
            f"run: {stored.manifest.command}"
        )
    with style.applied():
        chapters = document.chapters(groups, store)
        blocks = document.compose(stored.manifest, chapters, store)
        drawings = {b.name: style.svg(b.drawing, b.name) for b in blocks if isinstance(b, Figure)}

    store.write(RESULTS, stored.csv())
    store.replace_all(FIGURES, {f"{name}.svg": drawing for name, drawing in drawings.items()})
    tables = [block for block in blocks if isinstance(block, Table)]
    store.replace_all(TABLES, {f"{each.name}.csv": results.csv_text(each.rows) for each in tables})
    path = store.write(PAGE, page.render(blocks, drawings, stored.manifest))

    for group, chapter in chapters.items():
        terminal.summarise(group, chapter.summary)
    print(path)
    return stored
