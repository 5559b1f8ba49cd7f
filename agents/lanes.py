"""A task's episodes as a model-free agent plays them."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from ..envs.core.batch import Batch
from ..envs.core.supply import Supply
from ..envs.core.tape import Array
from .course import Course


class TaskLanes:
    """A vector env without the copies and `info` that a learner does not need, which cost it time."""

    def __init__(self, course: Course, num_envs: int) -> None:
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = course.task.observation_space()
        self.single_action_space = gym.spaces.Discrete(course.choices)
        self.withheld = 0.0
        """What measuring against the reference has taken off the rewards since the last seeded reset."""
        self._course = course
        self._supply = Supply(course.task, num_envs)
        self._rng = np.random.default_rng()
        self._all = np.ones(num_envs, bool)
        self._none = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
            self.withheld = 0.0
        self._start()
        return self._batch.obs.T, {}

    def step(self, choices: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """As Gymnasium's: the step after an ending only starts the next episodes."""
        if self._batch.done:
            self._start()
            return self._batch.obs.T, self._batch.reward, self._none, self._none, {}
        batch = self._batch
        reward = self._course.reward(batch, choices)
        if self._course.reference:
            self.withheld += float(batch.reward.sum() - reward.sum())
        return batch.obs.T, reward, self._all if batch.done else self._none, self._none, {}

    def _start(self) -> None:
        packed, first = self._supply.take(self.num_envs, self._rng)
        self._batch = Batch(self._course.task, packed, first, self.num_envs)
