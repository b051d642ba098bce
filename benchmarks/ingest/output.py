"""What both kinds of ingest write and say."""

import json
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bilevel.errors import InputError
from bilevel.files import Schema
from bilevel.tables import Table
from bilevel.variables import Flags


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, whose content moves into `out` only if all goes well."""
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out}: expected a new or empty folder; nothing is overwritten")
        nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=".ingest-", dir=nearest) as scratch:
            yield Path(scratch)
            out.mkdir(parents=True, exist_ok=True)
            for path in Path(scratch).iterdir():
                path.rename(out / path.name)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None


def write_problem(path: Path, file: Schema) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(file.model_dump(exclude_defaults=True)) + "\n")


def sift(path: Path, table: Table, faults: Mapping[str, Flags]) -> tuple[Flags, list[str]]:
    """The rows with none of the faults, and an account of the file. A row's first fault counts."""
    kept, skipped = np.ones(len(table), bool), []
    for why, flags in faults.items():
        if (hit := flags & kept).any():
            first = table.cells.index[hit.argmax()]
            skipped.append(f"{hit.sum():,} with {why} (first in row {first})")
            kept &= ~hit
    account = f"{kept.sum():,} of {len(table):,} rows used; skipped {', '.join(skipped) or 'none'}"
    if not kept.any():
        raise InputError(f"expected rows with values; {account}")
    return kept, [f"{path}: {table.describe()}", f"  {account}"]


def compare_command(problems: Path) -> str:
    return f"python -m benchmarks.compare --problems {shlex.quote(str(problems))}"
