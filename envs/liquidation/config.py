"""Settings of the liquidation task."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.task_config import Amount, Days, RiskAversion, TaskConfig

_ROUNDING = 1e-9  # of a number of lots


class LiquidationConfig(TaskConfig):
    """The defaults are Almgren and Chriss's example. docs/liquidation.md has the formulas."""

    days: Days = 5
    risk_aversion: RiskAversion = 1e-6
    shares: float = Field(default=1_000_000, gt=0, le=1e15, description="the size of the order")
    side: Literal["sell", "buy"] = Field(default="sell", description="'sell' or 'buy'")
    half_spread: Amount = Field(default=0.0625, description="currency a share")
    fee: Amount = Field(default=0, description="currency a share")
    fee_rate: float = Field(default=0, ge=0, lt=1, description="share of the value traded")
    temporary_impact: Amount = Field(default=2.5e-6, description="currency a share, at a rate of one")
    impact_exponent: float = Field(default=1, gt=0, le=2, description="0.5 is the square-root law")
    impact_scale: Literal["time", "volume"] = Field(
        default="time", description="the rate is shares a day, or with 'volume' the share of the market's"
    )
    permanent_impact: Amount = Field(default=2.5e-7, description="currency a share, for each share traded")
    transient_impact: Amount = Field(default=0, description="the same, but fading")
    resilience: float = Field(default=1, ge=0, description="the rate, per day, at which that fades")
    participation_cap: float | None = Field(
        default=None, gt=0, le=1, description="the most of a step's volume that may be traded"
    )
    remainder: Literal["sweep", "block"] = Field(
        default="sweep", description="whether the last shares past the cap 'sweep' or cross as a 'block'"
    )
    block_discount: float = Field(default=0.02, ge=0, lt=1, description="a block's share of the price")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.lot_size:
            lots = self.shares / self.lot_size
            if abs(lots - max(round(lots), 1)) > _ROUNDING:
                raise ValueError(
                    f"shares={self.shares:g} is not a whole number of lots of lot_size={self.lot_size:g}"
                )
        changes_units = self.impact_exponent != 1 or self.impact_scale != "time"
        if changes_units and "temporary_impact" not in self.model_fields_set:
            raise ValueError(
                "impact_exponent and impact_scale change the units of temporary_impact, so give it too; "
                "impact_from_bars derives it from prices"
            )
        if self.remainder == "block" and not self.participation_cap:
            raise ValueError("remainder='block' needs a participation_cap")
        if self.action_levels and min(self.action_levels) < 0:
            raise ValueError("action_levels are multiples of TWAP's pace and cannot be negative")
        return self
