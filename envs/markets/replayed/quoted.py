"""What markets of real option prices share: windows of days, on which each leg has its own volatility."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...core.tape import Array, Clock, Numbers, Tape
from ...instruments import Instrument, Option, Quote
from ...instruments.valuation import European, Valuation
from .history import History

if TYPE_CHECKING:
    from pandas import DataFrame

SPOT = 100.0
"""One-day moves are rescaled to start at this price."""
FEWEST_DAYS = 10
"""Trading days to expiry, which is two weeks, below which a one-day move is left out."""
DELTAS = (0.05, 0.95)
"""The sizes of delta outside which it is left out too. Both limits are Hull and White's."""
SHAPE_YEARS = (1 / 12, 1 / 2)
"""The maturity at which a surface's level and skew are read, and the one to which its slope runs."""
_LEAST_DEVIATION = 1e-12


class Pricing(NamedTuple):
    """The env's settings that turn an implied volatility into a price."""

    rate: float = 0.0
    dividend: float = 0.0
    days_per_year: float = 252.0


class Contract(NamedTuple):
    """Calls or puts as the market has them. Arrays broadcast."""

    spot: Numbers
    strike: Numbers
    years: Numbers
    volatility: Numbers
    sign: float
    """1 for calls and -1 for puts."""
    basis: Numbers = 1.0
    """The market's forward price over the one that the rate and the dividend give."""

    def quote(self, pricing: Pricing, *, gamma: bool = False) -> Quote:
        """By Black and Scholes, with the forward moving in proportion to the spot."""
        basis = self.basis
        terms = (self.spot * basis, self.strike, self.years, pricing.rate, pricing.dividend)
        quote = European(*terms, sign=self.sign, gamma=gamma).at(self.volatility)
        return Quote(quote.value, quote.delta * basis, quote.gamma * basis**2)


class Greeks(NamedTuple):
    """At each option's own implied volatility, by Black-Scholes. None depends on the price's level."""

    delta: Array
    vega: Array
    """Over the underlying's price."""
    vanna: Array
    density: Array
    """Vega over the price and the root of the years to expiry."""

    @classmethod
    def of(cls, contract: Contract, pricing: Pricing) -> Self:
        years = contract.years
        deviation = np.maximum(contract.volatility * np.sqrt(years), _LEAST_DEVIATION)
        distance = np.log(contract.spot * contract.basis / contract.strike)
        distance = distance + (pricing.rate - pricing.dividend) * years
        d1 = distance / deviation + deviation / 2
        density = contract.basis * np.exp(-pricing.dividend * years - d1 * d1 / 2) / math.sqrt(2 * math.pi)
        vanna = -density * (d1 - deviation) / contract.volatility
        return cls(np.asarray(contract.quote(pricing).delta), density * np.sqrt(years), vanna, density)


class OneDayMoves(NamedTuple):
    """Options held from one day to the next, at a price of `SPOT`. Each array has an entry for each."""

    greeks: Greeks
    move: Array
    """Of the underlying."""
    change: Array
    """Of the option's price."""
    day: Array

    @classmethod
    def of(cls, contract: Contract, pricing: Pricing, move: Array, change: Array, day: Array) -> Self:
        """The moves, given in currency, of those contracts that are within `FEWEST_DAYS` and `DELTAS`."""
        greeks = Greeks.of(contract, pricing)
        size = np.abs(greeks.delta)
        kept = (DELTAS[0] <= size) & (size <= DELTAS[1])
        kept &= np.rint(contract.years * pricing.days_per_year) >= FEWEST_DAYS
        scale = SPOT / contract.spot
        columns = (*greeks, move * scale, change * scale, day)
        *sensitivities, move, change, day = (np.broadcast_to(each, kept.shape)[kept] for each in columns)
        return cls(Greeks(*sensitivities), move, change, day)


class QuotedHistory(History):
    """A `History` of daily bars whose options have real prices. A subclass says which, in `contract`.

    `bars` also has `level`, the at-the-money implied volatility, which is the tape's `volatility`.
    The tape's `day` is each step's row of the bars.
    """

    def __init__(
        self,
        bars: "DataFrame",
        steps: int,
        *,
        pricing: Pricing,
        every: int = 1,
        observed: Sequence[str] = (),
        rescale: float = SPOT,
    ) -> None:
        marked = bars.rename(columns={"level": "implied_volatility"})
        super().__init__(marked, steps, every=every, observed=observed, rescale=rescale)
        self.pricing = pricing

    @abstractmethod
    def contract(self, leg: Option, tape: Tape) -> Contract:
        """What a leg is at each step of each episode, in the tape's currency."""

    @abstractmethod
    def one_day_moves(self, sign: float) -> OneDayMoves:
        """Of a wide range of calls (`sign` 1) or puts (-1), over every sound pair of days."""

    def read(self, clock: Clock, where: Array, price: Array) -> Tape:
        tape = super().read(clock, where, price)
        return tape | {"volatility": tape["implied_volatility"], "day": where}

    def leg_quote(self, leg: Instrument, market: Valuation, tape: Tape) -> Quote:
        """Black-Scholes at the leg's own implied volatility, which follows any bump to the tape's."""
        option = plain_option(leg)
        clock = market.clock
        asked = Pricing(market.rate, market.dividend, clock.days_per_year)
        if asked != self.pricing or clock.step_days != self.every:
            raise ValueError(
                f"these option prices were read for {self.pricing} and steps of {self.every} days, "
                f"but the env has {asked} and steps of {clock.step_days:g}"
            )
        contract = self.contract(option, tape)
        scaled = contract.volatility * tape["mark_volatility"] / tape["volatility"]
        volatility = scaled + market.volatility - tape["mark_volatility"]
        bumped = contract._replace(spot=market.spot, volatility=volatility)
        return bumped.quote(self.pricing, gamma=market.gamma)

    def days_of(self, leg: Instrument) -> float:
        """The trading days from an episode's start to a leg's expiry."""
        return leg.days or self.steps * self.every

    def days_gone(self) -> Array:
        """At each step, as a column."""
        return self.every * np.arange(self.steps + 1)[:, None]


def plain_option(leg: Instrument) -> Option:
    if not (isinstance(leg, Option) and leg.plain):
        raise ValueError(f"real option prices mark calls and puts, not a {leg.kind}; use marks='implied'")
    return leg
