"""Files that are only ever appended to, one JSON object with a key on each line."""

import functools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.results.manifest import FORMAT
from bilevel import InputError
from bilevel.errors import blaming
from bilevel.files import check_format

Line = dict[str, Any]

_KEY = re.compile(rb'"key":\s*"(\w+)"')


class Lines:
    """A line that a kill or a full disk tore is missing work, not an error."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, key: str, content: Line) -> None:
        line = json.dumps({"format": FORMAT, "key": key} | content, separators=(",", ":"))
        with writing(self.path), self.path.open("ab+") as file:
            torn = bool(file.tell()) and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * torn + line.encode() + b"\n")
        vars(self).pop("_starts", None)

    def __iter__(self) -> Iterator[Line]:
        for number, text in enumerate(self._texts(), 1):
            if line := self._parsed(text, f"line {number}"):
                yield line

    def find(self, key: str) -> Line | None:
        """The last whole line with this key. No other is parsed."""
        for start in reversed(self._starts.get(key, [])):
            with self.path.open("rb") as file:
                file.seek(start)
                if line := self._parsed(file.readline(), key):
                    return line
        return None

    @functools.cached_property
    def _starts(self) -> dict[str, list[int]]:
        starts, place = defaultdict(list), 0
        for text in self._texts():
            if key := _KEY.search(text):
                starts[key[1].decode()].append(place)
            place += len(text)
        return starts

    def _texts(self) -> Iterator[bytes]:
        if self.path.is_file():
            with self.path.open("rb", buffering=1 << 20) as file:
                yield from file

    def _parsed(self, text: bytes, where: str) -> Line | None:
        try:
            line = json.loads(text)
        except (ValueError, RecursionError):
            return None
        with blaming(f"{self.path}: {where}"):
            if not isinstance(line, dict) or not isinstance(line.get("key"), str):
                raise InputError("expected an object with a key")
            check_format(line, FORMAT)
        return line


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise InputError(f"{path}: expected a folder, found a file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
