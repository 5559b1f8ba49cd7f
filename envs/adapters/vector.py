"""Many episodes at once, as a native `gymnasium.vector.VectorEnv`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..core.batch import Batch
from ..core.supply import Supply
from ..core.tape import Array, Tape
from ..core.task import Task
from .row_major import row_major

Info = dict[str, Any]
Step = tuple[Array, Array, Array, Array, Info]


class Cohort(NamedTuple):
    """Lanes that were reset together, and so share a clock."""

    lanes: Array
    batch: Batch


class VectorEnv(gym.vector.VectorEnv[Array, Any, Array]):
    """A task in `num_envs` lanes, with any of Gymnasium's three autoreset modes.

    Episodes have one length, so lanes move in lockstep as one `Batch`. A `reset_mask` that picks only
    some lanes splits them into cohorts. With `max_episode_steps`, episodes are truncated at that step.
    """

    def __init__(
        self,
        task: Task,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError("render_mode needs a single env, or make_vec(vectorization_mode='sync')")
        if max_episode_steps is not None and max_episode_steps < 1:
            raise ValueError(f"max_episode_steps must be at least 1, not {max_episode_steps}")
        self._supply = Supply(task, num_envs)
        self.task = task
        self.num_envs = int(num_envs)
        self.autoreset_mode = _mode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.observation_names = task.observation_names
        self.single_observation_space = task.observation_space()
        self.single_action_space = task.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.__doc__ = task.__doc__
        self._truncates_at = max_episode_steps
        self._ends_at = min(task.clock.steps, max_episode_steps or task.clock.steps)
        self._cohorts: list[Cohort] = []
        self._all = np.ones(self.num_envs, bool)
        self._none = ~self._all

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Start episodes. `options` set drawn terms for these alone: one value, or one for each lane."""
        terms = dict(options or {})
        mask = np.asarray(terms.pop("reset_mask", self._all))
        chosen = self.task.draws.chosen(terms, self.num_envs)
        if mask.dtype != bool or mask.shape != self._all.shape:
            raise ValueError(f"options['reset_mask'] must be {self.num_envs} booleans")
        if not self._cohorts and not mask.all():
            raise gym.error.ResetNeeded("the first reset() must reset every lane")
        super().reset(seed=self._one_seed(seed))
        self._restart(mask, {name: values[:, mask] for name, values in chosen.items()})
        return self._obs(), self._info()

    def _one_seed(self, seed: int | Sequence[int | None] | None) -> int | None:
        """Lanes share one random stream, which a list of seeds sets together."""
        if not isinstance(seed, Sequence | np.ndarray):
            return seed
        if len(seed) != self.num_envs:
            raise ValueError(f"a list of seeds needs one for each of {self.num_envs} lanes, not {len(seed)}")
        given = [int(each) for each in seed if each is not None]
        return int(np.random.SeedSequence(given).generate_state(1)[0]) if given else None

    def step(self, actions: Any) -> Step:
        if len(self._cohorts) != 1:
            return self._step_cohorts(np.asarray(actions))
        lanes, batch = self._cohorts[0]
        if batch.t == self._ends_at:
            self._check_autoreset()
            del batch, self._cohorts[0]  # frees its tape for the next
            batch = self._start(self.num_envs)
            self._cohorts = [Cohort(lanes, batch)]
        else:
            batch.step(actions)
        if batch.t == self._ends_at:
            return self._ending(batch.reward.copy(), np.full(self.num_envs, batch.t))
        info = self._with_masks(batch.info())
        return row_major(batch.obs), batch.reward.copy(), self._none.copy(), self._none.copy(), info

    def _step_cohorts(self, actions: Array) -> Step:
        if not self._cohorts:
            raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
        if actions.shape[:1] != (self.num_envs,):
            raise ValueError(f"expected one action for each of {self.num_envs} lanes, not {actions.shape}")
        finished = np.zeros(self.num_envs, bool)
        stepped = []
        for lanes, batch in self._cohorts:
            batch = batch.copy()  # so that an illegal action in a later cohort changes nothing
            if batch.t == self._ends_at:
                self._check_autoreset()
                finished[lanes] = True
            else:
                batch.step(actions[lanes])
            stepped.append(Cohort(lanes, batch))
        self._cohorts = stepped
        self._restart(finished)
        reward = self._gather([batch.reward for _, batch in self._cohorts])
        clocks = self._gather([np.full(batch.lanes, batch.t) for _, batch in self._cohorts])
        return self._ending(reward, clocks)

    def _ending(self, reward: Array, clocks: Array) -> Step:
        """The result of a step that may have ended some lanes, given the step that each has reached."""
        terminated = clocks == self.task.clock.steps
        truncated = clocks == (self._truncates_at or -1)
        obs = self._obs()
        info = self._info()
        ended = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final_obs = np.fromiter(obs, object, self.num_envs)
            final_obs[~ended] = None
            final_info = {key: np.where(ended, value, value.dtype.type(0)) for key, value in info.items()}
            self._restart(ended)
            obs = self._obs()
            info = self._info()
            info |= {"final_obs": final_obs, "_final_obs": ended.copy()}
            info |= {"final_info": final_info, "_final_info": ended.copy()}
        return obs, reward, terminated, truncated, info

    def _check_autoreset(self) -> None:
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded("a lane has ended: call reset(options={'reset_mask': terminated})")

    def _start(self, lanes: int, chosen: Tape | None = None) -> Batch:
        return Batch(self.task, *self._supply.take_on_terms(lanes, self.np_random, chosen or {}), lanes)

    def _restart(self, mask: Array, chosen: Tape | None = None) -> None:
        kept = []
        for lanes, batch in self._cohorts:
            staying = np.flatnonzero(~mask[lanes])
            if staying.size:
                if staying.size < lanes.size:
                    batch.keep(staying)
                kept.append(Cohort(lanes[staying], batch))
        fresh = np.flatnonzero(mask)
        if fresh.size:
            kept.append(Cohort(fresh, self._start(fresh.size, chosen)))
        self._cohorts = kept

    def _gather(self, parts: list[Array]) -> Array:
        """Per-cohort arrays, whose last axis is the lane, as one array in lane order."""
        whole = np.empty((*parts[0].shape[:-1], self.num_envs), parts[0].dtype)
        for cohort, part in zip(self._cohorts, parts, strict=True):
            whole[..., cohort.lanes] = part
        return whole

    def _obs(self) -> Array:
        if len(self._cohorts) == 1:
            return row_major(self._cohorts[0].batch.obs)
        return row_major(self._gather([batch.obs for _, batch in self._cohorts]))

    def _info(self) -> Info:
        info = self._cohorts[0].batch.info()
        if len(self._cohorts) > 1:
            parts = [batch.info() for _, batch in self._cohorts]
            info = {key: self._gather([part[key] for part in parts]) for key in info}
        return self._with_masks(info)

    def _with_masks(self, info: Info) -> Info:
        """Gymnasium marks the lanes that have each key."""
        for key in list(info):
            info["_" + key] = self._all.copy()
        return info


def _mode(given: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError:
        names = [mode.value for mode in AutoresetMode]
        raise ValueError(
            f"autoreset_mode must be an AutoresetMode or one of {names}, not {given!r}"
        ) from None
