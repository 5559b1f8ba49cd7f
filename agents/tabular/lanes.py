"""The lanes that a table trains on."""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.supply import Supply
from ...envs.core.tape import Array
from ..sources import Source

FOREIGN_HORIZON = 1000
"""Where an episode's length is unknown, Monte Carlo ends a return in max Q' after so many steps."""


class TaskLanes:
    """A task's vector env without the copies and `info` that a table does not need, which cost it time."""

    def __init__(self, task: Task, num_envs: int) -> None:
        self.num_envs = num_envs
        self._task = task
        self._supply = Supply(task, num_envs)
        self._all = np.ones(num_envs, bool)
        self._none = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Array, dict[str, Any]]:
        self._rng = np.random.default_rng(seed)
        self._start()
        return self._batch.obs.T, {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """As Gymnasium's: the step after an ending only starts the next episodes."""
        if self._batch.done:
            self._start()
        else:
            self._batch.step(actions)
        batch = self._batch
        return batch.obs.T, batch.reward, self._all if batch.done else self._none, self._none, {}

    def _start(self) -> None:
        packed, first = self._supply.take(self.num_envs, self._rng)
        self._batch = Batch(self._task, packed, first, self.num_envs)


@dataclass(frozen=True)
class Lanes:
    """A vector env, the `turns` of it that make a round, and the most steps in an episode."""

    envs: gym.vector.VectorEnv[Any, Any, Any] | TaskLanes
    turns: int
    horizon: int
    autoreset: AutoresetMode = AutoresetMode.NEXT_STEP

    @classmethod
    def of(cls, source: Source, lanes: int, timesteps: int) -> "Lanes":
        """For rounds of about `timesteps`, in at most `lanes` unless the source has its own."""
        if source.task is None:
            envs = source.lanes(lanes)
            horizon = source.wrapped.task.clock.steps if source.wrapped else FOREIGN_HORIZON
            autoreset = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
            return cls(envs, math.ceil(timesteps / envs.num_envs), horizon, autoreset)
        # A task's episodes all have one length, so a round is whole batches with a reset between each two.
        steps = source.task.clock.steps
        batches = math.ceil(timesteps / (lanes * steps))
        own = TaskLanes(source.task, math.ceil(timesteps / (batches * steps)))
        return cls(own, batches * (steps + 1) - 1, steps)
