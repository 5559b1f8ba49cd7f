"""A source's lanes as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from ...envs.core.tape import Array
from ...envs.sb3 import SB3VecEnv
from ..sources import Source


def sb3_lanes(source: Source, count: int) -> VecEnv:
    """`source` in `count` lanes. A vector env that was given keeps its own."""
    return SB3VecEnv(source.task, count) if source.task else _FromGymnasium(source.lanes(count))


class _FromGymnasium(VecEnv):
    """A Gymnasium vector env whose lanes reset in the step that ends them. Every ending counts as final."""

    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any]) -> None:
        self._envs = envs
        self._actions: Array | None = None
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
        return obs, np.asarray(reward, np.float32), done, [{} for _ in range(self.num_envs)]

    def close(self) -> None:
        """The env is its owner's to close."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r} on the lanes of a Gymnasium vector env")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"cannot call {method_name!r} on the lanes of a Gymnasium vector env")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
