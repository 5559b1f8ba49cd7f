"""Copying a tape's columns into the one array that kernels read."""

import numpy as np

from .compiled import disjoint_kernel
from .tape import Array


def pack_column(column: Array, unit: float, packed: Array, place: int, episodes: slice) -> bool:
    """Write `column / unit` to `packed[:, place, episodes]`, and say whether all of it is finite."""
    count = episodes.stop - episodes.start
    if column.ndim != 2 or column.shape[1] != count or len(column) not in (1, len(packed)):
        column = np.broadcast_to(column, (len(packed), count))
    if place >= packed.shape[1] or episodes.stop > packed.shape[2]:  # the kernel checks no bounds
        raise ValueError(f"the tape does not fit in a packed array of shape {packed.shape}")
    if not (column.flags.carray and column.dtype == float):
        column = np.array(column, float, order="C")
    return _copy(column, float(unit), packed, place, episodes.start)


@disjoint_kernel
def _copy(column: Array, unit: float, packed: Array, place: int, first: int) -> bool:
    """NumPy would take three passes."""
    faults = 0
    for t in range(len(packed)):
        row = t % len(column)
        for i in range(column.shape[1]):
            value = column[row, i] / unit
            packed[t, place, np.uint64(first + i)] = value
            faults += not abs(value) < np.inf
    return faults == 0
