"""The report: stored results become a list of blocks, and the blocks become a page."""

from benchmarks.reporting import document, style
from benchmarks.reporting.blocks import Figure, Table
from benchmarks.reporting.formats import latex, page, paper, rendering, terminal
from benchmarks.results import finished
from benchmarks.results.store import FIGURES, PAGE, PAPER, RESULTS, TABLES, Store
from benchmarks.statistics import scores
from bilevel import InputError


def publish(store: Store, for_print: bool = False) -> finished.Results:
    """Write the page with its figures and tables, and print a summary and the page's path."""
    stored = finished.load(store)
    if not (groups := scores.groups(stored.complete())):
        raise InputError(
            f"{store.trials_path}: expected an instance with all its trials, found none; "
            f"run: {stored.manifest.command}"
        )
    store.write(RESULTS, stored.csv())
    with style.applied():
        chapters = document.chapters(groups, store)
        blocks = document.compose(stored.manifest, chapters, store)
        figure_files = rendering.files(
            [block for block in blocks if isinstance(block, Figure)], for_print
        )
        if for_print:
            store.write(PAPER, paper.render(blocks, stored.manifest))
        else:
            store.remove_paper()  # It would show an earlier command's results.

    store.replace_all(FIGURES, figure_files)
    tables = [block for block in blocks if isinstance(block, Table)]
    store.replace_all(
        TABLES,
        {f"{each.name}.csv": finished.csv_text(each.rows) for each in tables}
        | {f"{each.name}.tex": latex.table(each) for each in tables},
    )
    path = store.write(PAGE, page.render(blocks, figure_files, stored.manifest))

    for chapter in chapters:
        terminal.summarise(chapter)
    print(path)
    return stored
