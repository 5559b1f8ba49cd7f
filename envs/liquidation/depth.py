"""What the market's volume and liquidity make of an order's impact and its cap."""

import numpy as np

from ..core.tape import Array, Clock, Numbers, Tape, constant
from .config import LiquidationConfig


def friction(config: LiquidationConfig, clock: Clock, tape: Tape) -> Array:
    """What multiplies traded^(1 + exponent) in each step's cost of temporary impact."""
    depth = tape["volume"] if config.impact_scale == "volume" else constant(clock.step_days)
    impact = config.temporary_impact * tape.get("price_level", 1.0)
    return impact / (depth**config.impact_exponent * tape.get("liquidity", 1.0))


def allowance(config: LiquidationConfig, cap: Numbers, volume: Array) -> Array:
    """The most shares that a participation cap allows in each step, in whole lots."""
    shares = cap * volume
    lot = config.lot_size
    return np.floor(shares / lot) * lot if lot else shares
