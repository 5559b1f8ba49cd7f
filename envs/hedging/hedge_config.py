"""Settings of one instrument to hedge with."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from ...storage.config import Config
from ..instruments import Instrument, Option, VarianceSwap, as_instrument

Greek = Literal["gamma", "vega"]


class HedgeConfig(Config):
    """A call, a put or a variance swap. In a table of settings, its keys stand beside these.

    Attributes:
        instrument: With no `quantity`.
        cost_rate: The share of the value traded.
        limits: (low, high) in its units.
        flattens: The Greek that its reference position flattens; by default vega for a swap, else gamma.
        renewed: Whether each step offers a new option, struck at that step's price and with `days` to live.
            Those already bought or sold are held.
    """

    instrument: SerializeAsAny[Instrument]
    cost_rate: float = Field(default=0.01, ge=0, lt=1)
    limits: tuple[float, float] | None = None
    flattens: Greek | None = None
    renewed: bool = False

    @model_validator(mode="before")
    @classmethod
    def _gather_instrument(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return {"instrument": given}
        if "instrument" in given:
            return given
        own = {key: value for key, value in given.items() if key in cls.model_fields}
        return own | {"instrument": {key: value for key, value in given.items() if key not in own}}

    @field_validator("instrument", mode="before")
    @classmethod
    def _build(cls, given: object) -> Instrument:
        return as_instrument(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        instrument = self.instrument
        if not (instrument.plain or isinstance(instrument, VarianceSwap)) or instrument.quantity != -1:
            raise ValueError("a hedge is a call, a put or a variance swap, with no quantity")
        if self.renewed and not is_struck_afresh(instrument):
            raise ValueError("a renewed hedge is a call or a put, with moneyness in place of a strike")
        check_limits("limits", self.limits)
        return self

    @property
    def greek(self) -> Greek:
        return self.flattens or ("vega" if isinstance(self.instrument, VarianceSwap) else "gamma")


def is_struck_afresh(instrument: Instrument) -> bool:
    """Whether it is a call or a put that can be struck at any step's price."""
    return isinstance(instrument, Option) and instrument.plain and instrument.strike is None


def check_limits(name: str, limits: tuple[float, float] | None) -> None:
    low, high = limits or (0, 1)
    if not (low <= 0 <= high and low < high):
        raise ValueError(f"{name} must run from low to high and include 0, not {low:g} to {high:g}")
