"""Where experience comes from: a task, a task behind wrappers that change it, or any Gymnasium env."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym

from ..envs import TASKS, SingleEnv, Task, VectorEnv, make_task
from .spaces import Spaces
from .wrappers import AnyEnv, Effect, watch, wrapped_task

WATCHED_STEPS = 20_000
"""Of random play through a qdesk env's wrappers, before they are judged to change nothing."""


@dataclass(frozen=True)
class Wrapped:
    """A `task` under wrappers, with their `effect` on it."""

    task: Task
    effect: Effect


@dataclass(frozen=True)
class Source:
    """What `learn` was given, and what it amounts to.

    Attributes:
        env: a task where the learner may play it on lanes of its own; or else the env or id as given.
        spaces: the observations and actions.
        wrapped: for a qdesk env whose wrappers must be played, what is under them.
        skipped: a wrapped env that `env` stands for, because its wrappers seemed to change nothing.
    """

    env: Task | AnyEnv | str
    spaces: Spaces
    wrapped: Wrapped | None = None
    skipped: AnyEnv | None = None

    @property
    def task(self) -> Task | None:
        return self.env if isinstance(self.env, Task) else None

    def with_control_variate(self) -> "Source":
        """This source with less noise in its rewards, if its market allows that and its env does not say."""
        task = self.task
        if task and task.known_moments and "control_variate" not in task.config.model_fields_set:
            return replace(self, env=task.replace(control_variate=True))
        return self

    def lanes(self, count: int) -> gym.vector.VectorEnv[Any, Any, Any]:
        """The env in `count` lanes. A vector env that was given keeps its own."""
        env = self.env
        if isinstance(env, Task):
            return VectorEnv(env, count)
        if isinstance(env, str):
            return gym.make_vec(env, count)
        if isinstance(env, gym.Env):
            return gym.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * count)
        return env


def source_of(env: object, *, skip_wrappers: bool = True) -> Source:
    """The source behind a task, an env or an env's id.

    Args:
        env: what the user gave.
        skip_wrappers: whether a qdesk env stands for its task where its wrappers seem to change nothing.
    """
    if isinstance(env, str):
        return source_of(make_task(env)) if env in TASKS else _registered(env)
    if isinstance(env, SingleEnv | VectorEnv):
        env = env.task
    if isinstance(env, Task):
        return Source(env, Spaces.of_task(env))
    if not isinstance(env, gym.Env | gym.vector.VectorEnv):
        raise ValueError(f"expected a Gymnasium env, its id or a qdesk task, not {type(env).__name__}")

    spaces = _spaces(env)
    task = wrapped_task(env)
    if task is None:
        return Source(env, spaces)
    effect = watch(env, task, WATCHED_STEPS)
    own = Spaces.of_task(task)
    same_spaces = (
        own.shape == spaces.shape and own.actions and spaces.actions and own.actions.match(spaces.actions)
    )
    if skip_wrappers and same_spaces and effect.reward_factor:
        if effect.reward_factor != 1:
            task = task.replace(reward_scale=task.reward_scale / effect.reward_factor)
        return Source(task, own, skipped=env)
    names = tuple(origin or name for origin, name in zip(effect.origins, spaces.names, strict=True))
    return Source(env, spaces.model_copy(update={"names": names}), Wrapped(task, effect))


def _registered(env_id: str) -> Source:
    try:
        env = gym.make(env_id)
    except gym.error.UnregisteredEnv as error:
        raise ValueError(str(error)) from None
    return source_of(env) if wrapped_task(env) else Source(env_id, _spaces(env))


def _spaces(env: AnyEnv) -> Spaces:
    if isinstance(env, gym.Env):
        return Spaces.of_gymnasium(env.observation_space, env.action_space)
    return Spaces.of_gymnasium(env.single_observation_space, env.single_action_space)
