"""How Numba compiles formulas and kernels. Only the time taken depends on this file, never a result."""

import gc
import sys
from functools import cache
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class FormulaCompiler(Compiler):
    """Leaves optimisation and machine code to the kernel that inlines the formula.

    Numba would do both for each function, and again in every caller. A step is some seventy formulas,
    five deep, so that would be most of the wait on first use.
    """

    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _CodeForCallers(state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class KernelCompiler(Compiler):
    """Says that it is compiling. Numba comes here only for a kernel that is not in the disk cache."""

    def compile_extra(self, func: Any) -> Any:
        _announce()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and searching them is a tenth of its time
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()


class DisjointKernelCompiler(KernelCompiler):
    """Also tells LLVM that no array which the kernel writes overlaps another argument."""

    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.flags.noalias = True
        return super().compile_extra(func)


class _CodeForCallers(JITCodeLibrary):
    """Hands its functions to their callers as they are, and has no machine code of its own."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _set_linkage(self._shared_module, Linkage.linkonce_odr)  # a caller keeps those that it still needs
        _set_linkage(self._final_module, Linkage.available_externally)  # LLVM emits nothing for these


def _set_linkage(module: Any, linkage: Linkage) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage != Linkage.internal:
            function.linkage = linkage


@cache
def _announce() -> None:
    print("qdesk: compiling for this machine, which takes a few seconds on first use", file=sys.stderr)
