"""The small polynomials of the observations in which a reference's V is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..envs.core.compiled import disjoint_kernel
from ..envs.core.tape import Array

SQUARE, ROOT, ONE = range(-3, 0)
"""Rows that follow the observations: the position's square, the root of its size, and 1."""

Product = tuple[int, int, int]


@dataclass(frozen=True)
class Terms:
    """Each term is the product of the three rows in `factors`, `(terms, 3)`. One row is the `position`."""

    position: int
    factors: Array

    @property
    def count(self) -> int:
        return len(self.factors)

    def values(self, obs: Array) -> Array:
        """`(terms, lanes)` for `(observations, lanes)`."""
        return self._rows(obs)[self.factors].prod(axis=1)

    def total(self, obs: Array, weights: Array) -> Array:
        """The sum of the terms with these `weights`, for `(observations, lanes)`."""
        total = np.zeros(obs.shape[1])
        _add_terms(self._rows(obs), self.factors, weights, total)
        return total

    def _rows(self, obs: Array) -> Array:
        rows = np.empty((len(obs) - SQUARE, obs.shape[1]))
        rows[:SQUARE] = obs
        rows[SQUARE] = np.square(rows[self.position])
        rows[ROOT] = np.sqrt(np.abs(obs[self.position]))
        rows[ONE] = 1
        return rows


def cubic_terms(position: int, others: Sequence[int]) -> Terms:
    """Products up to the third degree of the `position` and one of the `others`, and of each two others."""
    return Terms(position, np.array(_cubic(position, others)))


def inventory_terms(position: int, others: Sequence[int]) -> Terms:
    """`cubic_terms`, and further powers of an inventory.

    Impact makes cost a power of it from 1.5 up, and a terminal objective squares that cost.
    """
    x = position
    products = [*_cubic(x, others), (x, ROOT, ONE), (SQUARE, SQUARE, ONE), (SQUARE, SQUARE, x)]
    for y in others:
        products += [(x, ROOT, y), (SQUARE, x, y)]
    return Terms(position, np.array(products))


def _cubic(x: int, others: Sequence[int]) -> list[Product]:
    products = [(ONE, ONE, ONE), (x, ONE, ONE), (x, x, ONE), (x, x, x)]
    for y in others:
        products += [(y, ONE, ONE), (y, y, ONE), (y, y, y), (x, y, ONE), (x, x, y), (x, y, y)]
    return products + [(y, z, ONE) for y, z in combinations(others, 2)]


@disjoint_kernel
def _add_terms(rows: Array, factors: Array, weights: Array, total: Array) -> None:
    for k in range(len(factors)):
        x = rows[factors[k, 0]]
        y = rows[factors[k, 1]]
        z = rows[factors[k, 2]]
        weight = weights[k]
        for lane in range(total.size):
            total[lane] += weight * x[lane] * y[lane] * z[lane]
