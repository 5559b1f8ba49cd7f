"""Principal components and their nearest centre, in one compiled pass over a simulator's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.compiled import disjoint_kernel, formula
from ..core.named import row_from
from ..core.tape import Array

_BLOCK = 512  # rows at a time, whose scores stay in the nearest cache


@dataclass(frozen=True, eq=False)
class Projection:
    """A `transform` for `Featured`: the scores `weights @ (row - mean)`, then the nearest centre's number.

    `Projection(*state.folded())` gives what a fitted `MarketState` does, to rounding, many times faster.

    Attributes:
        mean: `(inputs,)`.
        weights: `(scores, inputs)`.
        centres: `(regimes, scores)`.
        units: What each score is divided by afterwards, `(scores,)`.
        manhattan: Whether distance is the sum of differences, and not the root of their squares.
    """

    mean: Array
    weights: Array
    centres: Array
    units: Array
    manhattan: bool = False

    def __post_init__(self) -> None:
        scores, inputs = self.weights.shape
        if (self.mean.shape, self.centres.shape[1:], self.units.shape) != ((inputs,), (scores,), (scores,)):
            raise ValueError(f"mean, centres and units must fit {scores} scores of {inputs} inputs")

    def __call__(self, rows: Array) -> Array:
        """From `(rows, inputs)` to `(rows, scores + 1)`."""
        return self.of_columns(list(rows.T)).T

    def of_columns(self, columns: Sequence[Array]) -> Array:
        """From a `(rows,)` array for each input to `(scores + 1, rows)`."""
        given = tuple(np.require(column, float, ["C", "W"]) for column in columns)
        if [column.shape for column in given] != [given[0].shape[:1]] * len(self.mean):
            raise ValueError(f"expected {len(self.mean)} columns of one length")
        fit = (self.mean, self.weights, self.centres, self.units)
        mean, weights, centres, units = (np.array(part, float, order="C") for part in fit)
        out = np.empty((len(self.weights) + 1, len(given[0])))
        _project(
            given, mean, weights, centres, units, self.manhattan, out, np.empty(_BLOCK), np.empty(_BLOCK)
        )
        return out


@disjoint_kernel
def _project(
    columns: tuple[Array, ...],
    mean: Array,
    weights: Array,
    centres: Array,
    units: Array,
    manhattan: bool,
    out: Array,
    apart: Array,
    least: Array,
) -> None:
    """`apart` and `least` are room for a block's distances from one centre, and from the nearest so far."""
    for begin in range(0, out.shape[1], _BLOCK):
        count = min(_BLOCK, out.shape[1] - begin)
        for k in range(len(weights)):
            _weigh(columns, mean, weights[k], begin, count, row_from(out, (k, begin)))
        regime = row_from(out, (len(weights), begin))
        for label in range(len(centres)):
            _measure(out, centres[label], manhattan, begin, count, apart)
            for i in range(count):
                is_nearer = (label == 0) | (apart[i] < least[i])
                regime[i] = label if is_nearer else regime[i]
                least[i] = apart[i] if is_nearer else least[i]
        for k in range(len(weights)):
            score = row_from(out, (k, begin))
            for i in range(count):
                score[i] *= 1 / units[k]


@formula
def _weigh(
    columns: tuple[Array, ...], mean: Array, weights: Array, begin: int, count: int, score: Array
) -> None:
    for k in range(len(columns)):
        column = row_from(columns[k], (begin,))
        for i in range(count):
            score[i] = (score[i] if k else 0.0) + weights[k] * (column[i] - mean[k])


@formula
def _measure(scores: Array, centre: Array, manhattan: bool, begin: int, count: int, apart: Array) -> None:
    for k in range(len(centre)):
        score = row_from(scores, (k, begin))
        for i in range(count):
            gap = score[i] - centre[k]
            apart[i] = (apart[i] if k else 0.0) + (abs(gap) if manhattan else gap * gap)
