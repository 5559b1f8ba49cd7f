"""Observations in the order that torch and most libraries expect: a lane's numbers side by side."""

import numpy as np

from ..core.compiled import disjoint_kernel, formula
from ..core.tape import Array

_FEW_VALUES = 2048  # below this, NumPy's own copy is quicker than calling a kernel


def row_major(obs: Array) -> Array:
    """A copy of `(observations, lanes)` as a contiguous `(lanes, observations)`."""
    if obs.size < _FEW_VALUES:
        return obs.T.copy()
    rows = np.empty(obs.size, obs.dtype)
    _transpose(obs, rows)
    return rows.reshape(obs.shape[::-1])


@formula
def _interleave(obs: Array, rows: Array, width: int) -> None:
    for lane in range(np.uint64(obs.shape[1])):
        for k in range(np.uint64(width)):
            rows[lane * np.uint64(width) + k] = obs[k, lane]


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
        _interleave(obs, rows, width)
