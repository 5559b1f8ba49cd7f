"""What an instrument is valued on: a tape's prices and volatilities, and any model of option prices."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from ..core.rules import Number
from ..core.tape import Array, Clock
from .black_scholes import Quote, european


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
    model: PricesOptions | None
    gamma: bool
    """Whether gamma is wanted."""

    def european(self, strike: Number, *, sign: float = 1.0, digital: bool = False) -> Quote:
        """A call (`sign` 1) or a put (-1) with the instrument's expiry, under the market's model."""
        option = European(self.spot, strike, self.years, self.rate, self.dividend, sign, digital, self.gamma)
        if self.model is None:
            return option.at(self.volatility)
        return self.model.option_quote(option, self.volatility, self.clock)
