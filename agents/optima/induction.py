"""Backward induction over a position and the market's state, where the cost so far does not matter.

That holds for a sum over steps, and for entropic risk. The cost to go is kept on an even grid of positions,
but trades are not confined to it. Rounding to a grid costs more than a classical rule loses when trading
is cheap, so the best node is only where a search starts: Newton's method then finds the best position
between the nodes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...envs.core.compiled import kernel
from ...envs.core.objectives import step_charge
from ...envs.core.planning import trade_cost
from ...envs.core.tape import Array, Tape
from .bellman import best_trades, padded
from .lattice import Lattice, Solvable, at_opening, is_one_way, position_limits
from .results import Solution
from .trade_table import Trades, TradeTable

MAX_WORK = 3e10
"""The most multiplications that induction takes on: a few seconds."""

_SEARCH_WORK = 600
"""The search from one position in one state takes as long as so many multiplications."""
_NEWTON_STEPS = 2
"""One is exact where costs are quadratic. The second is for power laws."""
_SMALLEST_TRIAL = 1 / 8
"""Of the grid's spacing. Newton's method cannot start from no trade, where costs have a kink."""
_NUDGE = 0.01
"""Of a trade's size, for the derivatives of its cost."""
_PARABOLA = np.array([0.0, 0.5, 1.0])
"""Three positions, as shares of the way between the limits, fix a step's expected charge."""


def affordable(steps: int, states: int, positions: int) -> bool:
    """Whether induction of this size stays within `MAX_WORK`."""
    expectation = states / 10  # most moves lead to a state nearby
    return steps * states * positions * (positions + expectation + _SEARCH_WORK) <= MAX_WORK


def induct(task: Solvable, lattice: Lattice, grid: Array) -> Solution:
    """The best rule for the task's objective: a per-step one or, where no state is hidden, entropic risk.

    Args:
        task: Gives every cost.
        lattice: The market.
        grid: From `position_grid`.
    """
    entropic = task.config.objective.kind == "entropic"
    before_move = _entropic_before_move if entropic else _expected_before_move
    columns = lattice.columns
    if lattice.hides_state:  # a trade's cost is linear in the columns
        columns = {name: lattice.truth.expected(column.T).T for name, column in columns.items()}
    terms = padded(task.cost_terms(grid[None], grid[None]))
    scales = padded(task.cost_scales(columns))

    value = scales[:, task.last_trade].T @ terms[:, :, np.abs(grid).argmin()]
    trades = []
    for t in reversed(range(task.last_trade)):
        after = np.ascontiguousarray(before_move(task, lattice, grid, t, value).T)
        decision = _Decision(task, grid, {name: columns[name][t] for name in task.columns}, after)
        best = decision.choose(best_node=best_trades(after, scales[:, t], terms)[1])
        trades.append(Trades.at_any_cost(best.target.T - grid))
        value = best.total.T

    at_start = at_opening(task, grid, value)
    if entropic:
        forecast = _certainty_equivalent(at_start, lattice.start, task.config.risk_aversion)
    else:
        forecast = lattice.start @ at_start
    return Solution(TradeTable(task, lattice, grid, trades[::-1]).targets, float(forecast))


def _expected_before_move(task: Solvable, lattice: Lattice, grid: Array, t: int, value: Array) -> Array:
    """The cost to go just after step t's trade, from `value` at the next step, both `(states, positions)`."""
    low, high = task.limits[0]
    pnl = lattice.exposure(t).pnl(low + _PARABOLA * (high - low))
    charges = np.einsum("ms,msp->sp", lattice.moves.chance, step_charge(0.0, pnl, task.penalty))
    through_three = np.vander((grid - low) / (high - low), 3) @ np.linalg.inv(np.vander(_PARABOLA))
    return lattice.truth.expected(
        charges @ through_three.T + lattice.moves.expected(lattice.news.expected(value))
    )


def _entropic_before_move(task: Solvable, lattice: Lattice, grid: Array, t: int, value: Array) -> Array:
    """The same for entropic risk, which nests: the risk of the whole is the risk of each next step's."""
    aversion = task.config.risk_aversion
    news = lattice.news
    moves = lattice.moves
    value = _certainty_equivalent(value[news.leads_to], news.chance[..., None], aversion)
    costs = value[moves.leads_to] - lattice.exposure(t).pnl(grid)
    return _certainty_equivalent(costs, moves.chance[..., None], aversion)


