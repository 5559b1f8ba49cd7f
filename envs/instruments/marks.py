"""Marks and Greeks of options along a tape, under the market's own model or a volatility column."""

import math
from itertools import count
from typing import Any

import numpy as np

from ..core.tape import Array, Clock, Tape
from ..hedging.config import Option
from ..markets import GARCH, SABR, Heston, Merton
from .black_scholes import Quote, european, knock_out
from .heston_marks import heston_quote

_CONTINUITY = 0.5826  # Broadie, Glasserman and Kou: move a barrier out by this many one-step s.d.


def merton_quote(
    model: Merton, spot: Any, strike: Any, years: Any, rate: float = 0.0, dividend: float = 0.0, **payoff: Any
) -> Quote:
    """Merton's series: Black-Scholes given the number of jumps, weighted by its chance."""
    expected = model.intensity * np.asarray(years, dtype=float)
    most = float(expected.max()) * max(1, math.exp(model.jump_growth))
    total = Quote(*np.zeros((3, 1)))
    for jumps in count():
        chance = np.exp(-expected - math.lgamma(jumps + 1) + jumps * np.log(np.maximum(expected, 1e-300)))
        growth = np.exp(jumps * model.jump_growth - expected * math.expm1(model.jump_growth))
        if jumps > most and np.max(chance * np.maximum(growth, 1)) < 1e-11:
            break
        volatility = np.sqrt(model.volatility**2 + jumps * model.jump_std**2 / np.maximum(years, 1e-12))
        value, delta, gamma = european(spot * growth, strike, years, volatility, rate, dividend, **payoff)
        total = Quote(
            total.value + chance * value,
            total.delta + chance * growth * delta,
            total.gamma + chance * growth**2 * gamma,
        )
    return total


def trailing_volatility(price: Array, start: float, clock: Clock) -> Array:
    """An exponentially weighted estimate with a half-life of ten days, beginning at `start`."""
    memory = 0.5 ** (clock.step_days / 10)
    variance = np.full(price.shape, start**2)
    for t, squared in enumerate(np.diff(np.log(price), axis=0) ** 2 / clock.step_years):
        variance[t + 1] = memory * variance[t] + (1 - memory) * squared
    return np.sqrt(variance)


class Marker:
    """Values legs at every step. With no `model`, marks are Black-Scholes at the tape's `mark_volatility`."""

    def __init__(self, clock: Clock, rate: float, dividend: float, model: Any = None) -> None:
        self.clock, self.rate, self.dividend, self.model = clock, rate, dividend, model
        self.discount = np.exp(-rate * clock.years)

    def mark(
        self, leg: Option, tape: Tape, *, gamma: bool = True, move: Any = None, volatility_move: Any = None
    ) -> tuple[Quote, Any]:
        """One long unit of a leg, and whether it is still open, at each step.

        The value is discounted to the start and includes what the leg has paid. `move` and
        `volatility_move` revalue the open leg after a bump.
        """
        clock, price, volatility = self.clock, tape["price"], tape["mark_volatility"]
        unit = 1.0 if leg.strike else price[:1]
        strike = (leg.strike or leg.moneyness) * unit
        expiry = (leg.days or clock.days) / clock.step_days
        expiry = round(expiry) if abs(expiry - round(expiry)) < 1e-9 else expiry
        t = np.arange(clock.steps + 1)[:, None]
        years, is_open = np.maximum(expiry - t, 0) * clock.step_years, t < expiry
        spot = price if move is None else price + move
        if spot.min() <= 0:  # an arithmetic price can cross zero, where a lognormal mark has no meaning
            spot = np.maximum(spot, 1e-9 * price[:1])
        if volatility_move is not None:
            volatility = np.maximum(volatility + volatility_move, 0)
        if leg.barrier is None:
            value, delta, bend = self._european(leg, spot, strike, years, volatility, gamma)
            if expiry >= clock.steps:
                return Quote(value * self.discount if self.rate else value, delta, bend), is_open
        else:
            down, barrier = leg.knock_out == "down", leg.barrier * unit
            hit = (price <= barrier if down else price >= barrier) & (t <= expiry)
            if hit[0].any():
                raise ValueError(
                    f"an episode starts at or beyond the {leg.knock_out}-and-out barrier {leg.barrier:g}"
                )
            dead = np.logical_or.accumulate(hit, axis=0)
            shifted = barrier * np.exp((-1 if down else 1) * _CONTINUITY * volatility * clock.step_years**0.5)
            terms: dict[str, Any] = {
                "down": down,
                "sign": leg.sign,
                "digital": leg.digital,
                "rebate": leg.rebate,
            }
            spot = np.where(dead, price[:1], spot)
            value, delta, bend = knock_out(
                spot, strike, shifted, years, volatility, self.rate, self.dividend, gamma=gamma, **terms
            )
            value, is_open = np.where(dead, leg.rebate, value), is_open & ~dead
        settled = np.minimum(t, is_open.sum(axis=0))  # a closed leg keeps the value it closed at
        value = np.take_along_axis(value * self.discount, np.broadcast_to(settled, value.shape), axis=0)
        return Quote(value, delta * is_open, bend * is_open), is_open

    def _european(
        self, leg: Option, spot: Array, strike: Any, years: Array, volatility: Array, gamma: bool
    ) -> Quote:
        model, rates = self.model, (self.rate, self.dividend)
        payoff: dict[str, Any] = {"sign": leg.sign, "digital": leg.digital}
        if isinstance(model, Heston):
            return heston_quote(model, spot, strike, years, volatility, *rates, **payoff)
        if isinstance(model, Merton):
            return merton_quote(model, spot, strike, years, *rates, gamma=gamma, **payoff)
        if isinstance(model, SABR):
            forward = spot * np.exp((self.rate - self.dividend) * years)
            volatility = model.implied_volatility(forward, strike, years, volatility)
        elif isinstance(model, GARCH):
            volatility = model.forecast(self.clock, volatility, years)
        return european(spot, strike, years, volatility, *rates, gamma=gamma, **payoff)
