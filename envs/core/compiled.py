"""Numba settings shared by every kernel, and a disk cache that cannot go stale."""

import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from llvmlite.ir import IRBuilder
from numba import njit, types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.extending import lower_builtin, register_jitable, type_callable

from .pipelines import DisjointKernelCompiler, FormulaCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., object])

# No fastmath and no `prange`: results are the same on any CPU count, and kernels survive a fork.
# Kernels allocate nothing, so they run without reference counting, which would double a single step's time.
OPTIONS: Any = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINED: Any = OPTIONS | {"forceinline": True, "pipeline_class": FormulaCompiler}

Generator = Callable[[BaseContext, IRBuilder, Any, Sequence[Any]], Any]
"""`(context, builder, signature, arguments)`: writes LLVM's code for one call."""

_modules_with_formulas: set[str] = set()


def formula(function: Function) -> Function:
    """Mark a function that stays plain Python for NumPy and torch callers, and compiles inside kernels."""
    _modules_with_formulas.add(function.__module__)
    decorate = cast(Callable[[Function], Function], register_jitable(**INLINED))
    return decorate(function)


def in_kernels(function: Callable[..., object], definition: Callable[..., tuple[Any, Generator]]) -> None:
    """Have kernels write LLVM's code in place wherever their source calls `function`.

    Args:
        function: what Python callers run.
        definition: from the types of the arguments to the call's signature and its code.
    """
    _modules_with_formulas.add(function.__module__)

    @wraps(definition)
    def signature_of(*arguments: Any) -> Any:
        return definition(*arguments)[0]

    def generate(context: BaseContext, builder: IRBuilder, signature: Any, arguments: Sequence[Any]) -> Any:
        return definition(*signature.args)[1](context, builder, signature, arguments)

    type_callable(function)(lambda _: signature_of)
    lower_builtin(function, types.VarArg(types.Any))(generate)


def kernel(
    function: Function,
    *,
    closes_over: Iterable[Callable[..., object]] = (),
    disjoint: bool = False,
    threaded: bool = False,
) -> Function:
    """Compile on first call, and cache on disk where a cache folder is writable.

    Numba notices edits to the kernel's own file only, so the cache's name also carries a checksum of
    every file of formulas that the kernel can reach, however indirectly, and of their constants.

    Args:
        function: the Python function to compile.
        closes_over: formulas that it holds in a closure, which its module's imports do not show.
        disjoint: a promise that no array which it writes overlaps another argument. Its loops then
            keep more in registers, and need no checks before their vector instructions.
        threaded: release Python's lock while it runs, so that threads can share its lanes.
    """
    compiler = DisjointKernelCompiler if disjoint else KernelCompiler
    options = OPTIONS | {"pipeline_class": compiler, "nogil": threaded}
    _modules_with_formulas.add(function.__module__)
    modules = _reachable({function.__module__, *(each.__module__ for each in closes_over)})
    if not all(map(_has_source, modules)):
        return cast(Function, njit(**options)(function))
    contents = [_fingerprint(name) for name in sorted(modules)]
    function.__qualname__ += f"_{zlib.crc32(repr(contents).encode()):x}"
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no home folder
        return cast(Function, njit(**options)(function))


def disjoint_kernel(function: Function) -> Function:
    """`kernel` with the promise `disjoint`, as a decorator."""
    return kernel(function, disjoint=True)


def threaded_kernel(function: Function) -> Function:
    """`kernel` with `threaded`, as a decorator."""
    return kernel(function, threaded=True)


def entry_point(compiled: Function, *arguments: object) -> Function:
    """A kernel's machine code for the types of these arguments, callable without Numba's type dispatch."""
    if not isinstance(compiled, Dispatcher):  # NUMBA_DISABLE_JIT leaves kernels as Python
        return compiled
    signature = tuple(compiled.typeof_pyval(argument) for argument in arguments)
    return cast(Function, compiled.compile(signature))


def _reachable(modules: set[str]) -> set[str]:
    """These modules, and all the modules with formulas that they import, directly or not."""
    found = set(modules)
    waiting = list(modules)
    while waiting:
        imported = {_home(value) for value in _globals(waiting.pop()).values()}
        fresh = (imported & _modules_with_formulas) - found
        found |= fresh
        waiting.extend(fresh)
    return found


def _globals(module: str) -> dict[str, object]:
    return vars(sys.modules[module]) if module in sys.modules else {}


def _home(value: object) -> str:
    """The module that a global name is, or that defines it."""
    if isinstance(value, ModuleType):
        return value.__name__
    return value.__module__ if callable(value) else ""


def _has_source(module: str) -> bool:
    """A script or a notebook has no stable name, so its kernels are not cached."""
    return module != "__main__" and Path(str(_globals(module).get("__file__"))).is_file()


@cache
def _fingerprint(module: str) -> tuple[int, str]:
    """A module's source, and its constants: Numba freezes those, even when they come from another file."""
    names = _globals(module)
    source = Path(str(names["__file__"])).read_bytes()
    constants = {name: value for name, value in names.items() if _is_constant(value)}
    return zlib.crc32(source), repr(constants)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number)
