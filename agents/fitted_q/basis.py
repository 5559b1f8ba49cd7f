"""The cost to go at each node, as a weighted sum of a few smooth functions of the position.

With a free output for each node instead, the minimum in the Bellman step would seek out the nodes whose
errors are lowest, and the values would spiral down.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from .grid import COST_TERMS
from .positions import Shapes

WHITENING_RIDGE = 1e-6
"""As a share of each function's own size. It keeps functions that are nearly alike apart."""
FIT_RIDGE = 1e-4
"""One step's rows may all be alike, as at the start, which leaves some coefficients unsettled."""


class Outputs(NamedTuple):
    """The two parts of the model's outputs, which are stacked along the first axis. Both are views.

    Attributes:
        coefficients: of the basis, head after head, `(heads * functions, ...)`.
        scales: what multiplies each term of a trade's cost, such as the price, `(COST_TERMS, ...)`.
    """

    coefficients: Array
    scales: Array

    @classmethod
    def of(cls, stacked: Array) -> "Outputs":
        return cls(stacked[:-COST_TERMS], stacked[-COST_TERMS:])


def whitening(shapes: Shapes) -> Array:
    """The mix of the functions that is orthonormal over the rows of `shapes`, `(functions, functions)`."""
    gram = _gram(shapes)
    gram = gram + WHITENING_RIDGE * np.diag(np.diag(gram))
    return np.linalg.inv(np.linalg.cholesky(gram)).astype(np.float32)


class Basis:
    """The whitened functions for a batch of observations.

    Values are `(heads, nodes, *rows)` and coefficients `(heads * functions, *rows)`. The first head is the
    mean of the cost to go. For a terminal objective a second is its variance.

    Args:
        shapes: the functions, with the rows flattened.
        mix: their `whitening`.
        rows: the shape of the batch.
    """

    def __init__(self, shapes: Shapes, mix: Array, rows: tuple[int, ...]) -> None:
        self._shapes = shapes
        self._mix = mix
        self._rows = rows

    def values(self, coefficients: Array) -> Array:
        """The values at the nodes, from coefficients that broadcast to the rows."""
        heads = len(coefficients) // len(self._mix)
        coefficients = np.broadcast_to(coefficients, (len(coefficients), *self._rows))
        mixed = self._mix.T @ coefficients.reshape(heads, len(self._mix), -1)
        values = np.einsum("hfr,fnr->hnr", mixed, self._shapes.functions)
        return values.reshape(heads, -1, *self._rows)

    def slopes(self, errors: Array) -> Array:
        """The slope in each coefficient of half the weighted square of `errors` in the values."""
        return self._by_head(errors).reshape(-1, *self._rows)

    def fit(self, values: Array) -> Array:
        """The one set of coefficients, `(heads * functions,)`, that fits the values of all rows best."""
        means = self._by_head(values).mean(axis=2, dtype=float)
        gram = self._mix @ _gram(self._shapes) @ self._mix.T + FIT_RIDGE * np.eye(len(self._mix))
        return np.linalg.solve(gram, means.T).T.ravel()

    def scatter(self, errors: Array) -> Array:
        """The s.d. over the rows of each coefficient's part in `errors`, `(heads, functions)`."""
        return self._by_head(errors).std(axis=2, dtype=float)

    def _by_head(self, values: Array) -> Array:
        """Values projected on the functions, `(heads, functions, flat rows)`."""
        heads, nodes = values.shape[:2]
        weighted = values.reshape(heads, nodes, -1) * self._shapes.weight
        return self._mix @ np.einsum("hnr,fnr->hfr", weighted, self._shapes.functions)


def _gram(shapes: Shapes) -> Array:
    """The weighted mean product of each two functions."""
    weighted = shapes.functions * np.sqrt(shapes.weight)
    flat = weighted.reshape(len(weighted), -1).astype(float)
    return flat @ flat.T / shapes.weight.shape[1]
