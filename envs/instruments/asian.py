"""Options on the average price."""

import math
from typing import ClassVar, Literal

import numpy as np

from ..core.tape import Array
from .black_scholes import Outlook, Quote, mixture
from .option import Struck
from .running import running_total
from .valuation import Valuation

_SLIVER = 1e-12  # stands in for a strike or a forward of zero, whose logarithm is needed
_ROUNDING = 1e-9  # of a number of steps


class Asian(Struck):
    """A call or a put on the arithmetic mean of the prices at every step after the first, up to expiry.

    Marks take the mean of the prices still to come as lognormal, after Levy (1992).
    """

    kind: Literal["asian-call", "asian-put"] = "asian-call"  # pyright: ignore[reportIncompatibleVariableOverride]

    remembers: ClassVar[bool] = True

    def quote(self, market: Valuation) -> Quote:
        step_years = market.clock.step_years
        fixings = _fixings(market)
        left = np.maximum(fixings - market.steps, 0)
        forwards = np.exp((market.rate - market.dividend) * step_years * np.arange(fixings + 1))
        growth = np.maximum((np.cumsum(forwards) - 1)[left] / fixings, _SLIVER)
        variance_steps = (left + 1) * (2 * left + 1) / (6 * np.maximum(left, 1)) * (left > 0)
        deviation = market.average_volatility() * np.sqrt(variance_steps * step_years)
        discount = np.exp(-market.rate * market.years)
        outlook = Outlook(deviation, growth, np.log(growth), discount)

        # What is left of the strike. Once it is used up, a call is sure to pay.
        strike = self.struck_at(market.path[:1]) - _fixed(market) / fixings
        positive = np.maximum(strike, _SLIVER)
        quote = mixture(market.spot, positive, [outlook], sign=self.sign, digital=False, gamma=market.gamma)
        if self.sign < 0:
            return quote
        return quote._replace(value=quote.value + discount * (positive - strike))

    def memory(self, market: Valuation) -> Array:
        """Where the mean would end if the price stood still, against the price."""
        fixings = _fixings(market)
        left = np.maximum(fixings - market.steps, 0)
        return market.in_deviations((_fixed(market) + left * market.path) / fixings)


def _fixings(market: Valuation) -> int:
    return max(math.floor(market.term / market.clock.step_years + _ROUNDING), 1)


def _fixed(market: Valuation) -> Array:
    """The sum of the prices that count towards the mean so far."""
    return running_total(market.path[1:] * (market.steps[1:] <= _fixings(market)))
