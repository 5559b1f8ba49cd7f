"""Marks and Greeks of instruments along a tape."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..core.compiled import disjoint_kernel
from ..core.tape import Array, Clock, Tape
from .black_scholes import Quote
from .instrument import Instrument
from .valuation import Model, Valuation

_HALF_LIFE_DAYS = 10  # of the trailing estimate of volatility
_ROUNDING = 1e-9  # of a number of steps


class Marks(NamedTuple):
    """One long unit of an instrument at each step."""

    quote: Quote
    """Its value is discounted to the start, and includes what the instrument has paid."""
    is_open: Array


@runtime_checkable
class QuotesOptions(Protocol):
    """A market that holds real option prices, at which every leg is then marked."""

    def leg_quote(self, leg: Instrument, market: Valuation, tape: Tape) -> Quote: ...


def trailing_volatility(price: Array, start: Array | float, clock: Clock) -> Array:
    """An exponentially weighted estimate along `(steps + 1, episodes)` prices, beginning at `start`."""
    memory = 0.5 ** (clock.step_days / _HALF_LIFE_DAYS)
    variance = np.full(price.shape, start**2)
    for t, squared in enumerate(np.diff(np.log(price), axis=0) ** 2 / clock.step_years):
        variance[t + 1] = memory * variance[t] + (1 - memory) * squared
    return np.sqrt(variance)


def expiry_step(instrument: Instrument, clock: Clock) -> float:
    """The step at which it expires: a whole number where it falls on one."""
    step = (instrument.days or clock.days) / clock.step_days
    return round(step) if abs(step - round(step)) < _ROUNDING else step


class Marker:
    """Values instruments at the tape's `mark_volatility`, by the market's `model` or else Black-Scholes."""

    def __init__(
        self,
        clock: Clock,
        rate: float,
        dividend: float,
        model: Model | None = None,
        quotes: QuotesOptions | None = None,
    ) -> None:
        self.clock = clock
        self.rate = rate
        self.dividend = dividend
        self.model = model
        self.quotes = quotes
        self.discount = np.exp(-rate * clock.years)
        self._steps = np.arange(clock.steps + 1)[:, None]

    def valuation(
        self,
        tape: Tape,
        expiry: float,
        *,
        gamma: bool = True,
        move: Array | float | None = None,
        volatility_move: Array | float | None = None,
    ) -> Valuation:
        """The market for an instrument that expires at the step `expiry`. Arguments are those of `mark`."""
        price = tape["price"]
        volatility = tape["mark_volatility"]
        return Valuation(
            clock=self.clock,
            path=price,
            spot=price if move is None else price + move,
            volatility=volatility if volatility_move is None else np.maximum(volatility + volatility_move, 0),
            years=np.maximum(expiry - self._steps, 0) * self.clock.step_years,
            rate=self.rate,
            dividend=self.dividend,
            model=self.model,
            gamma=gamma,
            tape=tape,
        )

    def memory(self, instrument: Instrument, tape: Tape) -> Array:
        """What the path has fixed, for an instrument that `remembers`."""
        return instrument.memory(self.valuation(tape, expiry_step(instrument, self.clock)))

    def mark(
        self,
        instrument: Instrument,
        tape: Tape,
        *,
        gamma: bool = True,
        move: Array | float | None = None,
        volatility_move: Array | float | None = None,
    ) -> Marks:
        """The instrument's marks; with `move` or `volatility_move`, after that bump to the market."""
        expiry = expiry_step(instrument, self.clock)
        market = self.valuation(tape, expiry, gamma=gamma, move=move, volatility_move=volatility_move)
        quote = self.quotes.leg_quote(instrument, market, tape) if self.quotes else instrument.quote(market)
        if self.rate:
            quote = quote._replace(value=quote.value * self.discount)
        is_open = self._steps < expiry
        if instrument.ends_early:
            is_open = is_open & ~instrument.ended(market)
        elif expiry >= self.clock.steps:
            return Marks(quote, is_open)
        return Marks(_closed(quote, is_open), is_open)


def _closed(quote: Quote, is_open: Array) -> Quote:
    """Once closed, an instrument keeps the value that it closed at, and has no Greeks."""
    value = np.array(quote.value, float, order="C")
    _hold(value, np.broadcast_to(is_open, value.shape).copy())
    return Quote(value, quote.delta * is_open, quote.gamma * is_open)


@disjoint_kernel
def _hold(value: Array, is_open: Array) -> None:
    for t in range(1, len(value)):
        for i in range(value.shape[1]):
            value[t, i] = value[t, i] if is_open[t - 1, i] else value[t - 1, i]
