"""What the size of a hedge's no-trade band says about how it can be learned."""

from typing import TypeGuard

import numpy as np

from ...envs import Hedging, Task
from ...envs.markets import SABR, GeometricBrownian

MOST_STEPS = 60
WIDE_BAND = 0.1
"""Whalley and Wilmott's half-width at the start, as a share of the range between the limits."""


def takes_corrections(task: Task) -> TypeGuard[Hedging]:
    """Whether `task` is a hedge of one book. Where terms are drawn, each episode has a band of its own.

    A renewed hedge's position moves with the market, so a baseline's band cannot be read from it.
    """
    return isinstance(task, Hedging) and not task.draws and not task.hedges[-1].renewed


def needs_corrections(task: Task) -> bool:
    """Whether `task` is a hedge that an agent cannot be relied on to learn with the env's discrete actions.

    Those only move the shares towards delta. That is enough where the lesson is to trade less, as in Cao,
    Chen, Hull and Poulos's cases. Elsewhere the best hedge is not centred on delta, or what it gains over
    delta is lost in the noise.
    """
    return takes_corrections(task) and not (_is_plain(task) and _has_wide_band(task))


def _is_plain(task: Hedging) -> bool:
    """One call or put, marked by its own smooth market, with proportional costs and a per-step objective."""
    config = task.config
    leg, *other_legs = config.legs
    if other_legs or not leg.plain or task.instruments > 1:
        return False
    if config.fixed_cost or config.quadratic_cost or config.lot_size or config.position_limits:
        return False
    if not isinstance(task.market, GeometricBrownian | SABR) or config.marks != "model":
        return False
    mismarked = config.market is not None and config.volatility is not None
    return not mismarked and task.penalty > 0 and task.clock.steps <= MOST_STEPS


def _has_wide_band(task: Hedging) -> bool:
    tape = task.prepare(task.probe)
    friction = task.config.cost_rate * tape["price"][0, 0]
    half_width = np.cbrt(1.5 * friction * tape["gamma"][0, 0] ** 2 / (2 * task.penalty))
    return bool(half_width >= WIDE_BAND * np.ptp(task.limits[0]))
