"""The Bellman step over a grid of positions, shared by the exact solver and by `fitted-q`.

A step is a trade, whose cost is sum_k scale_k(market) * term_k(held, target), and then the market's move.
"""

import numpy as np

from ...envs.core.compiled import formula, kernel
from ...envs.core.tape import Array

_TERMS = 3
"""The most that a task has. A fixed number lets the kernels unroll their sum."""


def padded(terms: Array, dtype: type = np.float64) -> Array:
    """Cost terms or scales with zeros added up to the three that the kernels read."""
    out = np.zeros((_TERMS, *terms.shape[1:]), dtype)
    out[: len(terms)] = terms
    return out


def best_trades(value: Array, scales: Array, terms: Array) -> tuple[Array, Array]:
    """The least cost to go from every held position, and the target that gives it, both `(held, rows)`.

    `value` is the cost to go after trading, `(targets, rows)`; `scales` and `terms` are `padded`.
    """
    least = np.full((terms.shape[1], value.shape[1]), np.inf, value.dtype)
    target = np.zeros(least.shape, value.dtype)  # floats of the values' width keep the loop in vectors
    _from_every(np.ascontiguousarray(value), np.ascontiguousarray(scales), terms, least, target)
    return least, target.astype(np.intp)


def best_trade(value: Array, scales: Array, terms: Array, held: Array) -> Array:
    """The best target from one `held` index per row. Here `value` is `(rows, targets)`."""
    target = np.empty(len(held), np.intp)
    _from_one(np.ascontiguousarray(value), scales, terms, held, target)
    return target


@formula
def _terms_of(terms: Array, held: int, target: int) -> tuple[float, float, float]:
    return terms[0, held, target], terms[1, held, target], terms[2, held, target]


@formula
def _total(value: float, scales: Array, row: int, trade: tuple[float, float, float]) -> float:
    return value + scales[0, row] * trade[0] + scales[1, row] * trade[1] + scales[2, row] * trade[2]


@kernel
def _from_every(value: Array, scales: Array, terms: Array, least: Array, target: Array) -> None:
    for i in range(terms.shape[1]):
        best = least[i]
        chosen = target[i]
        for j in range(terms.shape[2]):
            trade = _terms_of(terms, i, j)
            after = value[j]
            index = np.float32(j)
            for row in range(best.size):
                total = _total(after[row], scales, row, trade)
                so_far = best[row]
                chosen[row] = index if total < so_far else chosen[row]
                best[row] = total if total < so_far else so_far


@kernel
def _from_one(value: Array, scales: Array, terms: Array, held: Array, target: Array) -> None:
    for row in range(held.size):
        best = np.inf
        chosen = 0
        for j in range(terms.shape[2]):
            total = _total(value[row, j], scales, row, _terms_of(terms, held[row], j))
            if total < best:
                best = total
                chosen = j
        target[row] = chosen
