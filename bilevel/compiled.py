"""The decorator for Numba kernels, with a disk cache that an edit cannot leave stale.

Numba checks only the file that defines a kernel, though it compiles in the kernels that this one
calls. So each module's cache folder is named after its source and that of every module whose
kernels it imports. Import kernels by name, and keep their constants in modules that have kernels.
"""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.types import unliteral
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("slicebench"))


@functools.cache
def _fingerprint(module_name: str) -> str:
    module = sys.modules[module_name]
    callees = {value.__module__ for value in vars(module).values() if is_jitted(value)}
    digest = hashlib.sha256(Path(__file__).read_bytes() + Path(str(module.__file__)).read_bytes())
    for callee in sorted(callees - {module_name}):
        digest.update(_fingerprint(callee).encode())
    return digest.hexdigest()[:16]


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    # Numba would compile a callee, and all that it calls, again for each constant passed to it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template(tuple(map(unliteral, args)), named)
    configured = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE_ROOT / _fingerprint(function.__module__))
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder is writable: compile in every process.
    finally:
        numba.config.CACHE_DIR = configured
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. Division by zero gives inf or NaN, as in NumPy."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that creates and returns no array, and so skips counting references to arrays.

    That counting dominates small kernels that take a tuple of arrays.
    """
    return _compile(function, _nrt=False)


def inline_kernel(function: Function) -> Function:
    """A one-line kernel that is pasted into its callers. It may give a lean one an array's view."""
    return _compile(function, inline="always")


def inner_kernel(function: Function) -> Function:
    """A lean kernel that only other kernels may call, which makes it much quicker to compile."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=False)


def fused_kernel(function: Function) -> Function:
    """An inner kernel that becomes part of its callers.

    A call copies about eight words for each array in its tuples, which can cost more than its body.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
