"""A source's lanes as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from ...envs.core.tape import Array
from ...envs.sb3 import SB3VecEnv
from ..course import Course
from ..lanes import TaskLanes
from ..sources import Source

UNIT_EPISODES = 256


def sb3_lanes(source: Source, count: int, course: Course | None = None) -> VecEnv:
    """`source` in `count` lanes, or a `course` of its task. A vector env that was given keeps its own."""
    if course is None:
        return SB3VecEnv(source.task, count) if source.task else _FromGymnasium(source.lanes(count))
    return _FromGymnasium(TaskLanes(course, count), _reward_unit(course))


def _reward_unit(course: Course) -> float:
    """Measured rewards are tiny, so their unit is their root mean square for actions near the reference."""
    if course.reference is None:
        return 1.0
    rng = np.random.default_rng(0)
    envs = TaskLanes(course, UNIT_EPISODES)
    envs.reset(seed=0)
    rewards = [envs.step(course.near(choice, UNIT_EPISODES, rng))[1] for choice in course.reference.choices]
    return float(np.mean(np.square(rewards)) ** 0.5) or 1.0


class _FromGymnasium(VecEnv):
    """A Gymnasium vector env whose lanes reset in the step that ends them. Every ending counts as final.

    Args:
        envs: the lanes.
        unit: divides their rewards.
    """

    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any] | TaskLanes, unit: float = 1.0) -> None:
        self._unit = unit
        self._envs = envs
        self._actions = np.empty(0)
        self._resets_itself = envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        obs, _ = self._envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return obs

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, _ = self._envs.step(self._actions)
        done = terminated | truncated
        if done.any() and not self._resets_itself:
            obs, _ = self._envs.reset(options=None if done.all() else {"reset_mask": done})
        return obs, np.asarray(reward, np.float32) / np.float32(self._unit), done, [{}] * self.num_envs

    def close(self) -> None:
        """The env is its owner's to close."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._envs, attr_name, None) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r} on the lanes of a Gymnasium vector env")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"cannot call {method_name!r} on the lanes of a Gymnasium vector env")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
