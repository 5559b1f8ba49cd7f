"""Black-Scholes prices and Greeks of knock-outs, by the reflection principle. Arguments broadcast."""

from typing import NamedTuple

import numpy as np

from ..core.compiled import formula
from ..core.rules import Number, clip
from ..core.tape import Array, Numbers
from .black_scholes import Outlook, Quote, log_ratio, mixed, vanilla_and_digital
from .elementary import exp
from .elementwise import Elementwise

_LEAST_VOLATILITY = 1e-4
"""The reflection's power divides by the variance."""
_LARGEST_EXPONENT = 200.0
"""Caps a reflection's weight, which multiplies a value of zero by then, so that it stays finite."""


class _Barrier(NamedTuple):
    """Where the barrier H stands from the spot S."""

    spot: Number
    level: Number
    distance: Number
    """log(H / S)."""
    side: Number
    """1 if the option lives above it, and -1 if below."""
    mu: Number
    """The drift of the log of the price, over its variance."""


class _Payoff(NamedTuple):
    """So many units of the final price's lead over `strike`, towards the barrier's live side, and some cash.

    They are paid where the price ends on the live side of `level`.
    """

    barrier: _Barrier
    outlook: Outlook
    level: Number
    log_ratio: Number
    """log(barrier / level)."""
    strike: Number
    units: Number
    cash: Number


class _Touch(NamedTuple):
    """`rebate`, paid at once when the barrier is touched."""

    barrier: _Barrier
    deviation: Number
    root: Number
    """sqrt(mu^2 + 2 rate / variance)."""
    rebate: Number


@formula
def _mirror(barrier: _Barrier) -> float:
    return barrier.level * barrier.level * (1 / barrier.spot)


@formula
def _reflected(of: Quote, power: float, barrier: _Barrier) -> Quote:
    """(H / S)^power f(H^2 / S) and its derivatives in S, given those of f at H^2 / S."""
    weight = exp(clip(power * barrier.distance, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    mirror = _mirror(barrier)
    per_spot = 1 / barrier.spot
    slope = mirror * of.delta
    bend = (power + 1) * (power * of.value + 2 * slope) + mirror * mirror * of.gamma
    return Quote(
        weight * of.value,
        weight * (-power * of.value - slope) * per_spot,
        weight * bend * per_spot * per_spot,
    )


@formula
def _without_barrier(payoff: _Payoff, spot: float, log_ratio: float) -> Quote:
    side = payoff.barrier.side
    vanilla, digital = vanilla_and_digital(spot, payoff.level, log_ratio, side, payoff.outlook)
    paid_at_level = payoff.units * side * (payoff.level - payoff.strike) + payoff.cash
    return mixed(vanilla, payoff.units, digital, paid_at_level)


@formula
def _unless_touched(payoff: _Payoff) -> Quote:
    barrier = payoff.barrier
    direct = _without_barrier(payoff, barrier.spot, payoff.log_ratio - barrier.distance)
    mirrored = _without_barrier(payoff, _mirror(barrier), payoff.log_ratio + barrier.distance)
    return mixed(direct, 1.0, _reflected(mirrored, 2 * barrier.mu, barrier), -1.0)


@formula
def _half_of_touch(touch: _Touch, shift: float) -> Quote:
    """A power of H / S times a digital under a shifted drift. A digital does not read the growth itself."""
    barrier = touch.barrier
    outlook = Outlook(touch.deviation, 1.0, (shift + 0.5) * touch.deviation * touch.deviation, 1.0)
    _, digital = vanilla_and_digital(_mirror(barrier), barrier.level, barrier.distance, barrier.side, outlook)
    return _reflected(digital, barrier.mu + shift, barrier)


@formula
def _if_touched(touch: _Touch) -> Quote:
    rising = _half_of_touch(touch, touch.root)
    falling = _half_of_touch(touch, -touch.root)
    return mixed(rising, touch.rebate, falling, touch.rebate)


_UNLESS_TOUCHED = Elementwise(_unless_touched, outputs=3)
_IF_TOUCHED = Elementwise(_if_touched, outputs=3)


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
    volatility = np.maximum(volatility, _LEAST_VOLATILITY)
    mu = (rate - dividend) / volatility**2 - 0.5 if rate != dividend else -0.5
    wall = _Barrier(spot, barrier, log_ratio(barrier, spot), side, mu)
    outlook = Outlook.of(years, volatility, rate, dividend)

    def beyond(level: Numbers, distance: Numbers, options: float, cash: float = 0.0) -> Array:
        """The option's payoff, as if its sign were `side`, so many times; and `cash`. See `_Payoff`."""
        amounts = (0.0, options + cash) if digital else (options, cash)
        return _UNLESS_TOUCHED(_Payoff(wall, outlook, level, distance, strike, *amounts))

    # An option that pays towards the barrier is what is paid beyond the barrier, less that beyond the strike.
    towards_barrier = sign != side
    facing = -1.0 if towards_barrier and digital else 1.0
    live_strike = np.maximum(strike, barrier) if down else np.minimum(strike, barrier)
    total = beyond(live_strike, log_ratio(barrier, live_strike), facing)
    # Without interest a rebate is as good at expiry: it is cash for sure, less that cash unless touched.
    deferred = 0.0 if rate else rebate
    if towards_barrier or deferred:
        total += beyond(barrier, 0.0, -facing if towards_barrier else 0.0, cash=-deferred)
    if deferred:
        total[0] += deferred
    elif rebate:
        root = np.sqrt(np.maximum(mu**2 + 2 * rate / volatility**2, 0))
        total += _IF_TOUCHED(_Touch(wall, outlook.deviation, root, rebate))
    return Quote.of(total, gamma=gamma)
