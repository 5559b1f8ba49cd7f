"""Backward induction over a position and the market's state, for any task with one instrument.

The cost to go is kept on an even grid of positions, but trades are not confined to it. Rounding to a
grid costs more than a classical rule loses when trading is cheap, so the best node is only where a search
starts: Newton's method then finds the best position between the nodes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...envs import Hedging, Liquidation
from ...envs.core.compiled import kernel
from ...envs.core.objectives import step_charge
from ...envs.core.planning import exposure, trade_cost
from ...envs.core.tape import Array, Tape
from ...envs.rollout import Rule
from .bellman import best_trades, padded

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
_ROUNDING = 1e-9
_PARABOLA = np.array([0.0, 0.5, 1.0])
"""Three positions, as shares of the way between the limits, fix a step's expected charge."""


class Lattice(NamedTuple):
    """The market as a finite set of states, in rising order of whatever tells them apart."""

    columns: Tape
    """The task's columns in each state, `(steps + 1, states)`."""
    charges: Array
    """What `holding_charges` gives for each step, `(steps, 3, states)`."""
    transition: Array
    """The chance of going from the row's state to the column's."""
    start: Array
    """The chance of each state at the first step."""
    locate: Callable[[Tape, int], Array]
    """Each episode's state at a step, as an index that may fall between two states."""


class Solution(NamedTuple):
    rule: Rule
    value: float
    """The rule's expected objective, in currency."""


def holding_charges(task: Hedging | Liquidation, now: Tape, then: Tape, chance: Array) -> Array:
    """What the market's move is expected to add to the objective at three positions, `(3, states)`.

    Args:
        task: Gives the P&L and the penalty on it.
        now: The task's columns in each state, `(states,)`.
        then: The same after each possible move, `(moves, states)`.
        chance: Of each move.
    """
    base, (gain,) = exposure(task, now, then)
    low, high = task.limits[0]
    positions = low + _PARABOLA * (high - low)
    return np.array([chance @ step_charge(0.0, base + held * gain, task.penalty) for held in positions])


def position_grid(task: Hedging | Liquidation, points: int) -> Array:
    """About `points` evenly spaced positions that cover the limits, include zero and are whole lots."""
    low, high = task.limits[0]
    spacing = (high - low) / (points - 1)
    if lot := task.config.lot_size:
        spacing = lot * max(math.floor(spacing / lot), 1)
    first = math.floor(low / spacing + _ROUNDING)
    last = max(math.ceil(high / spacing - _ROUNDING), first + 2)  # a parabola needs three
    return np.arange(first, last + 1) * spacing


def affordable(steps: int, states: int, positions: int) -> bool:
    """Whether induction of this size stays within `MAX_WORK`."""
    expectation = states / 10  # a matrix product, which runs that much faster than the rest
    return steps * states * positions * (positions + expectation + _SEARCH_WORK) <= MAX_WORK


