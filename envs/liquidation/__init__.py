"""Trading a block of shares against market impact."""

from .config import LiquidationConfig
from .impact import impact_from_bars
from .task import Liquidation

__all__ = ["Liquidation", "LiquidationConfig", "impact_from_bars"]
