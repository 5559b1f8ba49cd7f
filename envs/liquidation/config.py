"""Settings of the liquidation task."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.task import TaskConfig


class LiquidationConfig(TaskConfig):
    """The defaults are Almgren and Chriss's example. docs/liquidation.md explains each setting."""

    days: float = Field(default=5, gt=0, le=25_000)
    risk_aversion: float = Field(default=1e-6, ge=0, le=1e12)
    shares: float = Field(default=1_000_000, gt=0, le=1e15)
    side: Literal["sell", "buy"] = "sell"
    half_spread: float = Field(default=0.0625, ge=0, le=1e12)
    fee: float = Field(default=0, ge=0, le=1e12)
    fee_rate: float = Field(default=0, ge=0, lt=1)
    temporary_impact: float = Field(default=2.5e-6, ge=0, le=1e12)
    impact_exponent: float = Field(default=1, gt=0, le=2)
    impact_scale: Literal["time", "volume"] = "time"
    permanent_impact: float = Field(default=2.5e-7, ge=0, le=1e12)
    transient_impact: float = Field(default=0, ge=0, le=1e12)
    resilience: float = Field(default=1, ge=0)
    participation_cap: float | None = Field(default=None, gt=0, le=1)
    remainder: Literal["sweep", "block"] = "sweep"
    block_discount: float = Field(default=0.02, ge=0, lt=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.model_fields_set
        if (
            self.lot_size
            and abs(self.shares / self.lot_size - max(round(self.shares / self.lot_size), 1)) > 1e-9
        ):
            raise ValueError(
                f"shares={self.shares:g} is not a whole number of lots of lot_size={self.lot_size:g}"
            )
        if "temporary_impact" not in given and (self.impact_exponent != 1 or self.impact_scale != "time"):
            raise ValueError(
                "impact_exponent and impact_scale change the units of temporary_impact, so give it too; "
                "impact_from_bars derives it from prices"
            )
        if self.remainder == "block" and not self.participation_cap:
            raise ValueError("remainder='block' needs a participation_cap")
        if self.action_levels and min(self.action_levels) < 0:
            raise ValueError("action_levels are multiples of TWAP's pace and cannot be negative")
        return self
