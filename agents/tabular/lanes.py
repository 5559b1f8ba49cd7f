"""The lanes that a table trains on."""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from ..course import Course
from ..lanes import TaskLanes
from ..sources import Source

FOREIGN_HORIZON = 1000
"""Where an episode's length is unknown, Monte Carlo ends a return in max Q' after so many steps."""


@dataclass(frozen=True)
class Lanes:
    """A vector env, the `turns` of it that make a round, and the most steps in an episode."""

    envs: gym.vector.VectorEnv[Any, Any, Any] | TaskLanes
    turns: int
    horizon: int
    autoreset: AutoresetMode = AutoresetMode.NEXT_STEP

    @classmethod
    def of_env(cls, source: Source, lanes: int, timesteps: int) -> "Lanes":
        """For rounds of about `timesteps`, in `lanes` unless the source has its own."""
        envs = source.lanes(lanes)
        horizon = source.wrapped.task.clock.steps if source.wrapped else FOREIGN_HORIZON
        autoreset = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        return cls(envs, math.ceil(timesteps / envs.num_envs), horizon, autoreset)

    @classmethod
    def of_course(cls, course: Course, lanes: int, timesteps: int) -> "Lanes":
        """For rounds of about `timesteps`, in at most `lanes`: whole batches with a reset between."""
        steps = course.task.clock.steps
        batches = math.ceil(timesteps / (lanes * steps))
        own = TaskLanes(course, math.ceil(timesteps / (batches * steps)))
        return cls(own, batches * (steps + 1) - 1, steps)

    @property
    def withheld(self) -> float:
        """What measuring against a reference has taken off this round's rewards."""
        return self.envs.withheld if isinstance(self.envs, TaskLanes) else 0.0
