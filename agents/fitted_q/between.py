"""The best hedge of any size, from values that are known only at the points of a grid.

The value is smooth, so three neighbouring points give a parabola. A trade in shares costs a ticket, plus a
part in proportion to its size, plus one to its square. The least of their sum then has a formula.
Here shares are counted in steps of the grid, from the lower limit.
"""

from typing import NamedTuple

import numpy as np

from ...envs.core.compiled import disjoint_kernel, formula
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
        values: the cost to go after trading, `(points, rows)`.
        scales: of the cost terms, `(COST_TERMS, rows)`.
        held: the positions now, `(instruments, rows)`, from 0 to 1.
        held_point: the point nearest to each.
    """
    mixes = int(np.count_nonzero(grid.grid[0] == 0))  # of options, for each count of shares
    last = grid.grid.shape[1] // mixes - 1
    by_mix = values.reshape(last + 1, mixes, -1)
    share_costs = _FROM_THREE_TRADES @ grid.terms[:, 0, mixes * np.arange(1, 4)].T @ scales
    shares = held[0].astype(float) * last

    nearest = np.zeros(by_mix.shape[1:], np.float32)  # floats of the values' width keep the loop in vectors
    least = np.full_like(nearest, np.inf)
    _best_points(by_mix, share_costs.astype(np.float32), shares.astype(np.float32), nearest, least)
    targets = np.empty(nearest.shape)
    totals = np.empty_like(targets)
    _refine(by_mix, share_costs, shares, nearest, targets, totals)
    if mixes == 1:
        return targets / last

    held_mix = held_point % mixes
    totals += np.einsum("kr,krm->mr", scales, grid.terms[:, held_mix, :mixes])
    mix = totals.argmin(axis=0)
    target = np.where(mix == held_mix, held, grid.grid[:, mix])
    target[0] = targets[mix, np.arange(len(mix))] / last
    return target


@disjoint_kernel
def _best_points(values: Array, share_costs: Array, held: Array, nearest: Array, least: Array) -> None:
    """For each mix and row, the point of the shares with the `least` value plus cost, ticket apart."""
    for point in range(values.shape[0]):
        place = np.float32(point)
        for mix in range(values.shape[1]):
            for row in range(held.size):
                total = values[point, mix, row] + _trade_cost(_cost_of(share_costs, row), place - held[row])
                so_far = least[mix, row]
                nearest[mix, row] = place if total < so_far else nearest[mix, row]
                least[mix, row] = total if total < so_far else so_far


@disjoint_kernel
def _refine(
    values: Array, share_costs: Array, held: Array, nearest: Array, targets: Array, totals: Array
) -> None:
    """For each mix and row, fill in the best shares around the `nearest` point, and their total."""
    for mix in range(values.shape[1]):
        for row in range(held.size):
            cost = _cost_of(share_costs, row)
            best = _best_shares(values[:, mix, row], cost, held[row], int(nearest[mix, row]))
            targets[mix, row], totals[mix, row] = best


@formula
def _cost_of(share_costs: Array, row: int) -> ShareCost:
    return ShareCost(share_costs[0, row], share_costs[1, row], share_costs[2, row])


@formula
def _best_shares(values: Array, cost: ShareCost, held: float, nearest: int) -> tuple[float, float]:
    """The best target, and its trade's cost plus its value."""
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
