"""Many episodes at once, as a native `gymnasium.vector.VectorEnv`."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core import ledger
from ..core.batch import Batch, Supply
from ..core.tape import Array
from ..core.task import Task

Info = dict[str, Any]


class VectorEnv(gym.vector.VectorEnv[Array, Any, Array]):
    """A task in `num_envs` lanes, with any of Gymnasium's three autoreset modes.

    Episodes have one length, so lanes move in lockstep as one `Batch`. A `reset_mask` that picks only
    some lanes splits them into cohorts, each a `Batch` with its own clock.
    """

    def __init__(
        self,
        task: Task,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError("render_mode needs a single env, or make_vec(vectorization_mode='sync')")
        self._supply = Supply(task, num_envs)
        self.task, self.num_envs = task, int(num_envs)
        self.autoreset_mode = _mode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.observation_names = task.observation_names
        self.single_observation_space = task.observation_space()
        self.single_action_space = task.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._cohorts: list[tuple[Array, Batch]] = []
        self._true = np.ones(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        mask = np.asarray((options or {}).get("reset_mask", self._true))
        if mask.dtype != bool or mask.shape != self._true.shape:
            raise ValueError(f"options['reset_mask'] must be {self.num_envs} booleans")
        if not self._cohorts and not mask.all():
            raise gym.error.ResetNeeded("the first reset() must reset every lane")
        if isinstance(seed, list | tuple | np.ndarray):  # lanes share one stream, seeded by them all
            given = [int(each) for each in seed if each is not None]
            seed = int(np.random.SeedSequence(given).generate_state(1)[0]) if given else None
        if seed is not None:
            super().reset(seed=seed)
            self._supply.restart()
        self._restart(mask)
        return self._obs(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        if len(self._cohorts) != 1:
            return self._step_cohorts(np.asarray(actions))
        lanes, batch = self._cohorts[0]
        if batch.done:
            self._check_autoreset()
            batch = self._start(self.num_envs)
            self._cohorts = [(lanes, batch)]
        else:
            batch.step(actions)
        terminated = self._true.copy() if batch.done else np.zeros(self.num_envs, bool)
        return self._report(batch.state[ledger.REWARD].copy(), terminated, batch.done)

    def _step_cohorts(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        if not self._cohorts:
            raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
        if actions.shape[:1] != (self.num_envs,):
            raise ValueError(f"expected one action for each of {self.num_envs} lanes, not {actions.shape}")
        finished, stepped = np.zeros(self.num_envs, bool), []
        for lanes, batch in self._cohorts:
            batch = copy.copy(batch)  # so that an illegal action in a later cohort changes nothing
            if batch.done:
                self._check_autoreset()
                finished[lanes] = True
            else:
                batch.state = batch.state.copy()
                batch.step(actions[lanes])
            stepped.append((lanes, batch))
        self._cohorts = stepped
        self._restart(finished)
        terminated = self._gather([np.full(len(lanes), batch.done) for lanes, batch in self._cohorts])
        reward = self._gather([batch.state[ledger.REWARD].copy() for _, batch in self._cohorts])
        return self._report(reward, terminated, bool(terminated.any()))

    def _report(
        self, reward: Array, terminated: Array, ended: bool
    ) -> tuple[Array, Array, Array, Array, Info]:
        obs, info = self._obs(), self._info()
        if ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final_obs = np.fromiter(np.ascontiguousarray(obs), object, self.num_envs)
            final_obs[~terminated] = None
            final_info = {
                key: np.where(terminated, value, value.dtype.type(0)) for key, value in info.items()
            }
            self._restart(terminated)
            obs, info = self._obs(), self._info()
            info |= {"final_obs": final_obs, "_final_obs": terminated.copy()}
            info |= {"final_info": final_info, "_final_info": terminated.copy()}
        return obs, reward, terminated, np.zeros(self.num_envs, bool), info

    def _check_autoreset(self) -> None:
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded("a lane has ended: call reset(options={'reset_mask': terminated})")

    def _start(self, lanes: int) -> Batch:
        return Batch(self.task, *self._supply.take(lanes, self.np_random), lanes)

    def _restart(self, mask: Array) -> None:
        kept = []
        for lanes, batch in self._cohorts:
            staying = np.flatnonzero(~mask[lanes])
            if staying.size:
                if staying.size < lanes.size:
                    batch.keep(staying)
                kept.append((lanes[staying], batch))
        fresh = np.flatnonzero(mask)
        self._cohorts = [*kept, (fresh, self._start(fresh.size))] if fresh.size else kept

    def _gather(self, parts: list[Array]) -> Array:
        """Per-cohort arrays, whose last axis is the lane, as one array in lane order."""
        whole = np.empty((*parts[0].shape[:-1], self.num_envs), parts[0].dtype)
        for (lanes, _), part in zip(self._cohorts, parts, strict=True):
            whole[..., lanes] = part
        return whole

    def _obs(self) -> Array:
        if len(self._cohorts) == 1:
            return self._cohorts[0][1].obs.copy().T
        return self._gather([batch.obs for _, batch in self._cohorts]).T

    def _info(self) -> Info:
        info = self._cohorts[0][1].info()
        if len(self._cohorts) > 1:
            parts = [batch.info() for _, batch in self._cohorts]
            info = {key: self._gather([part[key] for part in parts]) for key in info}
        for key in list(info):
            info["_" + key] = self._true.copy()
        return info


def _mode(given: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError:
        names = [mode.value for mode in AutoresetMode]
        raise ValueError(
            f"autoreset_mode must be an AutoresetMode or one of {names}, not {given!r}"
        ) from None
