"""Find out what Gymnasium wrappers change about a qdesk env, by playing a copy and watching both sides.

Wrappers run one Python call at a time, a hundred times slower than a task's own lanes, and they hide the
task's control variate and validation. So an agent goes through them only where they change the problem.
"""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs import SingleEnv, Task, VectorEnv
from ..envs.core.tape import Array

AnyEnv = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]
Predict = Callable[[Any], tuple[Any, Any]]

KEEP_ACTION = (0.0, 0.9, 1.0)
"""The chance of repeating the last action, episode by episode. Holding one reaches the extreme states."""
ROUNDING = 1e-6
"""Rewards that agree to this share of their size are the same: a wrapper may cast them to float32."""


@dataclass(frozen=True)
class Effect:
    """What the wrappers did in the episodes that were watched.

    Attributes:
        observed: the wrappers' observations, `(rows, observations)`.
        origins: for each of those columns, the task's observation that it repeats, or None.
        same_actions: whether each action reached the task as it was given.
        reward_factor: the factor above 0 on the task's rewards, give or take a constant for each step. Such
            a change leaves the best policy as it is. None if the wrappers change the problem in any way.
    """

    observed: Array
    origins: tuple[str | None, ...]
    same_actions: bool
    reward_factor: float | None


def wrapped_task(env: AnyEnv) -> Task | None:
    """The task under an env's wrappers, or None if it is not one qdesk task in every lane."""
    tasks = [core.task for core in _cores(env) if isinstance(core, SingleEnv | VectorEnv)]
    if len(tasks) != len(_cores(env)) or any(task.config != tasks[0].config for task in tasks):
        return None
    return tasks[0]


def watch(env: AnyEnv, task: Task, steps: int, predict: Predict | None = None) -> Effect:
    """Play whole episodes on a copy of `env`, and compare what the wrappers show with what `task` did.

    Args:
        env: a single or vector env, for which `wrapped_task` gives `task`.
        task: the task under the wrappers.
        steps: about how many steps to play, over all lanes.
        predict: an agent's `predict`. Without it the actions are random.
    """
    env = copy.deepcopy(env)
    lanes = env.num_envs if isinstance(env, gym.vector.VectorEnv) else 1
    cores = [_Recorder(core) for core in _cores(env)]
    outside = _Record()
    env.action_space.seed(0)
    rng = np.random.default_rng(0)
    seen_outside: list[Array] = []
    seen_inside: list[Array] = []

    for episode in itertools.count():
        if episode >= len(KEEP_ACTION) and len(seen_outside) * lanes >= steps:
            break
        seed = episode * lanes
        obs, _ = env.reset(seed=seed)
        outside.seeds.append(seed)
        action = env.action_space.sample()
        for _ in range(task.clock.steps):
            seen_outside.append(np.array(obs, float).reshape(lanes, -1))
            seen_inside.append(np.concatenate([core.obs for core in cores]))
            if predict:
                action, _ = predict(obs)
            elif rng.random() >= KEEP_ACTION[episode % len(KEEP_ACTION)]:
                action = env.action_space.sample()
            obs, reward, terminated, truncated, _ = env.step(copy.copy(action))
            outside.add(action, reward, terminated)
            if np.any(terminated | truncated):
                break

    observed = np.concatenate(seen_outside)
    origins = _origins(observed, np.concatenate(seen_inside), task.observation_names)
    inside = [core.record for core in cores]
    same_actions = _same_actions(inside, outside)
    unchanged = (
        same_actions
        and origins == tuple(task.observation_names)
        and len(outside.rewards) == len(outside.seeds) * task.clock.steps
        and cores[0].record.seeds == outside.seeds
    )
    return Effect(observed, origins, same_actions, _reward_factor(inside, outside) if unchanged else None)


@dataclass
class _Record:
    """What passed one side of the wrappers: the seed of each reset, and flat arrays for each step."""

    seeds: list[int | None] = field(default_factory=list)
    actions: list[Array] = field(default_factory=list)
    rewards: list[Array] = field(default_factory=list)
    endings: list[Array] = field(default_factory=list)

    def add(self, action: Any, reward: Any, terminated: Any) -> None:
        self.actions.append(np.array(action, float).ravel())
        self.rewards.append(np.array(reward, float).ravel())
        self.endings.append(np.array(terminated).ravel())


class _Recorder:
    """Takes the place of an innermost env's `reset` and `step`, and notes what passes."""

    def __init__(self, core: Any) -> None:
        self.record = _Record()
        self.obs = np.empty((0, 0))
        """The latest observations, `(lanes, observations)`."""
        self._reset = core.reset
        self._step = core.step
        core.reset = self.reset
        core.step = self.step

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result = self._reset(seed=seed, options=options)
        if seed is not None:  # a vector env may also reset its lanes unasked, with no seed
            self.record.seeds.append(None if options else seed)
        self.obs = np.array(result[0], float, ndmin=2)
        return result

    def step(self, action: Any) -> Any:
        result = self._step(action)
        obs, reward, terminated, *_ = result
        self.record.add(action, reward, terminated)
        self.obs = np.array(obs, float, ndmin=2)
        return result


def _cores(env: AnyEnv) -> list[Any]:
    core = env.unwrapped
    if isinstance(core, gym.vector.SyncVectorEnv):
        return [lane.unwrapped for lane in core.envs]
    return [core]


def _origins(outside: Array, inside: Array, names: tuple[str, ...]) -> tuple[str | None, ...]:
    unclaimed = dict(zip(names, inside.T, strict=True))
    origins = []
    for column in outside.T:
        name = next((name for name, values in unclaimed.items() if np.array_equal(values, column)), None)
        origins.append(name)
        if name:
            del unclaimed[name]
    return tuple(origins)


def _same_actions(inside: list[_Record], outside: _Record) -> bool:
    if any(len(core.actions) != len(outside.actions) for core in inside):
        return False
    return np.array_equal(np.hstack([core.actions for core in inside]), outside.actions)


def _reward_factor(inside: list[_Record], outside: _Record) -> float | None:
    """None unless endings passed unchanged, and rewards at most scaled up and shifted."""
    if not np.array_equal(np.hstack([core.endings for core in inside]), outside.endings):
        return None
    paid = np.hstack([core.rewards for core in inside]).ravel()
    shown = np.ravel(outside.rewards)
    if np.allclose(shown, paid, rtol=ROUNDING, atol=0):
        return 1.0
    if not np.isfinite(shown).all() or not np.ptp(shown) or not np.ptp(paid):
        return None
    factor, shift = np.polyfit(paid, shown, deg=1)
    exact = np.allclose(shown, factor * paid + shift, rtol=ROUNDING, atol=ROUNDING * shown.std())
    return float(factor) if exact and factor > 0 else None
