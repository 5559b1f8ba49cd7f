"""A market as a finite set of states, and a task's positions as a grid: what every induction works on."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ...envs import Hedging, Liquidation
from ...envs.core.compiled import kernel
from ...envs.core.tape import Array, Tape
from .push import Push

Solvable = Hedging | Liquidation

ROUNDING = 1e-9


class Branches(NamedTuple):
    """A random event: the states that each state may lead to. Both arrays are `(branches, states)`."""

    chance: Array
    leads_to: Array

    @classmethod
    def certain(cls, states: int) -> Self:
        """Each state leads to itself."""
        return cls(np.ones((1, states)), np.arange(states)[None])

    @classmethod
    def from_matrix(cls, chances: Array) -> Self:
        """From the chance of going from the row's state to the column's."""
        return cls(np.ascontiguousarray(chances.T), np.indices(chances.T.shape)[0])

    def expected(self, values: Array) -> Array:
        """Each state's mean of `values`, which has a row for each state that is led to."""
        means = np.zeros((self.chance.shape[1], values.shape[1]))
        _add_expected(self.chance, self.leads_to, np.ascontiguousarray(values), means)
        return means


@kernel
def _add_expected(chance: Array, leads_to: Array, values: Array, means: Array) -> None:
    for state in range(chance.shape[1]):
        mean = means[state]
        for branch in range(chance.shape[0]):
            weight = chance[branch, state]
            reached = values[leads_to[branch, state]]
            for k in range(mean.size):
                mean[k] += weight * reached[k]


class Exposure(NamedTuple):
    """The P&L of each price move is `base` + position x `gain`. Both are `(moves, states)`."""

    base: Array
    gain: Array

    def pnl(self, positions: Array) -> Array:
        """`(moves, states, positions)`."""
        return self.base[..., None] + self.gain[..., None] * positions


class Lattice(NamedTuple):
    """The market, in states that rise with whatever tells them apart.

    A step runs: the trader decides on what is known; the trade is priced in the true state, which `truth`
    draws; the price `moves`; and `news` gives what is known next. Mostly the true state is the known one.
    """

    columns: Tape
    """The task's columns in each true state, `(steps + 1, states)`."""
    truth: Branches
    moves: Branches
    news: Branches
    exposure: Callable[[int], Exposure]
    """Of a step's moves."""
    start: Array
    """The chance of each known state at the first step."""
    locate: Callable[[Tape, int], Array]
    """Each episode's known state at a step, as an index that may fall between two states."""
    push: Push | None = None
    """Under transient impact, the states are its own. It then takes the place of `news` and `locate`."""

    @property
    def hides_state(self) -> bool:
        return len(self.truth.chance) > 1


def position_grid(task: Solvable, points: int) -> Array:
    """About `points` evenly spaced positions that cover the limits, include zero and are whole lots."""
    low, high = task.limits[0]
    spacing = (high - low) / (points - 1)
    if lot := task.config.lot_size:
        spacing = lot * max(math.floor(spacing / lot), 1)
    first = -_nodes_to(-low / spacing)
    last = max(_nodes_to(high / spacing), first + 2)  # a parabola needs three
    return np.arange(first, last + 1) * spacing


def _nodes_to(limit: float) -> int:
    """A limit between nodes gets two past it, so that a parabola reaches it from the last node within."""
    on_node = abs(limit - round(limit)) < ROUNDING
    return round(limit) if on_node else math.ceil(limit) + 1


def position_limits(task: Solvable) -> tuple[float, float]:
    """The lowest and the highest position that may be held, in whole lots."""
    low, high = task.limits[0]
    if lot := task.config.lot_size:
        return math.ceil(low / lot - ROUNDING) * lot, math.floor(high / lot + ROUNDING) * lot
    return low, high


def is_one_way(task: Solvable) -> bool:
    """Whether the position starts at its upper limit and may only fall. If not, it starts at zero."""
    return task.position_kind == "inventory"


def at_opening(task: Solvable, grid: Array, table: Array) -> Array:
    """A table of `(states, positions, ...)` at the position that an episode starts with."""
    opening = task.limits[0, 1] if is_one_way(task) else 0.0
    weights = np.maximum(1 - np.abs(grid - opening) / (grid[1] - grid[0]), 0)
    return np.tensordot(weights, table, axes=(0, 1))


def has_tickets(task: Solvable) -> bool:
    """Whether the smallest trade costs a fixed sum."""
    return isinstance(task, Hedging) and task.config.fixed_cost > 0
