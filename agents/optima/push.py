"""Linear transient impact as a state of the induction.

The state is not the price's push, but its *peak*: what the push would be if the rest were traded at once.
No trade changes that, so the search for a trade stays within one state. Only the book's recovery moves it.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from ...envs import Liquidation
from ...envs.core.planning import blank_row, holding
from ...envs.core.rules import Move
from ...envs.core.tape import Array
from ...envs.liquidation.rules import State


@dataclass(frozen=True)
class Push:
    """`count` even states, from no peak to that of the whole order, with which an episode starts."""

    task: Liquidation
    count: int

    def costs(self, grid: Array) -> Array:
        """What the push that is already there adds to each trade, `(states, held, targets)`."""
        held = grid[:, None]
        targets = np.minimum(grid, held)
        pushed = self._move(held, targets, self._pushes(grid)[..., None])
        return pushed.trading_cost - self._move(held, targets, np.zeros(1)).trading_cost

    def recovery(self, grid: Array) -> Array:
        """The weights that interpolate a step later, `(positions, states, later states)`.

        They are a spline's, since the cost to go is nearly a parabola in the peak.
        """
        from scipy.interpolate import CubicSpline

        later = cast(State, self._move(grid, grid, self._pushes(grid)).state)
        return CubicSpline(np.arange(self.count), np.eye(self.count))(self.locate(later).T)

    def locate(self, state: State) -> Array:
        """The task's state as an index, which may fall between two states."""
        config = self.task.config
        peak = state.push + config.transient_impact * state.held[0]
        return np.clip(peak / (config.transient_impact * config.shares), 0, 1) * (self.count - 1)

    def _pushes(self, grid: Array) -> Array:
        """In each state and position. Those below zero never occur, but are interpolated with."""
        config = self.task.config
        return config.transient_impact * (np.linspace(0, config.shares, self.count)[:, None] - grid)

    def _move(self, held: Array, target: Array, push: Array) -> Move:
        task = self.task
        calm = blank_row(task)._replace(allowance=task.config.shares)
        return task.rules.step(task.terms, holding(task, [held])._replace(push=push), calm, calm, (target,))


def recovered(weights: Array, later: Array) -> Array:
    """A table of `(states, positions, ...)` a step earlier, by the `weights` of `Push.recovery`."""
    by_position = later.reshape(*later.shape[:2], -1).swapaxes(0, 1)
    earlier = (weights.astype(later.dtype) @ by_position).swapaxes(0, 1)
    return np.ascontiguousarray(earlier).reshape(later.shape)
