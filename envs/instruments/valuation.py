"""What an instrument is valued on: a tape's prices and volatilities, and any model of option prices."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ..core.rules import Number
from ..core.tape import Array, Clock, Tape
from .black_scholes import Quote, european

_LEAST_YEARS = 1e-12
_LEAST_VOLATILITY = 0.01
"""With `_LEAST_YEARS`, what is divided by in place of zero."""


class European(NamedTuple):
    """A European option at a given spot and time. Numbers broadcast, and rates are annual."""

    spot: Number
    strike: Number
    years: Number
    rate: float = 0.0
    dividend: float = 0.0
    sign: float = 1.0
    """1 for a call and -1 for a put."""
    digital: bool = False
    gamma: bool = True
    """Whether gamma is wanted."""

    def at(self, volatility: Number) -> Quote:
        """Its Black-Scholes quote."""
        return european(
            self.spot,
            self.strike,
            self.years,
            volatility,
            self.rate,
            self.dividend,
            sign=self.sign,
            digital=self.digital,
            gamma=self.gamma,
        )


@runtime_checkable
class PricesOptions(Protocol):
    """A market whose own model of option prices is not Black-Scholes at its `volatility` column."""

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote: ...


@runtime_checkable
class ForecastsVariance(Protocol):
    """A market that expects its variance to change. Failing `option_quote`, options are marked at it."""

    def variance_to_come(self, tape: Tape, volatility: Array, years: Array, clock: Clock) -> Array:
        """The variance expected over the next `years`, at each of the tape's last `len(years)` rows.

        `volatility` is the market's own column at those rows, or that after a bump.
        """
        ...


Model = PricesOptions | ForecastsVariance


@dataclass(frozen=True)
class Valuation:
    """Arrays broadcast to `(steps + 1, episodes)`. A fair value at step t reads no later row."""

    clock: Clock
    path: Array
    """The prices as they happened, for payoffs that depend on the path."""
    spot: Array
    """The price to value at. It differs from `path` when a baseline bumps it."""
    volatility: Array
    years: Array
    """To the instrument's expiry."""
    rate: float
    dividend: float
    model: Model | None
    gamma: bool
    """Whether gamma is wanted."""
    tape: Tape = field(default_factory=dict)
    """The market's columns, for a model whose state is more than its volatility."""

    @property
    def steps(self) -> Array:
        """The number of each row, as a column."""
        return np.arange(len(self.path))[:, None]

    @property
    def term(self) -> float:
        """The years from the first row to the instrument's expiry."""
        return float(self.years[0, 0])

    def variance_to_come(self) -> Array:
        """The variance that is expected to accrue until expiry."""
        if isinstance(self.model, ForecastsVariance):
            return self.model.variance_to_come(self.tape, self.volatility, self.years, self.clock)
        return self.volatility**2 * self.years

    def average_volatility(self) -> Array:
        """The constant volatility that would accrue `variance_to_come`."""
        if isinstance(self.model, ForecastsVariance):
            return np.sqrt(self.variance_to_come() / np.maximum(self.years, _LEAST_YEARS))
        return self.volatility

    def in_deviations(self, price: Array) -> Array:
        """How far `price` is above the path, in standard deviations of the return over the whole term."""
        deviation = np.maximum(self.volatility[:1], _LEAST_VOLATILITY) * self.term**0.5
        return (price / self.path - 1) / deviation

    def between(self, first: int, stop: int) -> Self:
        """The same at the rows from `first` up to `stop` alone."""
        rows = slice(first, stop)
        return replace(
            self,
            path=self.path[rows],
            spot=self.spot[rows],
            volatility=self.volatility[rows] if len(self.volatility) > 1 else self.volatility,
            years=self.years[rows],
            tape={name: column[:stop] for name, column in self.tape.items()},
        )

    def european(self, strike: Number, *, sign: float = 1.0, digital: bool = False) -> Quote:
        """A call (`sign` 1) or a put (-1) with the instrument's expiry, under the market's model."""
        option = European(self.spot, strike, self.years, self.rate, self.dividend, sign, digital, self.gamma)
        if self.model is None:
            return option.at(self.volatility)
        if isinstance(self.model, PricesOptions):
            return self.model.option_quote(option, self.volatility, self.clock)
        return option.at(self.average_volatility())
