"""The instruments that a hedger may trade."""

import math
from typing import NamedTuple

import numpy as np

from ..core.tape import Array, Clock
from ..instruments import Option
from .config import HedgingConfig

_OPTION_ROOM = 2  # times the range of the book's delta: the default limit on options, long or short
_ROUNDING = 1e-9  # of a number of lots


class Hedge(NamedTuple):
    """One traded instrument."""

    prefix: str
    """Of its tape columns, observations and key in `info`."""
    option: Option | None
    """None for the underlying's shares."""
    low: float
    high: float
    cost_rate: float
    unwound: bool
    """Whether closing the position at the end is charged."""
    quadratic_cost: float = 0.0
    growth: float = 1.0
    """What one unit becomes in a step, with its dividend reinvested."""

    def in_lots(self, lot: float | None) -> tuple[float, float]:
        """The limits, drawn in to whole lots."""
        if not lot:
            return self.low, self.high
        return math.ceil(self.low / lot - _ROUNDING) * lot, math.floor(self.high / lot + _ROUNDING) * lot


def hedges_of(config: HedgingConfig, clock: Clock, delta_range: Array) -> tuple[Hedge, ...]:
    """The shares and any hedge option, given the lowest and highest shares that usually flatten the book."""
    options = []
    share_range = delta_range
    if option := config.hedge_option:
        room = _OPTION_ROOM * float(np.ptp(delta_range))
        low, high = config.option_limits or (-room, room)
        outlives = (option.days or 0) > config.days  # one that expires is settled for nothing
        options.append(
            Hedge("option_", option, low, high, config.option_cost_rate, config.unwind and outlives)
        )
        share_range = share_range + np.sort([-option.sign * low, -option.sign * high])
    low, high = config.position_limits or share_range.tolist()
    shares = Hedge(
        prefix="",
        option=None,
        low=low,
        high=high,
        cost_rate=config.cost_rate,
        unwound=config.unwind,
        quadratic_cost=config.quadratic_cost,
        growth=math.exp(config.dividend * clock.step_years),
    )
    hedges = (shares, *options)
    if config.lot_size and any(config.lot_size > max(-hedge.low, hedge.high) for hedge in hedges):
        raise ValueError(f"lot_size={config.lot_size:g} is more than the position limits allow")
    return hedges
