"""Trading a block of shares against market impact."""

from .config import LiquidationConfig
from .fills import ImpactFit, fit_impact
from .impact import impact_from_bars
from .task import Liquidation

__all__ = ["ImpactFit", "Liquidation", "LiquidationConfig", "fit_impact", "impact_from_bars"]
