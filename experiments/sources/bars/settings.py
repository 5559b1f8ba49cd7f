"""A run's `[history]` table."""

from typing import Literal

from pydantic import Field

from ....storage.config import Config
from ...data.settings import DataConfig, HoursSetting
from ..protocol import Recipe

Observation = Literal[
    "last_move",
    "last_move_size",
    "last_volume_surprise",
    "previous_day_volume_surprise",
    "latest_volume_surprise",
    "recent_volume_surprise",
    "recent_step_surprise",
    "recent_lead_surprise",
    "market_move",
    "market_volume_surprise",
    "market_day_volume_surprise",
]
"""What a stock, or the market, has just done. docs/many-stocks.md explains each."""


class HistoryConfig(Config):
    """How bars become episodes. docs/history.md explains each setting."""

    training: Literal["resampled", "replay", "abm", "gbm", "heston", "sabr", "merton", "garch", "regimes"] = (
        "resampled"
    )
    block: float = Field(default=10, ge=1)
    observe: tuple[Observation, ...] | None = None
    hours: HoursSetting | None = None
    spot: float | None = Field(default=None, gt=0, le=1e12)
    order_share: float = Field(default=0.05, gt=0, le=10)
    half_spread_bps: float = Field(default=1, ge=0, le=1e4)
    impact_strength: float = Field(default=1, ge=0, le=1e3)


BarRecipe = Recipe[DataConfig, HistoryConfig]
