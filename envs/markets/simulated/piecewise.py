"""Quotes that are smooth in log(spot / strike), as tables of polynomials: one look-up for a long formula."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import chebyshev

from ...core.compiled import disjoint_kernel
from ...core.named import read, rows_from
from ...core.tape import Array
from ...instruments.instructions import polynomial

NODES = 8
"""In each cell, and so the coefficients of its polynomial."""
CELLS_A_DEVIATION = 4
"""With so many, a Black-Scholes price is matched to 1e-13 of the strike."""

_LIKE_POLYNOMIAL = (0.0,) * NODES
_PLACES = chebyshev.chebpts1(NODES) / 2
"""Of the nodes, in widths from the middle of their cell."""


class Piecewise(NamedTuple):
    """Functions of x for each row of a tape. Cell k is centred on x = (k - `reach`) `width`."""

    coefficients: Array
    """`(functions, rows x NODES, cells)`, lowest power first."""
    width: float
    reach: int

    @classmethod
    def fit(cls, function: Callable[[Array], Array], width: float, reach: int) -> Self:
        """Interpolate `function`, which maps x as `(1, points)` to `(functions, rows, points)`."""
        nodes = (np.arange(-reach, reach + 1)[:, None] + _PLACES) * width
        values = function(nodes.reshape(1, -1))
        by_cell = values.reshape(len(values), -1, *nodes.shape).swapaxes(-1, -2)
        coefficients = np.linalg.solve(np.vander(_PLACES, increasing=True), by_cell)
        return cls(np.ascontiguousarray(coefficients).reshape(len(values), -1, len(nodes)), width, reach)

    def add_to(self, total: Array, which: int, x: Array, unit: Array) -> None:
        """Add one function at `x`, times each column's `unit`. `total` and `x` are `(rows, episodes)`."""
        _add(total, self.coefficients[which], x, unit, 1 / self.width, self.reach)


@disjoint_kernel
def _add(total: Array, coefficients: Array, x: Array, unit: Array, per_width: float, reach: int) -> None:
    for t in range(len(total)):
        cells = rows_from(_LIKE_POLYNOMIAL, coefficients, t * NODES, 0)
        for i in range(total.shape[1]):
            place = x[t, i] * per_width
            cell = np.rint(place)
            own = read(_LIKE_POLYNOMIAL, cells, int(cell) + reach)
            total[t, i] += unit[i] * polynomial(place - cell, own)
