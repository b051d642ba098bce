"""The decorators for Numba kernels. Each compiles on its first call, and is cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.types import unliteral

from bilevel.compiled.cache import KernelCache
from bilevel.compiled.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(
        function, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=Pipeline, **options
    )
    # Numba would compile a callee, and all that it calls, again for each constant passed to it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template(tuple(map(unliteral, args)), named)
    dispatcher._cache = KernelCache(function)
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
