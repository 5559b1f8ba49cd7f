"""Options that die at a barrier."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, model_validator

from ..core.compiled import disjoint_kernel
from ..core.tape import MAX_AMOUNT, Array
from .black_scholes import Quote, grown
from .option import Option
from .reflection import knock_out
from .valuation import Valuation

CONTINUITY = 0.5826  # Broadie, Glasserman and Kou: move a barrier out by this many one-step s.d.
_REACH = 2.0  # near its barrier, its delta runs to about this many times a plain option's, either way


class KnockOut(Option):
    """An option that pays `rebate` and dies at the first step whose price is at or beyond `barrier`.

    The barrier is in the strike's units. Marks are Black-Scholes at the current volatility.
    """

    barrier: float = Field(gt=0, le=MAX_AMOUNT)
    knock_out: Literal["down", "up"]
    rebate: float = Field(default=0, ge=0, le=MAX_AMOUNT)

    ends_early: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _check_barrier(cls, given: object) -> object:
        if isinstance(given, dict):
            if ("barrier" in given) != ("knock_out" in given):
                raise ValueError("barrier and knock_out ('down' or 'up') go together")
            if "barrier" not in given:
                raise ValueError("rebate needs a barrier")
        return given

    @property
    def in_currency(self) -> bool:
        return super().in_currency or self.rebate > 0

    @property
    def plain(self) -> bool:
        return False

    @property
    def path_dependent(self) -> bool:
        return True

    def ended(self, market: Valuation) -> Array:
        price = market.path
        barrier = self.barrier * self.unit(price[:1])
        hit = price <= barrier if self.knock_out == "down" else price >= barrier
        if hit[0].any():
            raise ValueError(
                f"an episode starts at or beyond the {self.knock_out}-and-out barrier {self.barrier:g}"
            )
        _carry_forward(hit)
        return hit

    def quote(self, market: Valuation) -> Quote:
        first_price = market.path[:1]
        down = self.knock_out == "down"
        outward = -CONTINUITY if down else CONTINUITY
        shift = market.volatility * (outward * market.clock.step_years**0.5)
        dead = self.ended(market)
        value, delta, gamma = knock_out(
            np.where(dead, first_price, market.spot),  # any price on the live side keeps the formula finite
            self.struck_at(first_price),
            grown(self.barrier * self.unit(first_price), shift),
            market.years,
            market.volatility,
            market.rate,
            market.dividend,
            down=down,
            sign=self.sign,
            digital=self.digital,
            rebate=self.rebate,
            gamma=market.gamma,
        )
        np.copyto(value, self.rebate, where=dead)
        return Quote(value, delta, gamma)

    def delta_range(self, move: float) -> tuple[float, float]:
        reach = _REACH * max(map(abs, super().delta_range(move)))
        return -reach, reach

    def price_levels(self, spot: float) -> dict[str, float]:
        return super().price_levels(spot) | {"barrier": self.barrier * self.unit(spot)}


@disjoint_kernel
def _carry_forward(hit: Array) -> None:
    """Once true, a column stays true. NumPy's own accumulation down the rows is many times slower."""
    for t in range(1, len(hit)):
        for i in range(hit.shape[1]):
            hit[t, i] |= hit[t - 1, i]