def induct(task: Hedging | Liquidation, lattice: Lattice, grid: Array, *, one_way: bool) -> Solution:
    """The best rule for the task's per-step objective.

    Args:
        task: Gives every cost.
        lattice: The market.
        grid: From `position_grid`.
        one_way: Whether the position may only fall.
    """
    terms = padded(task.cost_terms(grid[None], grid[None]))
    scales = padded(task.cost_scales(lattice.columns))
    low, high = task.limits[0]
    through_three = np.vander((grid - low) / (high - low), 3) @ np.linalg.inv(np.vander(_PARABOLA))
    states = np.arange(len(lattice.start), dtype=float)

    value = terms[:, :, np.abs(grid).argmin()].T @ scales[:, task.last_trade]
    decisions: dict[int, _Decision] = {}
    for t in reversed(range(task.last_trade)):
        after = through_three @ lattice.charges[t] + value @ lattice.transition.T
        least = after.min(axis=0)
        decisions[t] = _Decision(
            task=task,
            grid=grid,
            columns={name: lattice.columns[name][t] for name in task.columns},
            after=(after - least).astype(np.float32),
            best_node=best_trades(after, scales[:, t], terms)[1].astype(np.int16),
            one_way=one_way,
        )
        value = decisions[t].choose(grid[:, None], states).total + least

    def rule(tape: Tape, t: int, held: Array) -> Array:
        if t not in decisions:
            return np.zeros_like(held[0])
        return decisions[t].choose(held[0], lattice.locate(tape, t)).target

    opening = high if one_way else 0.0
    return Solution(rule, float(np.interp(opening, grid, value @ lattice.start)))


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
    """All that is needed to choose one step's trade."""

    task: Hedging | Liquidation
    grid: Array
    columns: Tape
    """The task's columns in each state."""
    after: Array
    """The cost to go after trading, less its least in each state, `(positions, states)`."""
    best_node: Array
    """The best target on the grid from each held node, `(positions, states)`."""
    one_way: bool

    @property
    def spacing(self) -> float:
        return float(self.grid[1] - self.grid[0])

    def choose(self, held: Array, state: Array) -> _Choice:
        """The best of standing still, the best node, and what Newton's method makes of that node."""
        nearest_state = np.rint(state).astype(np.intp)
        row = self.task.row({name: column[nearest_state] for name, column in self.columns.items()})
        nearest_node = np.rint((held - self.grid[0]) / self.spacing).astype(np.intp)
        node = self._allowed(held, self.grid[self.best_node[nearest_node, nearest_state]])

        here = self._curve(held, state)
        side = -1.0 if self.one_way else np.where(here.slope < 0, 1.0, -1.0)
        best = _Choice(held, here.level)
        for target in (node, self._searched(row, held, state, side, start=node)):
            total = trade_cost(self.task, row, held[None], target[None]) + self._curve(target, state).level
            best = _Choice(np.where(total < best.total, target, best.target), np.minimum(total, best.total))
        return best

    def _searched(self, row: object, held: Array, state: Array, side: float | Array, start: Array) -> Array:
        """The best position on one `side` of `held`, where the cost of a trade is smooth in its size."""
        target = start
        for _ in range(_NEWTON_STEPS):
            size = np.maximum(side * (target - held), _SMALLEST_TRIAL * self.spacing)
            target = held + side * size
            nudge = _NUDGE * size
            below, at, above = (
                trade_cost(self.task, row, held[None], (target + k * nudge)[None]) for k in (-1, 0, 1)
            )
            to_go = self._curve(target, state)
            slope = to_go.slope + (above - below) / (2 * nudge)
            bend = to_go.bend + (above - 2 * at + below) / nudge**2
            target -= np.divide(slope, bend, out=np.zeros_like(slope), where=bend > 0)
            target = np.clip(target, *self.task.limits[0])
        return self._allowed(held, target)

    def _allowed(self, held: Array, target: Array) -> Array:
        low, high = self.task.limits[0]
        if lot := self.task.config.lot_size:
            target = np.rint(target / lot) * lot
            low = math.ceil(low / lot - _ROUNDING) * lot
            high = math.floor(high / lot + _ROUNDING) * lot
        return np.clip(target, low, np.minimum(held, high) if self.one_way else high)

    def _curve(self, position: Array, state: Array) -> _Curve:
        place: Array = np.empty((3, *np.broadcast_shapes(position.shape, state.shape)))
        place[0] = position
        place[1] = state
        _interpolate(self.after, float(self.grid[0]), self.spacing, place.reshape(3, -1))
        return _Curve(level=place[0], slope=place[1], bend=place[2])


@kernel
def _interpolate(table: Array, first: float, spacing: float, place: Array) -> None:
    """Overwrite each column's position and state with a `_Curve`: a parabola in one, a line in the other."""
    positions, states = table.shape
    for n in range(place.shape[1]):
        index = (place[0, n] - first) / spacing
        node = min(max(int(index + 0.5), 1), positions - 2)
        offset = index - node
        lower = int(place[1, n])
        upper = min(lower + 1, states - 1)
        weight = place[1, n] - lower
        below = (1 - weight) * table[node - 1, lower] + weight * table[node - 1, upper]
        at = (1 - weight) * table[node, lower] + weight * table[node, upper]
        above = (1 - weight) * table[node + 1, lower] + weight * table[node + 1, upper]
        slope = (above - below) / 2
        bend = above - 2 * at + below
        place[0, n] = at + offset * (slope + offset * bend / 2)
        place[1, n] = (slope + offset * bend) / spacing
        place[2, n] = bend / spacing**2
