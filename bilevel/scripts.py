"""Running a user's Python file, which defines a problem or a solver."""

import hashlib
import re
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bilevel.errors import InputError

_OUR_PACKAGES = ("bilevel", "solvers", "rl", "benchmarks")
_added_folders: list[str] = []
_helpers: set[tuple[str, str]] = set()
"""The name and the file of each module that a user's file may have imported from beside it."""


def run(path: Path) -> types.ModuleType:
    """Run a file under a private name, so that it can shadow none of our packages."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    module = types.ModuleType(f"_user_file_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    _offer_helpers(path.resolve())
    with explaining(module.__file__):
        exec(compile(source, module.__file__, "exec"), vars(module))
    return module


def _offer_helpers(script: Path) -> None:
    """Let it import the modules beside it as they are now, and not an earlier file's namesakes."""
    for name, path in _helpers:
        if getattr(sys.modules.get(name), "__file__", None) == path:
            del sys.modules[name]
    folder = str(script.parent)
    sys.path[:] = [entry for entry in sys.path if entry not in _added_folders]
    if folder not in sys.path:
        for file in set(files_of(script)) - {script}:
            parts = file.relative_to(folder).with_suffix("").parts
            if parts[0] not in _OUR_PACKAGES:
                _helpers.add((".".join(parts).removesuffix(".__init__"), str(file)))
        _added_folders[:] = dict.fromkeys([folder, *_added_folders])
    sys.path += _added_folders  # Last, so that they shadow nothing.


@contextmanager
def explaining(file: str | None) -> Iterator[None]:
    """Turn whatever a user's code raises into an InputError that names its line in `file`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(cause(error, file)) from None


def cause(error: BaseException, file: str | None) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    where = f"line {lines[-1]}: " if lines else ""
    return f"{where}{type(error).__name__}: {error}"


def files_of(script: Path) -> list[Path]:
    """A user's file, and the modules beside it that it imports, directly or not."""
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
    return sorted(found)
