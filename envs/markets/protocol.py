"""What a market is: a simulator that samples tapes, or a replay that serves stored rows."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np

from ..core.tape import Array, Clock, Tape, chunks


class Market(Protocol):
    """A simulator. Only `sample` is required; it may also have:

    - `observed`: names of the columns that agents see, which should be of order one;
    - `units`: for an observed column that is not, the number to divide it by;
    - `moments(clock, tape)`: the mean and the variance (or None) of each price change given all that
      went before, broadcastable to `(steps, episodes)`. It allows the control variate.
    """

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape: ...


class Replay(ABC):
    """A market with a fixed number of episodes, served in order or, with `shuffle`, drawn by seed."""

    rows: int
    shuffle: bool
    observed: tuple[str, ...] = ()
    overlap: int = 0
    """How many later rows share prices with a row. Standard errors allow for it."""

    @abstractmethod
    def take(self, clock: Clock, rows: Array) -> Tape: ...

    def first_prices(self, clock: Clock) -> Array:
        parts = (np.arange(part.start, part.stop) for part in chunks(self.rows, clock.steps))
        return np.concatenate([self.take(clock, rows)["price"][0].copy() for rows in parts])

    def shuffled(self, shuffle: bool = True) -> Self:
        """The same rows, drawn by seed or not."""
        twin = copy.copy(self)
        twin.shuffle = shuffle
        return twin


def draw(market: Any, clock: Clock, episodes: int, rng: np.random.Generator, first: int = 0) -> Tape:
    """A checked tape from any market. A replay in order starts at row `first`, and cycles."""
    if not isinstance(market, Replay):
        tape = market.sample(clock, episodes, rng)
    elif market.shuffle:
        tape = market.take(clock, rng.integers(market.rows, size=episodes))
    else:
        tape = market.take(clock, np.arange(first, first + episodes) % market.rows)
    shape, name = (clock.steps + 1, episodes), type(market).__name__
    if not isinstance(tape, dict) or np.shape(tape.get("price", ())) != shape:
        raise ValueError(f"{name}.sample must return a dict whose 'price' has shape (steps + 1, episodes)")
    tape = {key: np.asarray(column, dtype=float) for key, column in tape.items()}
    for key, column in tape.items():
        if column.ndim != 2 or column.shape[0] not in (1, shape[0]) or column.shape[1] not in (1, episodes):
            raise ValueError(f"{name}'s column {key!r} has shape {column.shape}, not (steps + 1, episodes)")
    return tape
