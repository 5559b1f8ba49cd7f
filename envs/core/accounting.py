"""What no task changes in a step: checking actions, and reading one lane's action as a position.

`p` is the record of parameters, as `layout.py` lays it out.
"""

from typing import Any, TypeAlias

import numpy as np

from .compiled import formula
from .named import with_item
from .rules import PerInstrument, clip
from .tape import Array

Record: TypeAlias = Any
"""A NumPy record of `Layout.record_type`, whose fields are attributes."""

Block: TypeAlias = range
"""Lanes, as unsigned numbers: Numba checks a signed index for wrapping round, which stops vector code."""


@formula
def are_choices(actions: Array, lanes: int, count: int) -> bool:
    """Whether all the actions are whole numbers from 0 to `count` - 1."""
    faults = 0
    for i in range(lanes):
        action = actions[i]
        faults += (action < 0) | (action >= count) | (action != np.floor(action))
    return faults == 0


@formula
def are_finite(actions: Array, lanes: int) -> bool:
    faults = 0
    for i in range(lanes):
        faults += actions[i] - actions[i] != 0
    return faults == 0


@formula
def levels_of(p: Record, order: PerInstrument) -> PerInstrument:
    """Each instrument's level, from the discrete action `order[0]`. The first one's varies fastest."""
    action = order[0]
    for k in range(len(order)):
        rest = np.floor(action / p.choices) if k < len(order) - 1 else 0.0
        order = with_item(order, k, p.levels[np.uint32(np.int32(action - rest * p.choices))])
        action = rest
    return order


@formula
def shares_of(action: PerInstrument) -> PerInstrument:
    """A continuous action, in [-1, 1], as shares in [0, 1]."""
    for k in range(len(action)):
        action = with_item(action, k, clip((action[k] + 1) / 2, 0.0, 1.0))
    return action


@formula
def between_limits(p: Record, shares: PerInstrument) -> PerInstrument:
    """The positions that lie these shares of the way from each instrument's lower limit to its upper."""
    for k in range(len(shares)):
        shares = with_item(shares, k, p.lows[k] + shares[k] * (p.highs[k] - p.lows[k]))
    return shares


@formula
def within_limits(p: Record, target: PerInstrument) -> PerInstrument:
    for k in range(len(target)):
        target = with_item(target, k, clip(target[k], p.lows[k], p.highs[k]))
    return target
