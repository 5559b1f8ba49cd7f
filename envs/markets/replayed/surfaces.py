"""Daily surfaces of implied volatility, on which any strike and expiry can be marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ...core.tape import Array, Numbers, Tape
from ...instruments import Option
from .quoted import SHAPE_YEARS, SPOT, Contract, OneDayMoves, Pricing, QuotedHistory

if TYPE_CHECKING:
    from pandas import DataFrame

LEAST_VOLATILITY = 0.01
"""A fitted surface can fall below zero far from the strikes that it was fitted to."""
ONE_DAY_EXPIRIES = np.array([21, 42, 63, 126])
ONE_DAY_STRIKES = np.arange(-2, 1.75, 0.5)
"""The options whose one-day moves are taken: trading days to expiry, and s.d. from the price."""
_LEAST_YEARS = 1e-6  # to divide by
_CONVERGENCE_YEARS = 0.25
_LONGEST_YEARS = 5.0


class Surface(Protocol):
    def volatility(self, day: Array, log_strike: Numbers, years: Numbers) -> Array:
        """On these rows, at the log of the strike over the underlying's price. Arguments broadcast."""
        ...


@dataclass(frozen=True)
class FiveFactors:
    """A surface that is a formula in five daily factors. docs/option-prices.md states it."""

    factors: Array
    """`(days, 5)`: the long-run level, the slope in maturity and in moneyness, the smile and the smirk."""
    carry: float = 0.0
    """The interest rate less the dividend yield, which gives the forward price."""

    def volatility(self, day: Array, log_strike: Numbers, years: Numbers) -> Array:
        level, term_slope, skew, smile, smirk = self.factors.T[:, day]
        years = np.maximum(years, _LEAST_YEARS)
        moneyness = (self.carry * years - log_strike) / np.sqrt(years)
        above_forward = np.minimum(moneyness, 0)
        shortness = np.log(years / _LONGEST_YEARS)
        cubed = 27 * above_forward * above_forward * above_forward
        volatility = level + term_slope * np.exp(-np.sqrt(years / _CONVERGENCE_YEARS))
        volatility = volatility + skew * (np.maximum(moneyness, 0) + np.tanh(above_forward))
        volatility -= shortness * (smile * np.expm1(-moneyness * moneyness) + smirk * np.expm1(cubed))
        return np.maximum(volatility, LEAST_VOLATILITY)


@dataclass(frozen=True)
class Grid:
    """Volatility is linear in the log of the strike, and total variance in maturity. It is flat beyond."""

    years: Array
    moneyness: Array
    """The strike over the underlying's price. Both axes rise."""
    nodes: Array
    """`(days, maturities, strikes)`."""

    def volatility(self, day: Array, log_strike: Numbers, years: Numbers) -> Array:
        years = np.clip(years, self.years[0], self.years[-1])
        left, right, across = _between(np.log(self.moneyness), log_strike)
        near, far, along = _between(self.years, years)

        def variance(maturity: Array) -> Array:
            smile = (1 - across) * self.nodes[day, maturity, left] + across * self.nodes[day, maturity, right]
            return smile * smile * self.years[maturity]

        return np.sqrt(((1 - along) * variance(near) + along * variance(far)) / years)


def _between(axis: Array, values: Numbers) -> tuple[Array, Array, Array]:
    """The nodes on either side of each value, and the weight of the second."""
    place = np.asarray(np.interp(values, axis, np.arange(len(axis))))
    below = place.astype(int)
    return below, np.minimum(below + 1, len(axis) - 1), place - below


def shape_of(surface: Surface, days: int) -> dict[str, Array]:
    """Each day's at-the-money `level`, its `slope` with maturity, and its `skew` for each s.d. of strike."""
    day = np.arange(days)
    short, long = SHAPE_YEARS
    level = surface.volatility(day, 0.0, short)
    deviation = level * short**0.5
    skew = (surface.volatility(day, -deviation, short) - surface.volatility(day, deviation, short)) / 2
    return {"level": level, "slope": surface.volatility(day, 0.0, long) - level, "skew": skew}


class SurfaceHistory(QuotedHistory):
    """Windows of days on which each call or put is marked at that day's surface, at its strike and expiry.

    Args:
        bars: a row for each day of the surface, with `price`, any `broken`, and the `observed` columns.
        surface: by those rows.
        steps: decisions in an episode, `every` days apart.
        pricing: as the env has it.
        rescale: the price at which each episode starts.
    """

    def __init__(
        self,
        bars: "DataFrame",
        surface: Surface,
        steps: int,
        *,
        pricing: Pricing = Pricing(),  # noqa: B008
        every: int = 1,
        observed: Sequence[str] = (),
        rescale: float = SPOT,
    ) -> None:
        bars = bars.assign(level=shape_of(surface, len(bars))["level"])
        super().__init__(bars, steps, pricing=pricing, every=every, observed=observed, rescale=rescale)
        self.surface = surface

    def contract(self, leg: Option, tape: Tape) -> Contract:
        spot = tape["price"]
        days_left = np.maximum(self.days_of(leg) - self.days_gone(), 0)
        return self._on(tape["day"].astype(int), spot, leg.struck_at(spot[:1]), days_left, leg.sign)

    def one_day_moves(self, sign: float) -> OneDayMoves:
        day = np.flatnonzero(self.sound)[:, None, None]
        price = self.columns["price"]
        days_left = ONE_DAY_EXPIRIES[:, None]
        years = days_left / self.pricing.days_per_year
        deviation = self.surface.volatility(day, 0.0, years) * np.sqrt(years)
        strike = price[day] * np.exp(ONE_DAY_STRIKES * deviation)
        today = self._on(day, price[day], strike, days_left, sign)
        tomorrow = self._on(day + 1, price[day + 1], strike, days_left - 1, sign)
        change = np.asarray(tomorrow.quote(self.pricing).value - today.quote(self.pricing).value)
        return OneDayMoves.of(today, self.pricing, price[day + 1] - price[day], change, day)

    def _on(self, day: Array, spot: Array, strike: Numbers, days_left: Array, sign: float) -> Contract:
        years = days_left / self.pricing.days_per_year
        return Contract(spot, strike, years, self.surface.volatility(day, np.log(strike / spot), years), sign)
