"""Numba's compiler, without the work whose result nothing uses."""

import gc
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class Pipeline(Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _InnerLibrary(self.state.targetctx.codegen(), func.__qualname__)
            self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # The compiler's many small objects set off full collections.
        try:
            return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class _InnerLibrary(JITCodeLibrary):
    """The code of a kernel that only kernels call.

    A caller links in a copy of each callee, then optimises and assembles the whole. So the callee's
    own machine code never runs, and making it would add half to the time of a first run.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._final_module = _only_environments(self._get_module_for_linking())
        super()._finalize_final_module()


def _only_environments(module: binding.ModuleRef) -> binding.ModuleRef:
    """Numba stores a pointer in a kernel's environment variable, so that has to be assembled."""
    lines = [str(each) for each in module.global_variables if "NumbaEnv" in each.name]
    stub = binding.parse_assembly("\n".join(lines))
    stub.triple, stub.data_layout = module.triple, module.data_layout
    return stub
