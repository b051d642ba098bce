"""The disk cache of kernels, which an edit cannot leave stale and whose faults stop nothing.

Numba checks only the file that defines a kernel, though it compiles in the kernels and constants
that this one uses. So a module's folder is named after its source, the constants that it imports,
and the same of every module whose kernels it imports. Import kernels and constants by name.
"""

import functools
import hashlib
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys
from numba.extending import is_jitted


def _root() -> Path:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR).absolute()
    with suppress(RuntimeError):
        if (folder := platformdirs.user_cache_path("slicebench")).is_absolute():
            return folder
    return Path(os.devnull)  # This user has no home.


_ROOT = _root()


@functools.cache
def _toolchain() -> bytes:
    sources = (Path(__file__).with_name(name) for name in ("__init__.py", "pipeline.py"))
    versions = f"{numba.__version__} {np.__version__}".encode()
    return b"".join([versions, *map(Path.read_bytes, sources)])


@functools.cache
def _fingerprint(module_name: str) -> str:
    module = sys.modules[module_name]
    digest = hashlib.sha256(_toolchain() + Path(str(module.__file__)).read_bytes())
    facts = [module_name]
    for value in vars(module).values():
        if is_jitted(value) and value.__module__ != module_name:
            facts.append(_fingerprint(value.__module__))
        elif isinstance(value, int | float | np.number | np.dtype):
            facts.append(repr(value))
        elif isinstance(value, type) and issubclass(value, tuple):
            facts.append(repr(getattr(value, "_fields", ())))
    digest.update(repr(facts).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    with suppress(OSError):
        _ROOT.mkdir(parents=True, exist_ok=True)
    logging.getLogger("slicebench").warning(
        "Compiling for this machine, which takes up to a minute. %s",
        f"Later runs reuse the result, from {_ROOT}"
        if _ROOT.is_dir() and os.access(_ROOT, os.W_OK)
        else "Every run will do so until NUMBA_CACHE_DIR names a folder that you can write to.",
    )


class _Locator(caching.UserProvidedCacheLocator):
    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        locator = cls(py_func, py_file)
        locator.folder = _ROOT / _fingerprint(py_func.__module__)
        return locator

    def get_cache_path(self) -> str:
        return str(self.folder)


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):
    _impl_class = _Results

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would load all that its compiler needs, which is a quarter of a short command.
        rtsys.initialize(target_context)
        try:
            found = self._load_overload(sig, target_context)
        except Exception:  # A damaged file can fail in any way.
            found = None
            with suppress(OSError):
                self.flush()
        # Two processes that compile one kernel for different types can pick the same file name.
        if found is not None and found.signature.args == tuple(sig):
            return found
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
