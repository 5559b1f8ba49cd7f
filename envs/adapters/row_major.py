"""Observations in the order that torch and most libraries expect: a lane's numbers side by side."""

import numpy as np

from ..core.compiled import disjoint_kernel, formula
from ..core.named import row_from, rows_from
from ..core.tape import Array

_FEW_VALUES = 2048  # below this, NumPy's own copy is quicker than calling a kernel
_BLOCK = 256  # lanes, whose rows stay in the nearest cache until they are full
_FOUR = (0.0,) * 4


def row_major(obs: Array) -> Array:
    """A copy of `(observations, lanes)` as a contiguous `(lanes, observations)`."""
    if obs.size < _FEW_VALUES or len(obs) < 3:
        return obs.T.copy()
    rows = np.empty(obs.size, obs.dtype)
    _transpose(np.ascontiguousarray(obs), rows)
    return rows.reshape(obs.shape[::-1])


@formula
def _interleave(obs: Array, rows: Array, width: int) -> None:
    for lane in range(np.uint64(obs.shape[1])):
        for k in range(np.uint64(width)):
            rows[lane * np.uint64(width) + k] = obs[k, lane]


@formula
def _in_fours(obs: Array, rows: Array) -> None:
    """Four observations at a time, for more would push one another out of the cache. The last may overlap."""
    width, lanes = obs.shape
    for begin in range(0, lanes, _BLOCK):
        for group in range(0, width, 4):
            first = min(group, width - 4)
            given = rows_from(_FOUR, obs, first, begin)
            found = row_from(rows, (begin * width + first,))
            for lane in range(min(_BLOCK, lanes - begin)):
                for k in range(4):
                    found[lane * width + k] = given[k][lane]


@disjoint_kernel
def _transpose(obs: Array, rows: Array) -> None:
    """The usual widths are spelled out: a loop of known length compiles to vector shuffles."""
    width = len(obs)
    if width == 3:
        _interleave(obs, rows, 3)
    elif width == 4:
        _interleave(obs, rows, 4)
    elif width == 5:
        _interleave(obs, rows, 5)
    elif width == 6:
        _interleave(obs, rows, 6)
    else:
        _in_fours(obs, rows)
