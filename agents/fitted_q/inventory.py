"""A position that must run down to zero, such as an order to sell."""

import math

import numpy as np

from ...envs.core.tape import Array
from .grid import Axis, PositionGrid
from .positions import Seen, Shapes

NODES = 11
MIN_INTERVALS = 200
"""Trades are then chosen to half a percent of the order."""
POWERS = (2, 1, 1.5, 3)
"""Of the inventory: linear impact and risk, the spread, square-root impact, and what is left over."""
SMALL_INVENTORY = 0.1
"""Errors count as the inverse cube of the inventory, whose values are that much smaller, down to this."""
MIN_ROOM = 0.2
"""As a share of the largest. Errors are divided by the room, so no coefficient may have next to none."""


class Inventory:
    """The `PositionKind` whose cost to go is a sum of powers of what is left. An action trades a share."""

    def axes(self, steps: int, instruments: int) -> list[Axis]:
        intervals = steps * math.ceil(MIN_INTERVALS / steps)  # so that equal slices lie on the grid
        return [Axis(NODES, intervals + 1)]

    def shapes(self, grid: PositionGrid, seen: Seen) -> Shapes:
        order = grid.limits[0, 1]
        left = (grid.nodes[0] / order).astype(np.float32)[:, None]
        weight = 1 / (left + SMALL_INVENTORY) ** 3
        return Shapes(np.array([left**power for power in POWERS]), weight / weight.sum())

    def room(self, scatter: Array) -> Array:
        return np.maximum(scatter, MIN_ROOM * scatter.max(axis=1, keepdims=True))

    def carried(self, next_spread: Array, trades_left: int) -> Array:
        kept = 1 - 1 / (trades_left + 1)  # the share of the inventory that an even pace leaves
        return kept**0.5 * next_spread

    def first_position(self, cost_to_go: Array) -> int:
        return len(cost_to_go) - 1  # the whole order

    def cautious(self, seen: Seen, amount: float) -> Seen:
        return seen

    def action_share(self, held: Array, target: Array) -> Array:
        return 1 - target / np.maximum(held, 1e-12)
