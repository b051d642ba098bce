"""Showing a training's progress on standard error: a bar in a terminal, and lines in a log."""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

_SECONDS_BETWEEN_LINES = 15.0


@contextmanager
def shown(title: str, done: int, total: int) -> Iterator[Callable[[Sequence[float], int], None]]:
    """Gives a function to call after each iteration with the best validation values and `total`."""
    console, printed_at = Console(stderr=True, markup=False, highlight=False), time.monotonic()
    if done:
        console.print(f"{title}: resuming after iteration {done} of {total}.")
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, TextColumn("{task.fields[best]}"), console=console) as progress:
        bar = progress.add_task(title, total=total, completed=done, best="")

        def advance(values: Sequence[float], total: int) -> None:
            nonlocal done, printed_at
            done, mean = done + 1, statistics.fmean(values)
            best = f"best in validation {mean:.6g}" if math.isfinite(mean) else ""
            progress.update(bar, completed=done, total=total, best=best)
            if not console.is_terminal and time.monotonic() - printed_at > _SECONDS_BETWEEN_LINES:
                console.print(f"{title} {done}/{total} {best}")
                printed_at = time.monotonic()

        yield advance
