"""The instruments that a hedger may trade."""

import math
from typing import NamedTuple

import numpy as np

from ..core.tape import Array, Clock
from ..instruments import Instrument, Option
from .config import HedgingConfig
from .hedge_config import Greek, HedgeConfig

LEAST_GREEK = 1e-12
"""Of a hedge, to divide by."""

_AT_THE_MONEY = 0.4  # the normal density's peak: such an option's vega, over price x root years
_OPTION_ROOM = 2  # times the range of the book's delta: the default limit on options, long or short
_RENEWED_ROOM = 4  # its older options gain gamma as they near expiry
_SWAP_ROOM = 8  # an option gains on a swap as volatility falls, or expiry nears
_ROUNDING = 1e-9  # of a number of lots


class Hedge(NamedTuple):
    """One traded instrument."""

    prefix: str
    """Of its tape columns, observations and key in `info`."""
    instrument: Instrument | None
    """None for the underlying's shares."""
    low: float
    high: float
    cost_rate: float
    unwound: bool
    """Whether closing the position at the end is charged."""
    quadratic_cost: float = 0.0
    growth: float = 1.0
    """What one unit becomes in a step, with its dividend reinvested."""
    flattens: Greek = "gamma"
    renewed: bool = False
    """As in `HedgeConfig`."""

    def in_lots(self, lot: float | None) -> tuple[float, float]:
        """The limits, drawn in to whole lots."""
        if not lot:
            return self.low, self.high
        return math.ceil(self.low / lot - _ROUNDING) * lot, math.floor(self.high / lot + _ROUNDING) * lot


class BookSize(NamedTuple):
    """What sets the default limits of the hedges."""

    options: float
    """So many options at the money are about as much to hedge."""
    price: float
    volatility: float
    """Their usual levels, above zero."""

    def room(self, hedge: HedgeConfig, clock: Clock) -> float:
        """The default limit, long or short."""
        if isinstance(hedge.instrument, Option):
            return self.options * (_RENEWED_ROOM if hedge.renewed else _OPTION_ROOM)
        option_vega = _AT_THE_MONEY * self.price * (clock.days / clock.days_per_year) ** 0.5
        swap_vega = 2 * self.volatility
        return _SWAP_ROOM * self.options * option_vega / swap_vega


def hedges_of(config: HedgingConfig, clock: Clock, delta_range: Array, size: BookSize) -> tuple[Hedge, ...]:
    """The shares and any others, given the lowest and highest shares that usually flatten the book."""
    options = []
    share_range = delta_range
    for k, given in enumerate(config.other_hedges, 1):
        instrument = given.instrument
        room = size.room(given, clock)
        low, high = given.limits or (-room, room)
        outlives = given.renewed or (instrument.days or 0) > config.days  # expiry settles for nothing
        hedge = Hedge(
            prefix="option_" if config.hedge_option else f"hedge{k}_",
            instrument=instrument,
            low=low,
            high=high,
            cost_rate=given.cost_rate,
            unwound=config.unwind and outlives,
            growth=0.0 if given.renewed else 1.0,
            flattens=given.greek,
            renewed=given.renewed,
        )
        options.append(hedge)
        if isinstance(instrument, Option) and not given.renewed:
            share_range = share_range + np.sort([-instrument.sign * low, -instrument.sign * high])
    low, high = config.position_limits or share_range.tolist()
    shares = Hedge(
        prefix="",
        instrument=None,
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
