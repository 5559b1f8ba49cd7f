"""Many episodes at once, as a native Stable-Baselines3 `VecEnv`. Needs the extra `dqn`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from .adapters.row_major import row_major
from .core.batch import Batch
from .core.supply import Supply
from .core.tape import Array, Tape
from .core.task import Task
from .registry import make_task

Infos = list[dict[str, Any]]


class SB3VecEnv(VecEnv):
    """`SB3VecEnv("qdesk/Hedging-v0", 64, cost_rate=0.005)`, or a task in place of the id and keywords.

    As SB3 expects, lanes reset in the step that ends them and `seed()` takes effect at the next reset.
    So does `set_options()`, which sets drawn terms for those episodes alone.
    """

    def __init__(self, env: str | Task, num_envs: int = 1, **settings: object) -> None:
        self.task = make_task(env, **settings)
        self.observation_names = self.task.observation_names
        self.render_mode = None
        self._supply = Supply(self.task, num_envs)
        self._rng = np.random.default_rng()
        self._batch: Batch | None = None
        self._actions = np.empty(0)
        super().__init__(num_envs, self.task.observation_space(), self.task.action_space())

    def reset(self) -> Array:
        options = self._options
        self._reset_options()
        by_name = {name: [each.get(name) for each in options] for name in set().union(*options)}
        chosen = self.task.draws.chosen(by_name, self.num_envs)
        if self._seeds[0] is not None:
            self._rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        batch = self._start(chosen)
        self.reset_infos = _per_lane(batch)
        return row_major(batch.obs)

    def _start(self, chosen: Tape) -> Batch:
        packed, first = self._supply.take_on_terms(self.num_envs, self._rng, chosen)
        self._batch = Batch(self.task, packed, first, self.num_envs)
        return self._batch

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, Infos]:
        batch = self._batch
        if batch is None:
            raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
        batch.step(self._actions)
        obs = row_major(batch.obs)
        reward = batch.reward.astype(np.float32)
        infos = _per_lane(batch)
        dones = np.zeros(self.num_envs, bool)
        if batch.done:
            dones[:] = True
            for info, final in zip(infos, obs, strict=True):
                info["terminal_observation"] = final
                info["TimeLimit.truncated"] = False
            obs = row_major(self._start({}).obs)
        return obs, reward, dones, infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: a task's settings are frozen; make a new env")

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
        raise AttributeError(f"cannot call {method_name!r}: lanes are not separate env objects")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _per_lane(batch: Batch) -> Infos:
    names = batch.task.declared.info_names
    positions = batch.positions.tolist()
    first = names[0]
    costs = batch.cost.tolist()
    infos = [{first: position, "cost": cost} for position, cost in zip(positions[0], costs, strict=True)]
    for k in range(1, len(names)):
        for info, position in zip(infos, positions[k], strict=True):
            info[names[k]] = position
    return infos
