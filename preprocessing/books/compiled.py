"""Loops over events, compiled. Each calls only functions of its own file, which its cache follows."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def loop(function: Function) -> Function:
    """Compile on first call, and cache on disk where a cache folder is writable."""
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:  # a read-only install with no home folder
        return cast(Function, njit(function))
