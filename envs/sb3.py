"""Many episodes at once, as a native Stable-Baselines3 `VecEnv`. Needs the extra `dqn`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from . import make_task
from .core import ledger
from .core.batch import Batch, Supply
from .core.tape import Array
from .core.task import Task


class SB3VecEnv(VecEnv):
    """`SB3VecEnv("qdesk/Hedging-v0", 64, cost_rate=0.005)`, or a task in place of the id and keywords.

    As SB3 expects, lanes reset in the step that ends them and `seed()` takes effect at the next reset.
    """

    def __init__(self, env: str | Task, num_envs: int = 1, **settings: Any) -> None:
        self.task = make_task(env, **settings)
        self.observation_names = self.task.observation_names
        self.render_mode = None
        self._supply = Supply(self.task, num_envs)
        self._rng = np.random.default_rng()
        self._batch: Batch | None = None
        self._actions: Any = None
        super().__init__(num_envs, self.task.observation_space(), self.task.action_space())

    def reset(self) -> Array:
        if self._seeds[0] is not None:
            self._rng = np.random.default_rng(self._seeds[0])
            self._supply.restart()
        self._reset_seeds()
        self._reset_options()
        batch = self._start()
        self.reset_infos = _per_lane(batch)
        return batch.obs.T.copy()

    def _start(self) -> Batch:
        self._batch = Batch(self.task, *self._supply.take(self.num_envs, self._rng), self.num_envs)
        return self._batch

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        batch = self._batch
        if batch is None:
            raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
        batch.step(self._actions)
        obs, reward = batch.obs.T.copy(), batch.state[ledger.REWARD].astype(np.float32)
        infos = _per_lane(batch)
        if batch.done:
            for info, final in zip(infos, obs, strict=True):
                info["terminal_observation"], info["TimeLimit.truncated"] = final, False
            obs = self._start().obs.T.copy()
        return obs, reward, np.full(self.num_envs, batch.done), infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: a task's settings are frozen; make a new env")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise AttributeError(f"cannot call {method_name!r}: lanes are not separate env objects")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _per_lane(batch: Batch) -> list[dict[str, Any]]:
    columns = {key: values.tolist() for key, values in batch.info().items()}
    infos = [
        {"position": p, "cost": c} for p, c in zip(columns.pop("position"), columns.pop("cost"), strict=True)
    ]
    for key, values in columns.items():
        for info, value in zip(infos, values, strict=True):
            info[key] = value
    return infos
