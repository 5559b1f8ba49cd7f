"""The floating leg of a variance swap."""

from typing import Literal

import numpy as np

from .black_scholes import Quote, log_ratio
from .instrument import Instrument
from .running import running_total
from .valuation import Valuation

_REACH = 0.1
"""Its own delta is nil. Times the price's s.d., this is about that of the options which replicate it."""


class VarianceSwap(Instrument):
    """Pays the annualised variance to expiry, as a decimal: 0.04 for a volatility of 20%.

    The fixed leg is its premium. `accrues` is "returns" for the sum of the steps' squared log returns, or
    "volatility" for the market's own variance at the start of each step.
    It is worth what has accrued, plus what the market's model expects of the rest.
    """

    kind: Literal["variance-swap"] = "variance-swap"  # pyright: ignore[reportIncompatibleVariableOverride]
    accrues: Literal["returns", "volatility"] = "returns"

    def quote(self, market: Valuation) -> Quote:
        per_variance = np.exp(-market.rate * market.years) / market.term
        to_come = market.variance_to_come()
        if self.accrues == "volatility":
            if "volatility" not in market.tape:
                raise ValueError("accrues='volatility' needs a market with a volatility column")
            variance = np.broadcast_to(market.tape["volatility"] ** 2, market.path.shape)
            accrued = running_total(variance[:-1]) * market.clock.step_years
            nothing = np.zeros(market.path.shape)
            return Quote(per_variance * (accrued + to_come), nothing, nothing)
        accrued = running_total(log_ratio(market.path[1:], market.path[:-1]) ** 2)
        bump = log_ratio(market.spot, market.path)  # a move after today's fixing joins the next return
        slope = 2 * per_variance / market.spot
        value = per_variance * (accrued + bump**2 + to_come)
        return Quote(value, slope * bump, slope * (1 - bump) / market.spot)

    def delta_range(self, move: float) -> tuple[float, float]:
        return -_REACH / move, _REACH / move
