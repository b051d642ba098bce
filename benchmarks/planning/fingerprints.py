"""Digests of data and source code. A stored trial is reused only while all of its digests hold."""

import functools
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bilevel import scripts

_ROOT = Path(__file__).parents[2]
_DECIDE_RESULTS = ("bilevel", "solvers", "rl", "benchmarks/running")
_SHIPPED_SUFFIXES = {".py", ".json", ".safetensors"}


def of_data(*data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


@functools.cache
def of_our_code() -> str:
    """Covers the problems, the referee, the solvers with their data, and the supervisor."""
    files = [file for folder in _DECIDE_RESULTS for file in (_ROOT / folder).rglob("*")]
    return of_files({file for file in files if file.suffix in _SHIPPED_SUFFIXES})


def of_script(script: Path) -> str:
    """Covers a user's file, and the modules beside it that it imports, directly or not."""
    return of_files(scripts.files_of(script))


def of_files(paths: Iterable[Path]) -> str:
    """Covers the content of those that are readable files."""
    files = sorted(path for path in paths if path.is_file() and os.access(path, os.R_OK))
    return of_data([_of_file(file, (s := file.stat()).st_ctime_ns, s.st_size) for file in files])


@functools.cache
def _of_file(file: Path, *_version: int) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
