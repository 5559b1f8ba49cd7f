"""Formulas over single numbers, run as one compiled loop over arrays that broadcast."""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from ..core.compiled import kernel
from ..core.named import leaves, read, rows_at, rows_from, shaped, write
from ..core.tape import Array, Numbers

Grids = tuple[Array, ...]
OverGrids = Callable[[Grids, Array, int], None]

_BLOCK = 256  # columns at a time: an input with one column is spread this wide, and serves every block


class Elementwise:
    """A formula from a named tuple of numbers to `outputs` numbers, as a function of arrays.

    It does in one pass, with no temporary arrays, what NumPy would do in one for each operation.

    Args:
        function: marked with `@formula`. Without calls to the C library, it compiles to vector instructions.
        outputs: the length of the tuple that it gives.
    """

    def __init__(self, function: Callable[[Any], Any], outputs: int) -> None:
        self._function = function
        self._outputs = outputs
        self._kernel: OverGrids | None = None

    def __call__(self, inputs: tuple[object, ...]) -> Array:
        """The results along the first axis. The others are the inputs' common shape, or else `(1,)`."""
        given: list[Any] = leaves(inputs)
        shape = np.broadcast(*given).shape or (1,)
        out = np.empty((self._outputs, *shape))
        if out.size:
            self._kernel = self._kernel or self._compile(shaped(inputs, repeat(0.0)))
            grids = tuple([_grid(each, shape) for each in given])
            self._kernel(grids, out.reshape(self._outputs, -1), shape[-1])
        return out

    def _compile(self, like: object) -> OverGrids:
        function = self._function
        like_result = (0.0,) * self._outputs

        def over_grids(grids: Grids, results: Array, columns: int) -> None:
            for t in range(results.shape[1] // columns):
                for begin in range(0, columns, _BLOCK):
                    given = rows_at(grids, t, begin)
                    found = rows_from(like_result, results, 0, t * columns + begin)
                    for i in range(_BLOCK if begin + _BLOCK < columns else columns - begin):
                        write(like_result, found, i, function(read(like, given, i)))

        over_grids.__qualname__ = f"over_grids{function.__name__}"
        return kernel(over_grids, closes_over=[function], disjoint=True)


def _grid(values: Numbers, shape: tuple[int, ...]) -> Array:
    """Numbers as the one type that the kernel is compiled for: a writable matrix of floats, in row order."""
    if type(values) is float:
        return _spread(values)
    columns = shape[-1]
    grid = np.ascontiguousarray(values, float)
    if len(shape) > 2 and grid.size > grid.shape[-1]:
        grid = np.broadcast_to(grid, (*shape[:-1], grid.shape[-1]))
    if grid.ndim != 2:
        grid = grid.reshape(-1, grid.shape[-1])
    if grid.shape[1] < columns:
        return grid.repeat(min(columns, _BLOCK), axis=1)
    return grid if grid.flags.writeable else grid.copy()


@lru_cache(maxsize=64)
def _spread(number: float) -> Array:
    return np.full((1, _BLOCK), number)
