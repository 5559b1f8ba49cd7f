"""A position in shares that tracks a book's delta, perhaps beside one in a hedge option."""

from dataclasses import dataclass

import numpy as np

from ...envs.core.tape import Array
from .grid import Axis, PositionGrid
from .positions import Seen, Shapes

SHARES_ALONE = [Axis(nodes=13, points=61)]
WITH_OPTION = [Axis(nodes=9, points=33), Axis(nodes=7, points=25)]
"""Coarser, since a step's work grows with the product of the axes."""

# Squared distances from the reference position, as shares of the range between the limits.
KINK_WIDTH = 0.015
"""Proportional costs put a kink in the value at the no-trade band, rounded over about this."""
OPTION_KINK_WIDTH = 0.01
NEAR_DELTA = 0.006
"""Errors within about this of delta count most, because the choices are made there."""
STEEPNESS = 2
"""Further off, errors grow with that squared distance, so their weight falls with its square. A state whose
delta is far beyond the limits, as beside a barrier, then hardly counts."""

MAIN_FUNCTIONS = 3
"""The level, the slope and the curvature."""
MAIN_ROOM = 0.5
"""The share of a main coefficient's scatter that the network may use: the rest is the hedge's noise."""
DETAIL_ROOM = 0.15
LOG_VOLATILITY_RANGE = (-1.5, 2)
"""Of the volatility over its usual level. Beyond it, values are not scaled further."""


@dataclass(frozen=True)
class Hedge:
    """The `PositionKind` whose cost to go depends on the gap to delta. An action is a place in the range."""

    near_delta: float = NEAR_DELTA
    steepness: int = STEEPNESS

    def axes(self, steps: int, instruments: int) -> list[Axis]:
        return SHARES_ALONE if instruments == 1 else WITH_OPTION

    def shapes(self, grid: PositionGrid, seen: Seen) -> Shapes:
        limits = grid.limits.astype(np.float32)
        nodes = grid.nodes.astype(np.float32)[:, :, None]
        low, high = limits[0]
        has_option = len(limits) > 1

        gap = (nodes[0] - low) / (high - low) - seen["delta"]
        if has_option:
            gap += nodes[1] / (high - low) * seen["option_delta"]
        square = gap * gap
        kink = np.sqrt(square + KINK_WIDTH)
        listed = [np.ones_like(gap), gap, square, kink, gap / kink, gap * square]
        if low < 0 < high:  # the final unwind's cost has a kink at no position
            listed.append(np.broadcast_to(np.abs(nodes[0]) / (high - low), gap.shape))
        if has_option:
            listed += _option_functions(nodes[1], limits[1], seen["option_target"], gap)

        weight = (self.near_delta / (square + self.near_delta)) ** self.steepness
        functions = np.array(listed)
        # The value's level changes no choice. Centring the others keeps its noise out of the shape.
        functions[1:] -= np.einsum("fnr,nr->fr", functions[1:], weight / weight.sum(axis=0))[:, None]
        if "relative_volatility" in seen:  # risk goes with variance, which history moves a hundredfold
            variance = np.exp(2 * np.clip(seen["relative_volatility"], *LOG_VOLATILITY_RANGE))
            return Shapes(functions * variance, weight / variance**2)
        return Shapes(functions, weight)

    def room(self, scatter: Array) -> Array:
        is_main = np.arange(scatter.shape[1]) < MAIN_FUNCTIONS
        room = scatter * np.where(is_main, MAIN_ROOM, DETAIL_ROOM)
        room[-1, 0] = 0  # a level matters only where a later head, the variance, is taken about it
        return room

    def carried(self, next_spread: Array, trades_left: int) -> Array:
        carried = np.zeros_like(next_spread)
        carried[0] = next_spread[0]  # the next trade undoes the shape, but the mean's level passes whole
        return carried

    def first_position(self, cost_to_go: Array) -> int:
        return int(cost_to_go.argmin())

    def cautious(self, seen: Seen, amount: float) -> Seen:
        """Delta is pulled towards the middle of its range, as a higher volatility would pull it."""
        delta = np.clip(seen["delta"], 0, 1)
        pull = amount * (0.5 - delta) * np.sqrt(delta * (1 - delta))
        return {**seen, "delta": seen["delta"] + pull}

    def action_share(self, held: Array, target: Array) -> Array:
        return target


def _option_functions(options: Array, limits: Array, target: Array, gap: Array) -> list[Array]:
    """Functions of how far the `options` held are from the `target` that flattens gamma."""
    low, high = limits
    option_gap = (options - low) / (high - low) - target
    square = option_gap * option_gap
    unwind = np.broadcast_to(np.abs(options) / (high - low), gap.shape)
    return [option_gap, square, option_gap * gap, np.sqrt(square + OPTION_KINK_WIDTH), unwind]
