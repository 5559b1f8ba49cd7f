"""Black-Scholes prices and Greeks of calls, puts, digitals and knock-outs. Arguments broadcast."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled import kernel, rule
from ..tape import Array

_TINY = 1e-100


class Quote(NamedTuple):
    """A price and its first two derivatives in the spot."""

    value: Array
    delta: Array
    gamma: Array

    def plus(self, other: "Quote", weight: Any = 1.0) -> "Quote":
        return Quote(*(own + weight * theirs for own, theirs in zip(self, other, strict=True)))


@rule
def _normal_cdf(x: float, bell: float) -> float:
    """N(x) given exp(-x^2 / 2), by Hart's rational approximation: exact to 1e-15, and it vectorises."""
    a = abs(x)
    top = ((0.0352624965998911 * a + 0.700383064443688) * a + 6.37396220353165) * a + 33.912866078383
    top = ((top * a + 112.079291497871) * a + 221.213596169931) * a + 220.206867912376
    low = ((0.0883883476483184 * a + 1.75566716318264) * a + 16.064177579207) * a + 86.7807322029461
    low = (
        ((low * a + 296.564248779674) * a + 637.333633378831) * a + 793.826512519948
    ) * a + 440.413735824752
    tail = bell * top / low
    return 1 - tail if x > 0 else tail


@kernel
def _exercise(sign: float, ratio: Array, bell: Array, d1: Array, d2: Array) -> None:
    """Overwrite d1 and d2 with N(sign d1) and N(sign d2), given F / K and exp(-d2^2 / 2)."""
    for i in range(ratio.size):
        d1[i] = _normal_cdf(sign * d1[i], bell[i] / ratio[i])
    for i in range(ratio.size):
        d2[i] = _normal_cdf(sign * d2[i], bell[i])


def european(
    spot: Any,
    strike: Any,
    years: Any,
    volatility: Any,
    rate: Any = 0.0,
    dividend: Any = 0.0,
    *,
    sign: float = 1.0,
    digital: bool = False,
    gamma: bool = True,
) -> Quote:
    """A call (`sign` 1) or put (-1); if `digital`, one that pays 1. Exact at zero time or volatility.

    With `gamma=False` a vanilla's gamma is skipped and given as 0. Vega is gamma x spot^2 x volatility x years.
    """
    spread = np.maximum(volatility * np.sqrt(years), _TINY)
    discount, carry = np.exp(-rate * years), np.exp(-dividend * years)
    ratio = np.empty(np.broadcast(spot, strike, spread, discount, carry).shape or (1,))
    np.multiply(spot, carry / discount, out=ratio)
    ratio /= strike
    d2 = np.log(ratio)
    d2 *= 1 / spread
    d2 -= spread / 2
    np.clip(d2, -37, 37, out=d2)
    bell = np.square(d2)
    bell *= -0.5
    np.exp(bell, out=bell)
    in_shares, in_cash = d2 + spread, d2.copy() if digital else d2
    _exercise(float(sign), ratio.reshape(-1), bell.reshape(-1), in_shares.reshape(-1), in_cash.reshape(-1))
    density = 0.0
    if gamma or digital:
        density = bell * np.where(spread > _TINY, discount / (math.sqrt(2 * math.pi) * spread), 0.0) / spot
    if digital:
        chance = np.where(spread > _TINY, in_cash, sign * (ratio - 1) > 0)
        return Quote(discount * chance, sign * density, -sign * density * (d2 / spread + 1) / spot)
    ratio *= in_shares
    ratio -= in_cash
    ratio *= strike
    ratio *= sign * discount
    in_shares *= sign * carry
    return Quote(ratio, in_shares, density * strike / spot if gamma else np.zeros(1))


def knock_out(
    spot: Any,
    strike: Any,
    barrier: Any,
    years: Any,
    volatility: Any,
    rate: float = 0.0,
    dividend: float = 0.0,
    *,
    down: bool,
    sign: float = 1.0,
    digital: bool = False,
    rebate: float = 0.0,
) -> Quote:
    """A live option that dies, paying `rebate` at once, if the price ever touches `barrier`.

    By reflection it is worth G(S) - (H / S)^(2 mu) G(H^2 / S), where G values the payoff on the live
    side of H alone.
    """
    side, volatility = 1.0 if down else -1.0, np.maximum(volatility, 1e-4)
    mu = (rate - dividend) / volatility**2 - 0.5

    def beyond(price: Any, level: Any) -> Quote:
        """The payoff's formula, paid where the price ends on the live side of `level`."""
        market = (price, level, years, volatility, rate, dividend)
        cash = european(*market, sign=side, digital=True)
        if digital:
            return cash
        return Quote(*(sign * side * part for part in european(*market, sign=side))).plus(
            cash, sign * (level - strike)
        )

    def live(price: Any) -> Quote:
        inner = beyond(price, np.maximum(strike, barrier) if down else np.minimum(strike, barrier))
        return inner if sign == side else beyond(price, barrier).plus(inner, -1)

    def reflected(of: Quote, power: Any) -> Quote:
        """(H / S)^power f(H^2 / S) and its derivatives in S."""
        weight, mirror = np.exp(np.minimum(power * np.log(barrier / spot), 200)), barrier**2 / spot
        slope = mirror * of.delta
        bend = power * (power + 1) * of.value + 2 * (power + 1) * slope + mirror**2 * of.gamma
        return Quote(weight * of.value, -weight * (power * of.value + slope) / spot, weight * bend / spot**2)

    quote = live(spot).plus(reflected(live(barrier**2 / spot), 2 * mu), -1)
    if rebate:
        # Each half of a one-touch is a power of H / S times a digital under a shifted drift.
        root = np.sqrt(np.maximum(mu**2 + 2 * rate / volatility**2, 0))
        for shift in (root, -root):
            touch = european(
                barrier**2 / spot,
                barrier,
                years,
                volatility,
                0.0,
                -(shift + 0.5) * volatility**2,
                sign=side,
                digital=True,
            )
            quote = quote.plus(reflected(touch, mu + shift), rebate)
    return quote
