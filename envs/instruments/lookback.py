"""Options on the highest or the lowest price."""

from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from ..core.compiled import formula
from ..core.rules import Number, clip
from ..core.tape import Array
from .black_scholes import HEIGHT_OF_BELL, Outlook, Quote, vanilla_and_digital
from .elementary import exp, log, normal_cdf
from .elementwise import Elementwise
from .knock_out import CONTINUITY
from .option import Struck
from .running import running
from .valuation import Valuation

_LEAST_VOLATILITY = 1e-4  # the formula's power divides by the variance
_LEAST_POWER = 1e-6  # the formula is 0 / 0 with no carry, and below this its limit is nearer
_LEAST_DEVIATION = 1e-12
_FARTHEST = 37.0  # standard deviations, beyond which the normal density underflows
_LARGEST_EXPONENT = 200.0  # of a weight that multiplies a chance of zero by then
_REACH = 1.2  # at a new extreme, delta passes 1 by about the price's s.d.


class Lookback(Struck):
    """A call on the highest price at any step, the first included, or a put on the lowest.

    With `floating`, a call pays the last price less the lowest, and a put the highest less the last.
    Marks are Conze and Viswanathan's (1991), with the continuity correction of a barrier.
    """

    kind: Literal["lookback-call", "lookback-put"] = "lookback-call"  # pyright: ignore[reportIncompatibleVariableOverride]
    floating: bool = False

    remembers: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check_floating(self) -> Self:
        if self.floating and (self.strike is not None or self.moneyness != 1):
            raise ValueError("a floating lookback takes its strike from the path, so give it none")
        return self

    def quote(self, market: Valuation) -> Quote:
        side = self._side
        level = self._level(market)
        volatility = np.maximum(market.average_volatility(), _LEAST_VOLATILITY)
        power = 2 * (market.rate - market.dividend) / volatility**2
        deviation = volatility * np.sqrt(market.years)
        log_growth = power * deviation**2 / 2
        discount = np.exp(-market.rate * market.years)
        outlook = Outlook(deviation, np.exp(log_growth), log_growth, discount)

        # Prices at the steps fall short of the continuous extreme by about this factor.
        shortfall = np.exp(-side * CONTINUITY * volatility * market.clock.step_years**0.5)
        further = Quote(*_BEYOND(_Extreme(market.spot, level, shortfall, side, power, outlook)))
        if not self.floating:
            locked_in = side * discount * (level - self.struck_at(market.path[:1]))
            return further._replace(value=further.value + locked_in)
        carry = np.exp(-market.dividend * market.years)
        value = further.value + side * (discount * level - carry * market.spot)
        return Quote(value, further.delta - side * carry, further.gamma)

    def memory(self, market: Valuation) -> Array:
        """How far the price is from adding to the payoff."""
        return market.in_deviations(self._level(market))

    def delta_range(self, move: float) -> tuple[float, float]:
        low, high = super().delta_range(move)
        slack = _REACH - 1
        return low - slack, high + slack

    @property
    def _side(self) -> float:
        """1 if it follows the highest price, and -1 if the lowest."""
        return -self.sign if self.floating else self.sign

    def _level(self, market: Valuation) -> Array:
        """The price beyond which the payoff grows."""
        further = np.maximum if self._side > 0 else np.minimum
        extreme = running(further, market.path)
        return extreme if self.floating else further(extreme, self.struck_at(market.path[:1]))


class _Extreme(NamedTuple):
    spot: Number
    level: Number
    shortfall: Number
    side: Number
    power: Number
    """Twice the carry over the variance."""
    outlook: Outlook


@formula
def _beyond(terms: _Extreme) -> Quote:
    """What it is worth to be paid by how far the extreme still to come passes `level`."""
    spot, level, shortfall, side, power, outlook = terms
    shifted = spot * shortfall
    distance = log(shifted / level)
    vanilla, _ = vanilla_and_digital(shifted, level, distance, side, outlook)
    deviation = max(outlook.deviation, _LEAST_DEVIATION)
    mirrored = (distance - outlook.log_growth) / deviation + deviation / 2
    mirrored = clip(mirrored, -_FARTHEST, _FARTHEST)
    weight = outlook.discount * exp(clip(-power * distance, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    bell = exp(-0.5 * mirrored * mirrored)
    reflected = side * weight * normal_cdf(side * mirrored, bell)
    if abs(power) < _LEAST_POWER:  # the limit of the ratio below, which would be all rounding error
        extra = (
            distance + deviation * deviation / 2
        ) * reflected + weight * deviation * bell * HEIGHT_OF_BELL
    else:
        extra = (vanilla.delta - reflected) / power
    return Quote(
        vanilla.value + shifted * extra,
        shortfall * (vanilla.delta + extra + reflected),
        shortfall * shortfall * (2 * vanilla.gamma + (1 - power) * reflected / shifted),
    )


_BEYOND = Elementwise(_beyond, outputs=3)
