"""The part of each price move that observed columns foretell, which mirroring must leave alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.tape import Array, Tape, full


def _previous(values: Array) -> Array:
    return np.vstack([np.zeros_like(values[:1]), values[:-1]])


def _earlier(values: Array) -> Array:
    """The mean over the steps before each."""
    counts = np.maximum(np.arange(len(values)), 1)[:, None]
    return _previous(values).cumsum(axis=0) / counts


def _opening(values: Array) -> Array:
    """A session's first decision sees yesterday's last value, which may tell less than the others."""
    return np.vstack([values[:1], np.zeros_like(values[1:])])


SHAPES: dict[str, Callable[[Array], Array]] = {
    "value": np.asarray,
    "sign": np.sign,
    "size": np.abs,
    "previous": _previous,
    "earlier": _earlier,
    "opening": _opening,
}
"""How a column may bear on a step's return. Each maps `(steps, episodes)`, and reads no later step."""


class Term(NamedTuple):
    """`weight * (shape(column) - centre)`, as a return."""

    column: str
    shape: str = "value"
    centre: float = 0.0
    weight: float = 1.0

    def of(self, tape: Tape) -> Array:
        """Its value at each decision, `(steps, episodes)`."""
        return self.weight * (SHAPES[self.shape](full(tape, self.column)[:-1]) - self.centre)


Drift = tuple[Term, ...]
"""The expected return of each step is the sum of these."""
