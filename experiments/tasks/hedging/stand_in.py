"""A book's Greeks, and the one option that stands in for it before an agent trained on single options.

A hedge needs to know only how the book's delta will move. So the stand-in is the option, and the number of
it, whose delta moves most like the book's over the coming days. What is left of the book's delta is a
fixed number of shares. A book of one leg is its own stand-in, and a straddle is two options and shares.
"""

from typing import NamedTuple

import numpy as np

from ....envs.core.tape import Array, Numbers
from ....envs.instruments import Quote
from ....envs.instruments.black_scholes import european
from ...kit.answer import Greeks

_DAYS_AHEAD = np.array([0, 2, 5])
_MOVES = np.linspace(-2, 2, 9)
"""The scenarios: so many days ahead, the price has moved by so many standard deviations."""
_STRIKES = np.linspace(-4, 4, 81)
"""The stand-in's candidates, in standard deviations to expiry."""
_MOST_EXPIRIES = 8
_FEWEST = 0.1
"""Of the book's options. A book with no gamma gets so many, far from the money."""
_VOLATILITY_POINT = 0.01


class Setting(NamedTuple):
    """What every option is valued on. Rates are annual, and the `year` is in trading days."""

    spot: float
    year: float
    rate: float
    dividend: float


class Options(NamedTuple):
    """European options, with an entry for each in every field."""

    sign: Array
    """1 for a call and -1 for a put."""
    strike: Array
    days: Array
    """Trading days to expiry."""
    volatility: Array
    shares: Array
    """Contracts times their multiplier, negative when short."""
    basis: Numbers = 1.0
    """The market's forward price over the one that the setting gives."""

    @property
    def gross(self) -> float:
        return float(np.abs(self.shares).sum())

    def quote(self, setting: Setting, spot: Numbers | None = None, days_on: Numbers = 0) -> Quote:
        """One long option of each, along the last axis; today, or after a move."""
        years = (self.days - days_on) / setting.year
        price = setting.spot if spot is None else spot
        terms = (price * self.basis, self.strike, years, self.volatility, setting.rate, setting.dividend)
        pairs = zip(european(*terms), european(*terms, sign=-1), strict=True)
        value, delta, gamma = (np.where(self.sign > 0, call, put) for call, put in pairs)
        return Quote(value, delta * self.basis, gamma * self.basis**2)

    def greeks(self, setting: Setting) -> Greeks:
        """Of all together, by Black and Scholes. Vega and theta follow from the other three."""
        spot, year, rate, dividend = setting
        value, delta, gamma = (self.shares * part for part in self.quote(setting))
        cash_gamma = gamma * spot**2
        carry = rate - dividend + np.log(self.basis) * year / self.days
        theta = rate * value - carry * spot * delta - cash_gamma * self.volatility**2 / 2
        return Greeks(
            value=float(value.sum()),
            delta=float(delta.sum()),
            gamma=float(gamma.sum()),
            vega=float((cash_gamma * self.volatility * self.days / year).sum() * _VOLATILITY_POINT),
            theta=float(theta.sum() / year),
        )


def stand_in(book: Options, setting: Setting, sign: float) -> Options:
    """The single option whose delta moves most like the book's, by least squares over scenarios.

    Args:
        book: of one leg or more.
        setting: today's.
        sign: that of its delta, as held. By parity a call and a put move alike, so this picks between them.
    """
    if len(book.shares) == 1:
        return book
    weights = np.abs(book.shares) * (book.quote(setting).gamma + np.finfo(float).tiny)
    volatility = float(np.average(book.volatility, weights=weights))
    expiries = np.quantile(book.days, np.linspace(0, 1, _MOST_EXPIRIES), method="nearest")
    days, distance = (grid.ravel() for grid in np.meshgrid(np.unique(expiries), _STRIKES))
    strike = setting.spot * np.exp(distance * volatility * np.sqrt(days / setting.year))
    ones = np.ones(len(days))
    candidates = Options(ones, strike, days, volatility * ones, ones)

    days_on, move = (
        grid.reshape(-1, 1) for grid in np.meshgrid(_DAYS_AHEAD[days.min() > _DAYS_AHEAD], _MOVES)
    )
    spot = setting.spot * np.exp(move * volatility * np.sqrt((days_on + 1) / setting.year))
    root_chance = np.exp(-(move**2) / 4)

    def delta_moves(options: Options) -> Array:
        return root_chance * (options.quote(setting, spot, days_on).delta - options.quote(setting).delta)

    wanted = delta_moves(book) @ book.shares
    offered = delta_moves(candidates)
    fitted = wanted @ offered / np.maximum((offered**2).sum(axis=0), np.finfo(float).tiny)
    shares = np.copysign(np.clip(np.abs(fitted), _FEWEST * book.gross, book.gross), fitted)
    best = [((wanted[:, None] - shares * offered) ** 2).sum(axis=0).argmin()]
    kind = np.sign(shares[best]) * sign
    return Options(kind, strike[best], days[best], candidates.volatility[best], shares[best])
