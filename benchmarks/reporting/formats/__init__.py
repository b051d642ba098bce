"""Blocks as files and text: HTML, PDF, SVG, LaTeX, CSV and the terminal."""

import functools
import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Figure, Table
from benchmarks.reporting.formats import drawings, latex, page, paper
from benchmarks.results.finished import csv_text
from benchmarks.results.store import FIGURES, PAGE, PAPER, TABLES, Store
from benchmarks.running import pool

_Files = dict[str, bytes]


def write(store: Store, blocks: list[Block], title: str, subtitle: str) -> Path:
    """The page, the PDF, and each figure and table. Gives the page's path."""

    def typeset() -> _Files:
        return {PAPER: paper.render(blocks, title, subtitle)}

    figures = [block for block in blocks if isinstance(block, Figure)]
    tasks = [functools.partial(drawings.files, each.name, each.drawing) for each in figures]
    gc.freeze()  # Or each worker's first full collection would copy all of this process's memory.
    with style.applied():
        # Typesetting resizes every figure, so it gets a process that draws none afterwards.
        drawn = _on_all_cores([lambda: pool.run_one(typeset, _lost), *tasks])
    store.write(PAPER, drawn.pop(PAPER))
    store.replace_all(FIGURES, dict(sorted(drawn.items())))
    tables = [block for block in blocks if isinstance(block, Table)]
    store.replace_all(
        TABLES,
        {f"{each.name}.csv": csv_text(each.rows) for each in tables}
        | {f"{each.name}.tex": latex.table(each) for each in tables},
    )
    return store.write(PAGE, page.render(blocks, drawn, title, subtitle))


def _on_all_cores(tasks: Sequence[Callable[[], _Files]]) -> _Files:
    made: _Files = {}
    pool.run_all(
        len(tasks),
        len(pool.available_cores()),
        lambda task: tasks[task](),
        lambda _, files: made.update(files),
        lambda _, cause: _lost(cause),
    )
    return made


def _lost(cause: str) -> NoReturn:
    raise RuntimeError(f"a process that drew the report {cause}")
