"""The best hedge of any size, from values that are known only at the points of a grid.

The value is smooth, so three neighbouring points give a parabola. A trade in shares costs a ticket, plus a
part in proportion to its size, plus one to its square. The least of their sum then has a formula.
Here shares are counted in steps of the grid, from the lower limit.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.compiled import formula, kernel
from ...envs.core.rules import clip
from ...envs.core.tape import Array
from .grid import PositionGrid

_FROM_THREE_TRADES = np.array([[3, -3, 1], [-2.5, 4, -1.5], [0.5, -1, 0.5]])
"""Gives a `ShareCost` from the costs of trading one, two and three steps."""


class ShareCost(NamedTuple):
    ticket: float
    linear: float
    quadratic: float


def best_hedge(grid: PositionGrid, values: Array, scales: Array, held: Array, held_point: Array) -> Array:
    """The positions to hold, `(instruments, rows)`, from 0 to 1. Options stay on the grid; shares need not.

    Args:
        grid: whose first axis is the shares.
        values: the cost to go after trading, `(rows, points)`.
        scales: of the cost terms, `(COST_TERMS, rows)`.
        held: the positions now, `(instruments, rows)`, from 0 to 1.
        held_point: the point nearest to each.
    """
    mixes = int(np.count_nonzero(grid.grid[0] == 0))  # of options, for each count of shares
    last = grid.grid.shape[1] // mixes - 1
    share_costs = _FROM_THREE_TRADES @ grid.terms[:, 0, mixes * np.arange(1, 4)].T @ scales
    option_costs = np.einsum("kr,krm->rm", scales, grid.terms[:, held_point % mixes, :mixes])
    shares = held[0].astype(float) * last
    mix = np.empty(len(values), int)
    _search(
        np.ascontiguousarray(values).reshape(len(values), -1, mixes), share_costs, option_costs, shares, mix
    )
    target = np.where(mix == held_point % mixes, held, grid.grid[:, mix])
    target[0] = shares / last
    return target


@kernel
def _search(values: Array, share_costs: Array, option_costs: Array, shares: Array, mix: Array) -> None:
    """Replace each row's `shares` with the best, and fill in the best `mix` of options."""
    for row in range(shares.size):
        held = shares[row]
        cost = ShareCost(share_costs[0, row], share_costs[1, row], share_costs[2, row])
        least = np.inf
        mix[row] = 0
        for option in range(values.shape[2]):
            target, total = _best_shares(values[row, :, option], cost, held)
            total += option_costs[row, option]
            if total < least:
                least = total
                shares[row] = target
                mix[row] = option


@formula
def _best_shares(values: Array, cost: ShareCost, held: float) -> tuple[float, float]:
    """The best target, and its trade's cost plus its value."""
    nearest = 0
    least = np.inf
    for point in range(values.size):
        total = values[point] + _trade_cost(cost, point - held)
        if total < least:
            least = total
            nearest = point

    target = float(nearest)
    _, slope, curvature = _parabola(values, nearest, held)
    stiffness = curvature + 2 * cost.quadratic
    if stiffness > 0:
        trade = -(slope - clip(slope, -cost.linear, cost.linear)) / stiffness
        target = clip(held + trade, max(nearest - 1, 0), min(nearest + 1, values.size - 1))
    trading = _parabola(values, nearest, target)[0] + _trade_cost(cost, target - held) + cost.ticket
    staying = _parabola(values, round(held), held)[0]
    if staying <= trading:
        return held, staying
    return target, trading


@formula
def _trade_cost(cost: ShareCost, trade: float) -> float:
    """Without the ticket."""
    return cost.linear * abs(trade) + cost.quadratic * trade * trade


@formula
def _parabola(values: Array, point: int, at: float) -> tuple[float, float, float]:
    """The height, slope and curvature `at` a place, of the parabola through `point` and its neighbours."""
    middle = clip(point, 1, values.size - 2)
    slope = (values[middle + 1] - values[middle - 1]) / 2
    curvature = float(values[middle + 1] - 2 * values[middle] + values[middle - 1])
    away = at - middle
    return values[middle] + away * (slope + curvature * away / 2), slope + curvature * away, curvature
