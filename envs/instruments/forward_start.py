"""Options whose strike is set on a later day."""

import math
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ..core.tape import MAX_DAYS, Array
from .black_scholes import Quote
from .instrument import Instrument
from .valuation import Valuation


class ForwardStart(Instrument):
    """A call or a put struck at `moneyness` times the price after `start_days`, which must fall on a step.

    Until then it is marked as so many shares: those that today's such option, of the same life, is worth.
    """

    kind: Literal["forward-start-call", "forward-start-put"] = "forward-start-call"  # pyright: ignore[reportIncompatibleVariableOverride]
    start_days: float = Field(gt=0, le=MAX_DAYS)
    moneyness: float = Field(default=1, ge=0.1, le=10)

    remembers: ClassVar[bool] = True

    @property
    def in_currency(self) -> bool:
        return False

    def quote(self, market: Valuation) -> Quote:
        start = self._start(market)
        waiting = market.steps < start
        life = market.term - start * market.clock.step_years
        struck = replace(market, years=np.minimum(market.years, life))
        strike = self.moneyness * self._fixing(market, market.spot)
        quote = struck.european(strike, sign=1.0 if self.kind.endswith("call") else -1.0)
        value = quote.value * np.exp(-market.dividend * (market.years - struck.years))
        return Quote(value, np.where(waiting, value / market.spot, quote.delta), quote.gamma * ~waiting)

    def memory(self, market: Valuation) -> Array:
        """The price that set the strike, against today's."""
        return market.in_deviations(self._fixing(market, market.path))

    def delta_range(self, move: float) -> tuple[float, float]:
        """Until it is struck, even a put gains with the price."""
        return (0.0, 1.0) if self.kind.endswith("call") else (-1.0, 0.2 + max(self.moneyness - 1, 0))

    def _fixing(self, market: Valuation, until_then: Array) -> Array:
        start = self._start(market)
        return np.where(market.steps < start, until_then, market.path[min(start, market.clock.steps)])

    def _start(self, market: Valuation) -> int:
        step = self.start_days / market.clock.step_days
        if not math.isclose(step, round(step)):
            raise ValueError(f"start_days={self.start_days:g} falls between steps")
        if self.start_days >= (self.days or market.clock.days):
            raise ValueError(f"start_days={self.start_days:g} must come before the option's expiry")
        return round(step)
