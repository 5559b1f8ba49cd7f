"""Find the task in whatever `compare` was given: an id, a task, or a Gymnasium or SB3 env with wrappers."""

import copy
import sys
from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorWrapper

from ...envs import SingleEnv, Task, VectorEnv, make_task
from .gym_wrappers import Wrapped, refusal, through
from .view import View

_SB3 = "stable_baselines3"
"""It takes seconds to import, and no env can be one of its own until the user has done so."""


def view_of(env: object) -> View:
    """The task behind an env, and what the env's wrappers do to it. The env is left as it is."""
    if isinstance(env, str | Task):
        return View(make_task(env))
    if _SB3 in sys.modules and (view := _sb3_view(env)):
        return view
    return _gymnasium(env).view


def _gymnasium(env: object) -> Wrapped:
    if isinstance(env, SingleEnv | VectorEnv):
        return Wrapped(View(env.task), env)
    if isinstance(env, SyncVectorEnv):
        return Wrapped(_shared_view(env.envs), env)
    if isinstance(env, gym.Wrapper | VectorWrapper):
        inner = _gymnasium(env.env)
        return inner if _only_records(env) else through(env, inner)
    raise ValueError(
        "compare takes a run, or a qdesk task, env or env id that lives in this process, "
        f"not {type(env).__name__}"
    )


def _only_records(wrapper: object) -> bool:
    """Whether a wrapper is known to change nothing, and must not be played because it writes or draws."""
    known: list[type] = [gym.wrappers.RecordVideo, gym.wrappers.HumanRendering]
    if _SB3 in sys.modules:
        from stable_baselines3.common.monitor import Monitor

        known.append(Monitor)
    return type(wrapper) in known


def _shared_view(lanes: Sequence[gym.Env[object, object]]) -> View:
    """The first lane's view, if the others are the same env."""
    view = _gymnasium(lanes[0]).view
    for lane in lanes[1:]:
        core = lane.unwrapped
        same_task = isinstance(core, SingleEnv) and core.task.config == view.task.config
        if not same_task or str(lane) != str(lanes[0]):
            raise ValueError("this vector env's lanes differ in settings or wrappers; pass one of them")
    return view


def _sb3_view(env: object) -> View | None:
    from stable_baselines3.common import vec_env

    from ...envs.sb3 import SB3VecEnv

    if isinstance(env, SB3VecEnv):
        return View(env.task)
    if isinstance(env, vec_env.DummyVecEnv):
        return _shared_view(env.envs)
    if not isinstance(env, vec_env.VecEnvWrapper):
        return None
    view = view_of(env.venv)
    if type(env) in (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder):
        return view
    if type(env) is vec_env.VecNormalize:
        frozen = copy.deepcopy(env)  # its statistics, without its env
        return view.seen_through(lambda obs: np.asarray(frozen.normalize_obs(obs)))
    raise refusal(type(env).__name__, "may change observations or actions")
