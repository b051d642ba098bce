"""Digests of data and source code. A stored trial is reused only while all of its digests hold."""

import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parent.parent
_DECIDE_RESULTS = ("bilevel", "solvers", "rl", "benchmarks/running")
_SHIPPED_SUFFIXES = {".py", ".json", ".safetensors"}


def of_data(*data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


@functools.cache
def of_our_code() -> str:
    """Covers the problems, the referee, the solvers with their data, and the supervisor."""
    files = [file for folder in _DECIDE_RESULTS for file in (_ROOT / folder).rglob("*")]
    return _of_files({file for file in files if file.suffix in _SHIPPED_SUFFIXES})


def of_script(script: Path) -> str:
    """Covers a user's file, and the modules beside it that it imports, directly or not."""
    found: set[Path] = set()
    waiting = [script]
    while waiting:
        if (file := waiting.pop()) not in found and file.is_file():
            found.add(file)
            imports = re.findall(r"(?m)^.*\bimport\b.*", file.read_text("utf-8", errors="replace"))
            for name in set(re.findall(r"\w+", " ".join(imports))):
                waiting += [
                    *script.parent.glob(f"{name}.py"),
                    *script.parent.glob(f"{name}/**/*.py"),
                ]
    return _of_files(found)


def _of_files(files: set[Path]) -> str:
    return of_data([hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files)])
