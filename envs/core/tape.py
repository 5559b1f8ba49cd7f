"""A tape is a batch of episodes as named columns; a clock says when its rows happen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = float | Array
"""One number, or an array that broadcasts with the other arguments."""

Tape = dict[str, Array]
"""Columns that broadcast to `(steps + 1, episodes)`. Row t is known at decision t unless it is hidden.

| Column | Meaning |
|---|---|
| `price` | unimpacted price; the only one required |
| `volatility` | annualised volatility of the price, as a share of it |
| `volume` | shares that the market trades during step t; hidden |
| `expected_volume` | the forecast of `volume`, known in advance |
| `variance_share` | a session's slice's expected share of the day's variance, known in advance |
| `liquidity` | divides temporary impact, 1 being normal; hidden |
| `price_level` | multiplies temporary impact and the usual size of a move, 1 being the task's own price |
| `implied_volatility`, `realised_volatility` | annualised; what options may be marked at |
"""

MAX_STEPS = 10_000
MAX_DAYS = 25_000
MAX_AMOUNT = 1e12
"""Of money, shares or anything else: far past any desk's, and far short of overflow when squared."""
MAX_CELLS = 2**28
"""The most lanes x (steps + 1) x columns in one env: 2 GiB of float64."""

# Freeing one large block tells glibc to keep a tape's worth of memory instead of returning it to the
# system after every batch, whose page faults would double the time of a hedging step.
_LARGEST_KEPT_BYTES = 30 * 2**20
np.empty(_LARGEST_KEPT_BYTES, np.uint8)

_CHUNK_PRICES = 100_000  # in one column of a chunk, which then stays in the processor's cache
_LEAST_CHUNK = 128  # episodes, or the work on each step would be mostly Python's


class Clock(NamedTuple):
    """`steps` decisions spread evenly over `days` trading days."""

    steps: int
    days: float
    days_per_year: float = 250.0

    @property
    def step_days(self) -> float:
        return self.days / self.steps

    @property
    def step_years(self) -> float:
        return self.step_days / self.days_per_year

    @property
    def years(self) -> Array:
        """Time since the start at each price, as a column."""
        return np.arange(self.steps + 1.0)[:, None] * self.step_years


def constant(value: float) -> Array:
    """A column that is the same at every step of every episode."""
    return np.array(value, float, ndmin=2)


def full(tape: Tape, name: str) -> Array:
    """One column at the tape's whole shape, as a read-only view."""
    return np.broadcast_to(tape[name], tape["price"].shape)


def chunks(episodes: int, steps: int) -> list[slice]:
    """Runs of episodes small enough that their columns stay in the processor's cache."""
    size = max(_LEAST_CHUNK, _CHUNK_PRICES // (steps + 1))
    return [slice(start, min(start + size, episodes)) for start in range(0, episodes, size)]
