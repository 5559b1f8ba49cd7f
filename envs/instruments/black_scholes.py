"""Black-Scholes prices and Greeks of calls, puts, digitals and knock-outs. Arguments broadcast."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiled import formula, kernel
from ..core.tape import Array, Numbers

_NO_DEVIATION = 1e-100
"""Stands in for a deviation of zero, so that expiry needs no branch."""
_FARTHEST_D2 = 37.0
"""Beyond it exp(-d2^2 / 2) is subnormal, which is slow and as good as zero."""
_LEAST_BARRIER_VOLATILITY = 1e-4
"""The reflection's power divides by the variance."""
_LARGEST_EXPONENT = 200
"""Caps a reflection's weight, which multiplies a value of zero by then, so that it stays finite."""
_SKIPPED = np.zeros(1)
"""The gamma of a quote that was asked for none."""

# Hart's (1968) ratio of polynomials for the normal tail, highest power first.
_TAIL_NUMERATOR = (
    0.0352624965998911,
    0.700383064443688,
    6.37396220353165,
    33.912866078383,
    112.079291497871,
    221.213596169931,
    220.206867912376,
)
_TAIL_DENOMINATOR = (
    0.0883883476483184,
    1.75566716318264,
    16.064177579207,
    86.7807322029461,
    296.564248779674,
    637.333633378831,
    793.826512519948,
    440.413735824752,
)


class Quote(NamedTuple):
    """A price and its first two derivatives in the spot."""

    value: Array
    delta: Array
    gamma: Array

    def plus(self, other: "Quote", weight: Numbers = 1.0) -> "Quote":
        """This position with `weight` units of another."""
        gamma = self.gamma if other.gamma is _SKIPPED else self.gamma + weight * other.gamma
        return Quote(self.value + weight * other.value, self.delta + weight * other.delta, gamma)


@formula
def _normal_cdf(x: float, bell: float) -> float:
    """N(x) given `bell` = exp(-x^2 / 2). It is exact to 1e-15 and, unlike `erf`, compiles to vectors."""
    distance = abs(x)
    numerator = _TAIL_NUMERATOR[0]
    for coefficient in _TAIL_NUMERATOR[1:]:
        numerator = numerator * distance + coefficient
    denominator = _TAIL_DENOMINATOR[0]
    for coefficient in _TAIL_DENOMINATOR[1:]:
        denominator = denominator * distance + coefficient
    tail = bell * numerator / denominator
    return 1 - tail if x > 0 else tail


@kernel
def _exponent(d2: Array, out: Array) -> None:
    """Clip d2 in place, and write -d2^2 / 2 to `out`."""
    for i in range(d2.size):
        d2[i] = min(max(d2[i], -_FARTHEST_D2), _FARTHEST_D2)
        out[i] = -0.5 * d2[i] * d2[i]


@kernel
def _exercise(sign: float, moneyness: Array, bell: Array, d1: Array, d2: Array) -> None:
    """Overwrite d1 and d2 with N(sign d1) and N(sign d2), and F / K with the mean payoff over K."""
    for i in range(moneyness.size):
        d1[i] = _normal_cdf(sign * d1[i], bell[i] / moneyness[i])
    for i in range(moneyness.size):
        d2[i] = _normal_cdf(sign * d2[i], bell[i])
    for i in range(moneyness.size):
        moneyness[i] = sign * (moneyness[i] * d1[i] - d2[i])


