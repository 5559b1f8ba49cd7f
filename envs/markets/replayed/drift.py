"""Mirroring that leaves alone the part of each price move that observed columns foretell."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.tape import Array, Clock, Tape, full
from ..protocol import Replay
from ..simulated.brownian import accumulate
from .history import Mirrored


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


class Drifting(Mirrored):
    """A replay whose moves are mirrored about their `drift`, so that a signal of direction survives.

    The rest of each move has a coin's sign, and so the control variate can take it out of rewards.
    """

    def __init__(self, replay: Replay, drift: Drift) -> None:
        super().__init__(replay)
        self.drift = drift

    def flipped(self, tape: Tape, signs: Array) -> Tape:
        price = tape["price"]
        expected = np.zeros_like(price)
        expected[:-1] = price[:-1] * sum(term.of(tape) for term in self.drift)
        moves = expected[:-1] + signs * (np.diff(price, axis=0) - expected[:-1])
        flipped = tape | {"price": price[0] + accumulate(moves), "expected_move": expected}
        implied = tape.get("implied_volatility")
        if implied is not None and implied.min() > 0:  # it flips too, and so still rises as the price falls
            changes = signs * np.diff(np.log(full(tape, "implied_volatility")), axis=0)
            flipped["implied_volatility"] = implied[0] * np.exp(accumulate(changes))
        return flipped

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, None]:
        """The mean of each price change."""
        return tape["expected_move"][:-1], None
