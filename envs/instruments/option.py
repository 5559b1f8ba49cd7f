"""European calls and puts, vanilla or digital."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.rules import Number
from ..core.tape import MAX_AMOUNT
from .black_scholes import Quote
from .instrument import Instrument
from .valuation import Valuation

_DIGITAL_REACH = 2.0  # a digital's delta, times the price's s.d., seldom passes this


class Struck(Instrument):
    """Any sort of call or put.

    Attributes:
        strike: in currency.
        moneyness: with no `strike`, the strike as a multiple of the episode's first price.
    """

    strike: float | None = Field(default=None, gt=0, le=MAX_AMOUNT)
    moneyness: float = Field(default=1, gt=0, le=1e6)

    @model_validator(mode="after")
    def _check_strike(self) -> Self:
        if self.strike is not None and self.moneyness != 1:
            raise ValueError("give strike or moneyness, not both")
        return self

    @property
    def sign(self) -> float:
        return 1.0 if self.kind.endswith("call") else -1.0

    @property
    def in_currency(self) -> bool:
        return self.strike is not None

    def unit(self, first_price: Number) -> Number:
        """What one unit of the strike, or of a barrier, is in currency."""
        return 1.0 if self.strike else first_price

    def struck_at(self, first_price: Number) -> Number:
        """The strike in currency."""
        return (self.strike or self.moneyness) * self.unit(first_price)

    def delta_range(self, move: float) -> tuple[float, float]:
        return (0.0, 1.0) if self.sign > 0 else (-1.0, 0.0)

    def price_levels(self, spot: float) -> dict[str, float]:
        return {"strike" if self.strike else "moneyness": self.struck_at(spot)}


class Option(Struck):
    """A European option. A digital pays one unit of currency for each unit of `quantity`."""

    kind: Literal["call", "put", "digital-call", "digital-put"] = "call"  # pyright: ignore[reportIncompatibleVariableOverride]

    @property
    def digital(self) -> bool:
        return self.kind.startswith("digital")

    @property
    def in_currency(self) -> bool:
        return self.strike is not None or self.digital

    @property
    def plain(self) -> bool:
        return not self.digital

    @property
    def path_dependent(self) -> bool:
        return False

    def quote(self, market: Valuation) -> Quote:
        return market.european(self.struck_at(market.path[:1]), sign=self.sign, digital=self.digital)

    def delta_range(self, move: float) -> tuple[float, float]:
        reach = _DIGITAL_REACH / move if self.digital else 1.0
        return (0.0, reach) if self.sign > 0 else (-reach, 0.0)