def _vanilla_and_digital(
    spot: Numbers,
    strike: Numbers,
    years: Numbers,
    volatility: Numbers,
    rate: Numbers,
    dividend: Numbers,
    sign: float,
    digital: bool,
    gamma: bool,
) -> tuple[Quote, Quote]:
    """The vanilla and, if `digital`, the digital (or else the vanilla again).

    This is most of a hedging step's time, so arrays are overwritten. Each gets a new name when it is.
    """
    deviation = np.maximum(volatility * np.sqrt(years), _NO_DEVIATION)
    discount = np.exp(-rate * years)
    carry = np.exp(-dividend * years)
    financed = np.any(rate) or np.any(dividend)

    forward = spot * (carry / discount) if financed else spot
    moneyness = np.empty(np.broadcast(spot, strike, deviation, discount, carry).shape or (1,))
    np.divide(forward, strike, out=moneyness)
    d2 = np.log(moneyness)
    in_the_money = sign * d2 > 0 if digital else None
    d2 *= 1 / deviation
    d2 -= deviation / 2
    bell = np.empty_like(moneyness)
    _exponent(d2.reshape(-1), bell.reshape(-1))
    np.exp(bell, out=bell)

    delta = d2 + deviation  # d1, until `_exercise`
    chance = d2.copy() if digital and gamma else d2  # only a digital's gamma needs d2 again
    _exercise(float(sign), moneyness.reshape(-1), bell.reshape(-1), delta.reshape(-1), chance.reshape(-1))
    value = moneyness
    value *= strike * discount if financed else strike
    if financed or sign != 1:
        delta *= sign * carry

    density = bell  # of the final price at the strike, discounted, times strike / spot
    if gamma or digital:
        density *= (deviation > _NO_DEVIATION) * (discount / math.sqrt(2 * math.pi)) / deviation
        density /= spot
    vanilla = Quote(value, delta, density * strike / spot if gamma else _SKIPPED)
    if in_the_money is None:
        return vanilla, vanilla

    np.copyto(chance, in_the_money, where=deviation <= _NO_DEVIATION)
    digital_delta = density
    digital_delta *= sign
    digital_gamma = digital_delta * (-1 - d2 / deviation) / spot if gamma else _SKIPPED
    return vanilla, Quote(discount * chance, digital_delta, digital_gamma)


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
    vanilla, cash = _vanilla_and_digital(
        spot, strike, years, volatility, rate, dividend, sign, digital, gamma
    )
    return cash if digital else vanilla


def knock_out(
    spot: Numbers,
    strike: Numbers,
    barrier: Numbers,
    years: Numbers,
    volatility: Numbers,
    rate: float = 0.0,
    dividend: float = 0.0,
    *,
    down: bool,
    sign: float = 1.0,
    digital: bool = False,
    rebate: float = 0.0,
    gamma: bool = True,
) -> Quote:
    """A live option that dies if the price ever touches a barrier.

    By reflection it is worth G(S) - (H / S)^(2 mu) G(H^2 / S), where G values the payoff on the live
    side of the barrier H alone. Arguments are those of `european`, and:

    Args:
        barrier: H, in the currency of the spot.
        down: Whether the barrier lies below the spot.
        rebate: Paid at once when the barrier is touched.
    """
    side = 1.0 if down else -1.0
    volatility = np.maximum(volatility, _LEAST_BARRIER_VOLATILITY)
    mu = (rate - dividend) / volatility**2 - 0.5 if rate != dividend else -0.5
    mirror = barrier**2 / spot
    distance = np.log(barrier / spot)

    def beyond(price: Numbers, level: Numbers) -> Quote:
        """The payoff's formula times sign x side, paid where the price ends on the live side of `level`."""
        vanilla, cash = _vanilla_and_digital(
            price, level, years, volatility, rate, dividend, sign=side, digital=True, gamma=gamma
        )
        return cash if digital else vanilla.plus(cash, side * (level - strike))

    def live(price: Numbers) -> Quote:
        """G(price)."""
        farther = np.maximum(strike, barrier) if down else np.minimum(strike, barrier)
        past_both = beyond(price, farther)
        if sign == side:  # it pays away from the barrier
            return past_both
        past_barrier = beyond(price, barrier)  # it pays between the barrier and the strike
        if digital:
            return past_barrier.plus(past_both, -1)
        return past_both.plus(past_barrier, -1)

    def reflected(of: Quote, power: Numbers) -> Quote:
        """(H / S)^power f(H^2 / S) and its derivatives in S."""
        weight = np.exp(np.minimum(power * distance, _LARGEST_EXPONENT))
        slope = mirror * of.delta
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
                mirror, barrier, years, volatility, dividend=-drift, sign=side, digital=True, gamma=gamma
            )
            quote = quote.plus(reflected(touch, mu + shift), rebate)
    return quote
