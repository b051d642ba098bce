"""What a process does once, so that each trial forked from it starts sooner."""

import ast
import ctypes
import sys
from contextlib import suppress
from pathlib import Path

from bilevel import scripts

_SAFE_TO_FORK = {
    *("bilevel", "solvers", "rl"),
    *("gymnasium", "highspy", "numba", "numpy", "pandas", "pettingzoo"),
    *("pymoo", "pyomo", "safetensors", "scipy", "torch"),
}
_MADV_COLLAPSE = 25


def import_libraries(script: Path) -> None:
    """Those of our own dependencies that a user's file imports. None of its own code runs."""
    for file in scripts.files_of(script):
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        _import(alias.name, [])
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    _import(node.module, [alias.name for alias in node.names])


def _import(module: str, names: list[str]) -> None:
    if module.partition(".")[0] in _SAFE_TO_FORK:
        with suppress(Exception):  # If it matters, the trial meets the same error and records it.
            __import__(module, fromlist=names)


def use_huge_pages() -> None:
    """A fork and its exit take time for each page of memory. Linux 6.1 can merge them."""
    if sys.platform != "linux":
        return
    advise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, rights, _, _, _, *file = line.split()
        if rights == b"rw-p" and file in ([], [b"[heap]"]):
            start, end = (int(address, 16) for address in span.split(b"-"))
            advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)