def _certainty_equivalent(costs: Array, chance: Array, aversion: float) -> Array:
    """log E exp(aversion x cost) / aversion, over the first axis."""
    worst = np.where(chance > 0, costs, -np.inf).max(axis=0)  # taken out, so that nothing overflows
    weights = np.exp(aversion * np.minimum(costs - worst, 0))
    return worst + np.log((chance * weights).sum(axis=0)) / aversion


class _Choice(NamedTuple):
    target: Array
    total: Array
    """The trade's cost plus the cost to go after it."""


class _Curve(NamedTuple):
    """The cost to go at a position, and its first two derivatives there."""

    level: Array
    slope: Array
    bend: Array


@dataclass(frozen=True)
class _Decision:
    """One step's search for the best trade from every node. Arrays are `(positions, states)`."""

    task: Solvable
    grid: Array
    columns: Tape
    """The task's columns in each state."""
    after: Array
    """The cost to go after trading."""

    @property
    def spacing(self) -> float:
        return float(self.grid[1] - self.grid[0])

    def choose(self, best_node: Array) -> _Choice:
        """The best of standing still, the best node, and what Newton's method makes of that node."""
        row = self.task.row(self.columns)
        held = self.grid[:, None]
        node = self._allowed(held, self.grid[best_node])

        here = self._curve(np.broadcast_to(held, node.shape))
        side = -1.0 if is_one_way(self.task) else np.where(here.slope < 0, 1.0, -1.0)
        best = _Choice(held, here.level)
        aim = self._searched(row, held, side, start=node)
        found = self._allowed(held, aim)
        for target in (node, found):
            total = trade_cost(self.task, row, held[None], target[None]) + self._curve(target).level
            best = _Choice(np.where(total < best.total, target, best.target), np.minimum(total, best.total))
        # The task rounds to lots itself, and an aim blends between states better than a whole lot does.
        aim_holds = (found == best.target) & (side * (aim - held) > 0)
        return best._replace(target=np.where(aim_holds, aim, best.target))

    def _searched(self, row: object, held: Array, side: float | Array, start: Array) -> Array:
        """The best position on one `side` of `held`, where the cost of a trade is smooth in its size."""
        target = start
        for _ in range(_NEWTON_STEPS):
            size = np.maximum(side * (target - held), _SMALLEST_TRIAL * self.spacing)
            target = held + side * size
            nudge = _NUDGE * size
            below, at, above = (
                trade_cost(self.task, row, held[None], (target + k * nudge)[None]) for k in (-1, 0, 1)
            )
            to_go = self._curve(target)
            slope = to_go.slope + (above - below) / (2 * nudge)
            bend = to_go.bend + (above - 2 * at + below) / nudge**2
            target -= np.divide(slope, bend, out=np.zeros_like(slope), where=bend > 0)
            target = np.clip(target, *self.task.limits[0])
        return target

    def _allowed(self, held: Array, target: Array) -> Array:
        low, high = position_limits(self.task)
        if lot := self.task.config.lot_size:
            target = np.rint(target / lot) * lot
        return np.clip(target, low, np.minimum(held, high) if is_one_way(self.task) else high)

    def _curve(self, positions: Array) -> _Curve:
        curve = np.empty((3, *positions.shape))
        curve[0] = positions
        _interpolate(self.after, float(self.grid[0]), self.spacing, curve)
        return _Curve(level=curve[0], slope=curve[1], bend=curve[2])


@kernel
def _interpolate(table: Array, first: float, spacing: float, curve: Array) -> None:
    """Overwrite the positions in `curve[0]` with a `_Curve`, from the parabola through the nearest nodes."""
    positions, states = table.shape
    per_unit = 1 / spacing
    for i in range(positions):
        for state in range(states):
            index = (curve[0, i, state] - first) * per_unit
            node = min(max(int(index + 0.5), 1), positions - 2)
            offset = index - node
            below = table[node - 1, state]
            at = table[node, state]
            above = table[node + 1, state]
            slope = (above - below) / 2
            bend = above - 2 * at + below
            curve[0, i, state] = at + offset * (slope + offset * bend / 2)
            curve[1, i, state] = (slope + offset * bend) * per_unit
            curve[2, i, state] = bend * per_unit**2
