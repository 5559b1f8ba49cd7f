"""Black-Scholes prices and Greeks of calls, puts, digitals and knock-outs. Arguments broadcast."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.compiled import kernel, rule
from ..core.tape import Array

_TINY = 1e-100
_SKIPPED = np.zeros(1)


class Quote(NamedTuple):
    """A price and its first two derivatives in the spot."""

    value: Array
    delta: Array
    gamma: Array

    def plus(self, other: "Quote", weight: Any = 1.0) -> "Quote":
        pairs = zip(self, other, strict=True)
        return Quote(*(own if theirs is _SKIPPED else own + weight * theirs for own, theirs in pairs))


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
def _exponent(d2: Array, out: Array) -> None:
    for i in range(d2.size):
        d2[i] = min(max(d2[i], -37.0), 37.0)
        out[i] = -0.5 * d2[i] * d2[i]


@kernel
def _exercise(sign: float, ratio: Array, bell: Array, d1: Array, d2: Array) -> None:
    """Overwrite d1 and d2 with N(sign d1) and N(sign d2), and F / K with the mean payoff over K."""
    for i in range(ratio.size):
        d1[i] = _normal_cdf(sign * d1[i], bell[i] / ratio[i])
    for i in range(ratio.size):
        d2[i] = _normal_cdf(sign * d2[i], bell[i])
    for i in range(ratio.size):
        ratio[i] = sign * (ratio[i] * d1[i] - d2[i])


def _both(
    spot: Any,
    strike: Any,
    years: Any,
    volatility: Any,
    rate: Any,
    dividend: Any,
    sign: float,
    digital: bool,
    gamma: bool,
) -> tuple[Quote, Quote]:
    """The vanilla and, if asked for, the digital. They share their arithmetic, which is done in place."""
    spread = np.maximum(volatility * np.sqrt(years), _TINY)
    discount, carry = np.exp(-rate * years), np.exp(-dividend * years)
    financed = np.any(rate) or np.any(dividend)
    ratio = np.empty(np.broadcast(spot, strike, spread, discount, carry).shape or (1,))
    np.divide(spot * (carry / discount) if financed else spot, strike, out=ratio)
    d2, bell = np.log(ratio), np.empty_like(ratio)
    paid = sign * d2 > 0 if digital else None
    d2 *= 1 / spread
    d2 -= spread / 2
    _exponent(d2.reshape(-1), bell.reshape(-1))
    np.exp(bell, out=bell)
    delta, chance = d2 + spread, d2.copy() if digital and gamma else d2
    _exercise(float(sign), ratio.reshape(-1), bell.reshape(-1), delta.reshape(-1), chance.reshape(-1))
    ratio *= strike * discount if financed else strike
    if financed or sign != 1:
        delta *= sign * carry
    if gamma or digital:  # the density of the final price at the strike, times strike / spot
        bell *= (spread > _TINY) * (discount / math.sqrt(2 * math.pi)) / spread
        bell /= spot
    vanilla = Quote(ratio, delta, bell * strike / spot if gamma else _SKIPPED)
    if paid is None:
        return vanilla, vanilla
    np.copyto(chance, paid, where=spread <= _TINY)
    bell *= sign
    return vanilla, Quote(discount * chance, bell, bell * (-1 - d2 / spread) / spot if gamma else _SKIPPED)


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

    With `gamma=False`, gamma is skipped and given as 0. Vega is gamma x spot^2 x volatility x years.
    """
    return _both(spot, strike, years, volatility, rate, dividend, sign, digital, gamma)[digital]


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
    gamma: bool = True,
) -> Quote:
    """A live option that dies, paying `rebate` at once, if the price ever touches `barrier`.

    By reflection it is worth G(S) - (H / S)^(2 mu) G(H^2 / S), where G values the payoff on the live
    side of H alone.
    """
    side, volatility = 1.0 if down else -1.0, np.maximum(volatility, 1e-4)
    mu = (rate - dividend) / volatility**2 - 0.5 if rate != dividend else -0.5
    mirror, distance = barrier**2 / spot, np.log(barrier / spot)

    def beyond(price: Any, level: Any) -> Quote:
        """The payoff's formula times sign x side, paid where the price ends on the live side of `level`."""
        vanilla, cash = _both(price, level, years, volatility, rate, dividend, side, True, gamma)
        return cash if digital else vanilla.plus(cash, side * (level - strike))

    def live(price: Any) -> Quote:
        inner = beyond(price, np.maximum(strike, barrier) if down else np.minimum(strike, barrier))
        if sign == side:
            return inner
        return beyond(price, barrier).plus(inner, -1) if digital else inner.plus(beyond(price, barrier), -1)

    def reflected(of: Quote, power: Any) -> Quote:
        """(H / S)^power f(H^2 / S) and its derivatives in S."""
        weight, slope = np.exp(np.minimum(power * distance, 200)), mirror * of.delta
        bend = _SKIPPED
        if gamma:
            bend = weight * ((power + 1) * (power * of.value + 2 * slope) + mirror**2 * of.gamma) / spot**2
        return Quote(weight * of.value, weight * (-power * of.value - slope) / spot, bend)

    quote = live(spot).plus(reflected(live(mirror), 2 * mu), -1)
    if rebate:  # each half of a one-touch is a power of H / S times a digital under a shifted drift
        root = np.sqrt(np.maximum(mu**2 + 2 * rate / volatility**2, 0)) if rate else abs(mu)
        for shift in (root, -root):
            drift = (shift + 0.5) * volatility**2
            touch = european(
                mirror, barrier, years, volatility, 0.0, -drift, sign=side, digital=True, gamma=gamma
            )
            quote = quote.plus(reflected(touch, mu + shift), rebate)
    return quote
