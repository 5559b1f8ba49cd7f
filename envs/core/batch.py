"""Episodes in lockstep."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .engine import Driven, Engine
from .kernels import batch_entry_point
from .layout import ACCOUNT
from .named import shaped
from .stages import CONTINUOUS, DIRECT, DISCRETE, LOOK, START
from .tape import Array
from .task import Task

_COLLIDING = 256  # rows that are a multiple of this long compete for the same places in the cache
_PADDING = 24  # so they are made this much longer


def _padded(lanes: int, engine: Engine | None) -> int:
    """The length of a row of the matrix. An engine takes that for the number of lanes."""
    return lanes if engine or lanes % _COLLIDING else lanes + _PADDING


class Batch:
    """`lanes` episodes of a packed tape, from episode `first` on, all at the same step `t`.

    Its properties are views with one entry per lane, which the next step overwrites.
    """

    def __init__(self, task: Task, packed: Array, first: int = 0, lanes: int | None = None) -> None:
        self.task = task
        self.lanes = packed.shape[2] - first if lanes is None else lanes
        self.t = 0
        self._packed = np.ascontiguousarray(packed, float)
        self._first = first
        self.engine = task.engine()
        self._room = np.empty((task.layout.rows, _padded(self.lanes, self.engine)))
        """The matrix of lanes, `_matrix`, with any padding after each row."""
        self._bind()
        self.obs = np.empty((len(task.observation_names), self.lanes), np.float32)
        """The latest observations, `(observations, lanes)`. Each step makes a new array."""
        self._request(START)

    @property
    def done(self) -> bool:
        return self.t == self.task.clock.steps

    @property
    def reward(self) -> Array:
        return self._matrix[ACCOUNT.reward]

    @property
    def cost(self) -> Array:
        """So far, in currency."""
        return self._matrix[ACCOUNT.cost]

    @property
    def trading_cost(self) -> Array:
        """Of the last step."""
        return self._matrix[ACCOUNT.trading_cost]

    @property
    def pnl(self) -> Array:
        """Of the last step."""
        return self._matrix[ACCOUNT.pnl]

    @property
    def held(self) -> Array:
        """The position that the next trade starts from, `(instruments, lanes)`."""
        return self._matrix[self.task.layout.held]

    @property
    def positions(self) -> Array:
        """The positions as `info` gives them, `(instruments, lanes)`."""
        return self._matrix[self.task.layout.position]

    @property
    def state(self) -> Any:
        """The task's own named state."""
        layout = self.task.layout
        return shaped(layout.shape.state, iter(self._matrix[layout.state]))

    def info(self) -> dict[str, Array]:
        """Copies of what an env reports beside the observation."""
        return {name: self._matrix[row].copy() for name, row in self.task.info_rows.items()}

    def step(self, actions: ArrayLike) -> None:
        """Take one action of the task's action space per lane. An illegal action changes nothing."""
        task = self.task
        width = task.action_size
        given = np.asarray(actions)
        if given.shape != (self.lanes, width) and (width > 1 or given.shape != (self.lanes,)):
            raise ValueError(
                f"expected {width} action value(s) for each of {self.lanes} lanes, not {given.shape}"
            )
        if given.dtype.kind not in "iufb":
            raise task.refuse(actions)
        self._orders[...] = given[:, None] if given.ndim == 1 else given
        if not self._request(DISCRETE if task.discrete else CONTINUOUS):
            raise task.refuse(actions)
        self.t += 1

    def trade(self, target: ArrayLike) -> None:
        """Step by trading as near as the rules allow to positions, `(instruments, lanes)` or fewer.

        A task with an engine takes that engine's orders instead.
        """
        self._matrix[self.task.layout.action] = target
        if not self._request(DIRECT):
            raise ValueError(f"target positions must be finite, not {target!r:.80}")
        self.t += 1

    def place(
        self, t: int, *, held: ArrayLike | None = None, cost: ArrayLike | None = None, **state: ArrayLike
    ) -> None:
        """Jump to step t, with the positions `held`, the `cost` so far and other named state as given."""
        self.t = t
        if held is not None:
            self.held[:] = held
        if cost is not None:
            self.cost[:] = cost
        rows = self.state._asdict()
        for name, value in state.items():
            rows[name][:] = value
        self._request(LOOK)

    def copy(self) -> Self:
        """A batch in the same state that moves on its own."""
        twin = copy.copy(self)
        twin._room = self._room.copy()
        if self.engine:
            twin.engine = self.engine.take(np.arange(self.lanes))
        twin._bind()
        return twin

    def keep(self, lanes: Array) -> None:
        """Drop all lanes but these."""
        self._packed = np.ascontiguousarray(self._packed[:, :, self._first + lanes])
        self._first = 0
        self._room = self._matrix.take(lanes, axis=1)
        self.obs = self.obs.take(lanes, axis=1)
        self.lanes = len(lanes)
        if self.engine:
            self.engine = self.engine.take(lanes)
        self._bind()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_advance": None, "_matrix": None, "_orders": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._bind()

    def _bind(self) -> None:
        task = self.task
        self._matrix = self._room[:, : self.lanes]
        self._orders = self._matrix[task.layout.action][: task.action_size].T
        kernel = batch_entry_point(task.kernels.advance, task.parameters.dtype)
        self._advance = Driven(self.engine, kernel) if self.engine else kernel

    def _request(self, request: int) -> bool:
        obs = np.empty(self.obs.shape, np.float32)
        parameters = self.task.parameters
        accepted = self._advance(parameters, self._packed, self._room, obs, self.t, self._first, request)
        if accepted:
            self.obs = obs
        return accepted
