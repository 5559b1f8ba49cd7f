"""Numba settings shared by every kernel, and a disk cache that cannot go stale."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath and no threads: results are the same on any CPU count, and kernels survive a fork.
# Kernels allocate nothing, so they run without reference counting, which would double a single step's time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def rule(function: Function) -> Function:
    """Mark a function that stays plain Python for NumPy callers and compiles inside kernels."""
    decorate: Any = register_jitable(forceinline=True, **_OPTIONS)
    return decorate(function)


def view(function: Function) -> Function:
    """A `rule` that returns a view of an array, which Numba allows only when it is inlined."""
    decorate: Any = register_jitable(inline="always", _nrt=True)
    return decorate(function)


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk where a cache folder is writable.

    Numba notices edits to the kernel's own file only, so the cache's name also carries a
    checksum of each file whose functions the kernel's module imports.
    """
    imported = {value.__module__ for value in function.__globals__.values() if hasattr(value, "__code__")}
    ours = sorted(name for name in imported if name.startswith("qdesk."))
    function.__qualname__ += f"_{zlib.crc32(repr([_checksum(name) for name in ours]).encode()):x}"
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no home folder
        return cast(Function, njit(**_OPTIONS)(function))


def entry_point(compiled: Any, *arguments: Any) -> Callable[..., Any]:
    """The kernel's machine code for these argument types, callable without Numba's type dispatch."""
    return compiled.compile(tuple(compiled.typeof_pyval(argument) for argument in arguments))


@cache
def _checksum(module: str) -> int:
    return zlib.crc32(Path(str(sys.modules[module].__file__)).read_bytes())
