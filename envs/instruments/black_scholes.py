"""Black-Scholes prices and Greeks of calls, puts and digitals. Arguments broadcast."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.compiled import formula
from ..core.rules import Number, clip
from ..core.tape import Array, Numbers
from .elementary import exp, log, normal_cdf
from .elementwise import Elementwise

NO_DEVIATION = 1e-100
"""Stands in for a deviation of zero, so that expiry needs no branch."""
_FARTHEST_D2 = 37.0
"""Beyond it exp(-d2^2 / 2) is subnormal, which is slow and as good as zero."""
HEIGHT_OF_BELL = 1 / math.sqrt(2 * math.pi)
_SKIPPED = np.zeros(1)
"""The gamma of a quote that was asked for none."""


class Quote(NamedTuple):
    """A price and its first two derivatives in the spot."""

    value: Number
    delta: Number
    gamma: Number

    @classmethod
    def of(cls, parts: Array, *, gamma: bool) -> "Quote":
        """From value, delta and gamma along the first axis. Unless `gamma` is wanted, it is given as 0."""
        return cls(parts[0], parts[1], parts[2] if gamma else _SKIPPED)

    def plus(self, other: "Quote", weight: Numbers = 1.0) -> "Quote":
        """This position with `weight` units of another."""
        gamma = self.gamma if other.gamma is _SKIPPED else self.gamma + weight * other.gamma
        return Quote(self.value + weight * other.value, self.delta + weight * other.delta, gamma)


class Outlook(NamedTuple):
    """A lognormal price at expiry, and what a payment then is worth now."""

    deviation: Number
    """Of the log of that price."""
    growth: Number
    """The forward price over the spot."""
    log_growth: Number
    discount: Number

    @classmethod
    def of(cls, years: Numbers, volatility: Numbers, rate: Numbers, dividend: Numbers) -> "Outlook":
        deviation = volatility * np.sqrt(years)
        if isinstance(rate, float | int) and isinstance(dividend, float | int) and rate == dividend == 0:
            return cls(deviation, 1.0, 0.0, 1.0)
        log_growth = (rate - dividend) * years
        return cls(deviation, np.exp(log_growth), log_growth, np.exp(-rate * years))


@formula
def mixed(first: Quote, weight: float, second: Quote, second_weight: float) -> Quote:
    """So many units of each of two positions, inside a kernel."""
    return Quote(
        weight * first.value + second_weight * second.value,
        weight * first.delta + second_weight * second.delta,
        weight * first.gamma + second_weight * second.gamma,
    )


@formula
def vanilla_and_digital(
    spot: float, strike: float, log_ratio: float, sign: float, outlook: Outlook
) -> tuple[Quote, Quote]:
    """Both quotes, given `log_ratio` = log(spot / strike). What a kernel does not use compiles away."""
    undecided = outlook.deviation > NO_DEVIATION
    deviation = outlook.deviation if undecided else NO_DEVIATION
    per_deviation = 1 / deviation
    log_moneyness = log_ratio + outlook.log_growth
    d2 = clip(log_moneyness * per_deviation - deviation / 2, -_FARTHEST_D2, _FARTHEST_D2)
    bell = exp(-0.5 * d2 * d2)
    forward = spot * outlook.growth
    per_forward = 1 / forward
    per_spot = outlook.growth * per_forward
    exercised = normal_cdf(sign * d2, bell)
    exercised_in_shares = normal_cdf(sign * (d2 + deviation), bell * (strike * per_forward))

    discount = outlook.discount
    # Of the final price at the strike, discounted, times strike / spot.
    density = bell * (discount * HEIGHT_OF_BELL * per_deviation * per_spot) if undecided else 0.0
    vanilla = Quote(
        sign * discount * (forward * exercised_in_shares - strike * exercised),
        sign * discount * outlook.growth * exercised_in_shares,
        density * strike * per_spot,
    )
    in_the_money = 1.0 if sign * log_moneyness > 0 else 0.0
    paid = exercised if undecided else in_the_money
    digital = Quote(discount * paid, sign * density, sign * density * (-1 - d2 * per_deviation) * per_spot)
    return vanilla, digital


class _Ratio(NamedTuple):
    above: Number
    below: Number


class _Terms(NamedTuple):
    spot: Number
    strike: Number
    log_ratio: Number
    sign: Number
    outlook: Outlook


@formula
def _log_ratio(ratio: _Ratio) -> tuple[float]:
    return (log(ratio.above / ratio.below),)


@formula
def _grown(level_and_log_growth: tuple[float, float]) -> tuple[float]:
    level, log_growth = level_and_log_growth
    return (level * exp(log_growth),)


@formula
def _vanilla(terms: _Terms) -> Quote:
    return vanilla_and_digital(*terms)[0]


@formula
def _digital(terms: _Terms) -> Quote:
    return vanilla_and_digital(*terms)[1]


_LOG_RATIO = Elementwise(_log_ratio, outputs=1)
_GROWN = Elementwise(_grown, outputs=1)
_VANILLA = Elementwise(_vanilla, outputs=3)
_DIGITAL = Elementwise(_digital, outputs=3)


def log_ratio(above: Numbers, below: Numbers) -> Array:
    """log(above / below), several times faster than NumPy's on most processors."""
    return _LOG_RATIO(_Ratio(above, below))[0]


def grown(level: Numbers, log_growth: Numbers) -> Array:
    """level x exp(log_growth), likewise."""
    return _GROWN((level, log_growth))[0]


def mixture(
    spot: Numbers,
    strike: Numbers,
    outlooks: Iterable[Outlook],
    *,
    sign: float,
    digital: bool,
    gamma: bool,
    distance: Array | None = None,
) -> Quote:
    """The sum of an option's quotes under one or more outlooks, whose discounts include their chances.

    A caller that has `log_ratio(spot, strike)` already may give it as `distance`.
    """
    quote = _DIGITAL if digital else _VANILLA
    distance = log_ratio(spot, strike) if distance is None else distance
    parts = (quote(_Terms(spot, strike, distance, sign, outlook)) for outlook in outlooks)
    total = next(parts)
    wanted = slice(None if gamma else -1)
    for part in parts:
        total[wanted] += part[wanted]
    return Quote.of(total, gamma=gamma)


def european(
    spot: Numbers,
    strike: Numbers,
    years: Numbers,
    volatility: Numbers,
    rate: Numbers = 0.0,
    dividend: Numbers = 0.0,
    *,
    sign: float = 1.0,
    digital: bool = False,
    gamma: bool = True,
) -> Quote:
    """A European option, exact at zero time or volatility. Vega is gamma x spot^2 x volatility x years.

    Args:
        spot: The price of the share.
        strike: In the same currency.
        years: To expiry.
        volatility: Annualised.
        rate: Interest, annualised and compounded continuously.
        dividend: The share's yield, likewise.
        sign: 1 for a call, -1 for a put.
        digital: Whether it pays one unit of currency when in the money.
        gamma: If False, gamma is skipped and given as 0.
    """
    outlook = Outlook.of(years, volatility, rate, dividend)
    return mixture(spot, strike, [outlook], sign=sign, digital=digital, gamma=gamma)
