"""A layer's bias and its activation, in place and in one pass over `(units, rows)`.

In NumPy they take longer than the layer's matrix product.
"""

import numpy as np

from ..envs.core.compiled import formula, kernel
from ..envs.core.tape import Array

_FLAT = np.float32(9)
"""Beyond this, tanh is 1 in single precision."""
_HALF = np.float32(0.5)
_NUMERATOR = tuple(map(np.float32, (1, 378, 17325, 135135)))
_DENOMINATOR = tuple(map(np.float32, (28, 3150, 62370, 135135)))
"""Of tanh(x) / x in powers of x^2, highest first, from Lambert's continued fraction."""


@kernel
def add_and_rectify(values: Array, bias: Array) -> None:
    """values <- max(values + bias, 0), for a `bias` of `(units,)`."""
    for unit in range(len(values)):
        row = values[unit]
        shift = bias[unit]
        for i in range(row.size):
            total = row[i] + shift
            row[i] = np.float32(0) if total < 0 else total


@kernel
def add_and_squash(values: Array, bias: Array) -> None:
    """values <- tanh(values + bias), to single precision, for a `bias` of `(units,)`."""
    for unit in range(len(values)):
        row = values[unit]
        shift = bias[unit]
        for i in range(row.size):
            row[i] = _tanh(row[i] + shift)


@formula
def _tanh(x: np.float32) -> np.float32:
    """The fraction gives t = tanh(x / 2), and 2 t / (1 + t^2) removes its error where t is near 1."""
    x = _FLAT if x > _FLAT else x
    x = -_FLAT if x < -_FLAT else x
    half = _HALF * x
    above = half * _cubic(_NUMERATOR, half * half)
    below = _cubic(_DENOMINATOR, half * half)
    return (above + above) * below / (above * above + below * below)


@formula
def _cubic(highest_first: tuple[np.float32, ...], x: np.float32) -> np.float32:
    a, b, c, d = highest_first
    return ((a * x + b) * x + c) * x + d
