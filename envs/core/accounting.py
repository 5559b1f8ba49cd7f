"""The stages of a step that no task changes: reading actions, booking cost, and shared observations.

Each is a short loop over a `block` of lanes, which compiles to vector instructions. `p` is the record of
parameters and `lanes` the matrix of lanes, as `layout.py` lays them out.
"""

from typing import Any, TypeAlias

import numpy as np

from .compiled import formula
from .layout import ACCOUNT, BOUND
from .rules import clip
from .tape import Array

Record: TypeAlias = Any
"""A NumPy record of `Layout.record_type`, whose fields are attributes."""

Block: TypeAlias = range
"""Lanes, as unsigned numbers: Numba checks a signed index for wrapping round, which stops vector code."""


@formula
def fill(row: Array, value: float, block: Block) -> None:
    for i in block:
        row[i] = value


@formula
def are_choices(actions: Array, count: int) -> bool:
    """Whether all the actions are whole numbers from 0 to `count` - 1."""
    faults = 0
    for i in range(actions.size):
        action = actions[i]
        faults += (action < 0) | (action >= count) | (action != np.floor(action))
    return faults == 0


@formula
def are_finite(actions: Array) -> bool:
    faults = 0
    for i in range(actions.size):
        faults += actions[i] - actions[i] != 0
    return faults == 0


@formula
def choices_to_levels(p: Record, lanes: Array, order: int, instruments: int, block: Block) -> None:
    """Turn each discrete action into a level for each instrument. The first instrument's varies fastest."""
    choices = p.choices
    for k in range(order, order + instruments - 1):
        for i in block:
            rest = np.floor(lanes[k, i] / choices)
            lanes[k, i] -= rest * choices
            lanes[k + 1, i] = rest
    levels = p.levels
    for k in range(order, order + instruments):
        orders = lanes[k]
        for i in block:
            orders[i] = levels[np.uint32(orders[i])]


@formula
def actions_to_shares(lanes: Array, order: int, instruments: int, block: Block) -> None:
    """Turn each continuous action, in [-1, 1], into a share in [0, 1]."""
    for k in range(order, order + instruments):
        orders = lanes[k]
        for i in block:
            orders[i] = clip((orders[i] + 1) / 2, 0.0, 1.0)


@formula
def shares_to_positions(p: Record, lanes: Array, order: int, instruments: int, block: Block) -> None:
    """Turn each share into the position that far between the instrument's limits."""
    for k in range(instruments):
        orders = lanes[order + k]
        low = p.limits[k, 0]
        width = p.limits[k, 1] - low
        for i in block:
            orders[i] = low + orders[i] * width


@formula
def keep_within_limits(p: Record, lanes: Array, order: int, instruments: int, block: Block) -> None:
    for k in range(instruments):
        targets = lanes[order + k]
        low = p.limits[k, 0]
        high = p.limits[k, 1]
        for i in block:
            targets[i] = clip(targets[i], low, high)


@formula
def adjust_reward(p: Record, lanes: Array, block: Block) -> None:
    """Take the noise out of the reward, and charge the adjustment."""
    reward = lanes[ACCOUNT.reward]
    adjustment = lanes[ACCOUNT.adjustment]
    noise = lanes[ACCOUNT.noise]
    per_unit = -1 / p.reward_scale
    for i in block:
        reward[i] += (adjustment[i] - noise[i]) * per_unit
        adjustment[i] = 0.0


@formula
def book_cost(lanes: Array, block: Block) -> None:
    cost = lanes[ACCOUNT.cost]
    trading_cost = lanes[ACCOUNT.trading_cost]
    pnl = lanes[ACCOUNT.pnl]
    for i in block:
        cost[i] += trading_cost[i] - pnl[i]


@formula
def show(seen: Array, values: Array, per_unit: float, block: Block) -> None:
    """Write one observation: `values` in its unit, within the bound."""
    for i in block:
        seen[i] = clip(values[i] * per_unit, -BOUND, BOUND)


@formula
def show_features(p: Record, row: Array, first: int, obs: Array, block: Block) -> None:
    """The last columns of the tape's `row` are the last observations."""
    for k in range(1, p.features + 1):
        show(obs[len(obs) - k], row[len(row) - k, first:], 1.0, block)
