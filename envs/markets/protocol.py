"""What a market is: a simulator that samples tapes, or a replay that serves stored rows.

Only `sample`, or a replay's `take`, is required. The other protocols are what a market may offer besides,
and `offered` finds them beneath any overlays.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from ..core.tape import Array, Clock, Numbers, Tape, chunks
from .simulated.chain import Chain

Offer = TypeVar("Offer")


@runtime_checkable
class Market(Protocol):
    """A simulator."""

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Columns that broadcast to `(steps + 1, episodes)`, drawn from `rng` alone."""
        ...


@runtime_checkable
class HasObserved(Protocol):
    @property
    def observed(self) -> Sequence[str]:
        """The columns that agents see, which should be of order one."""
        ...


@runtime_checkable
class HasUnits(Protocol):
    @property
    def units(self) -> Mapping[str, float]:
        """For each observed column that is not of order one, the number to divide it by."""
        ...


@runtime_checkable
class HasMoments(Protocol):
    """A market that knows what to expect of each price move."""

    def moments(self, clock: Clock, tape: Tape) -> tuple[Numbers, Numbers | None]:
        """The mean and, if known, the variance of each price change, given all that went before.

        They broadcast to `(steps, episodes)`, and allow the control variate.
        """
        ...


@runtime_checkable
class HasVolatilitySlope(Protocol):
    """A market whose volatility moves with its price."""

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of the `volatility` column for each unit that the price moves."""
        ...


@runtime_checkable
class HasChain(Protocol):
    """A market that is steered by a signal or a regime, for which an optimum can be computed."""

    def chain(self, clock: Clock) -> Chain:
        """The process that steers the prices, as a finite Markov chain, for backward induction."""
        ...


class Layer(ABC):
    """A market that adds columns to another, and leaves its prices as they are."""

    @abstractmethod
    def beneath(self) -> Market: ...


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


def underlying(market: Market | Replay) -> Market | Replay:
    """The market that makes the prices, under any overlays."""
    return underlying(market.beneath()) if isinstance(market, Layer) else market


def offered(market: Market | Replay, protocol: type[Offer]) -> Offer | None:
    """The market, or the first beneath its overlays, that follows a protocol or is of a class."""
    if isinstance(market, protocol):
        return market
    return offered(market.beneath(), protocol) if isinstance(market, Layer) else None


def observed_columns(market: Market | Replay) -> tuple[str, ...]:
    """The names of the market's columns that agents see."""
    source = offered(market, HasObserved)
    return tuple(source.observed) if source else ()


def units_of(market: Market | Replay) -> Mapping[str, float]:
    """What to divide an observed column by, for each that is not of order one."""
    source = offered(market, HasUnits)
    return source.units if source else {}


def draw(
    market: Market | Replay, clock: Clock, episodes: int, rng: np.random.Generator, first: int = 0
) -> Tape:
    """A checked tape from any market. A replay in order starts at row `first`, and cycles."""
    if not isinstance(market, Replay):
        tape = market.sample(clock, episodes, rng)
    elif market.shuffle:
        tape = market.take(clock, rng.integers(market.rows, size=episodes))
    else:
        tape = market.take(clock, np.arange(first, first + episodes) % market.rows)
    name = type(market).__name__
    prices = clock.steps + 1
    if not isinstance(tape, dict) or np.shape(tape.get("price", ())) != (prices, episodes):
        raise ValueError(f"{name}.sample must return a dict whose 'price' has shape (steps + 1, episodes)")
    tape = {key: np.asarray(column, dtype=float) for key, column in tape.items()}
    for key, column in tape.items():
        if column.ndim != 2 or column.shape[0] not in (1, prices) or column.shape[1] not in (1, episodes):
            raise ValueError(f"{name}'s column {key!r} has shape {column.shape}, not (steps + 1, episodes)")
    return tape
