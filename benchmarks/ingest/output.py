"""What both kinds of ingest write."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bilevel.errors import InputError
from bilevel.files import Schema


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
    path.write_text(file.model_dump_json(exclude_defaults=True) + "\n", "utf-8")


def command(module: str, option: str, path: Path) -> str:
    """A line to copy, for the next step."""
    return f"  python -m {module} {option} {shlex.quote(str(path))}"
