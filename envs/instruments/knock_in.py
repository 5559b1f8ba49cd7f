"""Options that come to life at a barrier."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ..core.tape import MAX_AMOUNT, Array
from .black_scholes import Quote
from .knock_out import KnockOut
from .option import Option
from .valuation import Valuation


class KnockIn(Option):
    """An option that pays only if some step's price is at or beyond `barrier`, in the strike's units.

    Until then it is marked as the Black-Scholes option less its knock-out, and afterwards as any option.
    """

    barrier: float = Field(gt=0, le=MAX_AMOUNT)
    knock_in: Literal["down", "up"]

    remembers: ClassVar[bool] = True

    @property
    def plain(self) -> bool:
        return False

    @property
    def path_dependent(self) -> bool:
        return True

    def quote(self, market: Valuation) -> Quote:
        knocked_in = self._twin.ended(market)
        live = super().quote(market)
        black_scholes = super().quote(replace(market, model=None)) if market.model else live
        dormant = black_scholes.plus(self._twin.quote(market), -1.0)
        return Quote(*(np.where(knocked_in, *parts) for parts in zip(live, dormant, strict=True)))

    def memory(self, market: Valuation) -> Array:
        """1 once it has knocked in."""
        return self._twin.ended(market).astype(float)

    def delta_range(self, move: float) -> tuple[float, float]:
        return self._twin.delta_range(move)

    def price_levels(self, spot: float) -> dict[str, float]:
        return self._twin.price_levels(spot)

    @property
    def _twin(self) -> KnockOut:
        """The knock-out with which it makes up a whole option."""
        terms = self.model_dump(include={*Option.model_fields, "barrier"})
        return KnockOut.model_construct(**terms, knock_out=self.knock_in)
