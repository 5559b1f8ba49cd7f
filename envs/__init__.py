"""Gymnasium environments for selling a block and hedging a derivative. Importing this registers them."""

from functools import partial
from typing import Any

import gymnasium as gym

from .adapters.single import SingleEnv
from .adapters.vector import VectorEnv
from .core.config import unknown
from .core.task import Task
from .hedging import Hedging
from .liquidation import Liquidation

__all__ = ["TASKS", "Hedging", "Liquidation", "SingleEnv", "Task", "VectorEnv", "make_task"]

TASKS: dict[str, Any] = {"qdesk/Liquidation-v0": Liquidation, "qdesk/Hedging-v0": Hedging}


def make_task(env: str | Task, /, **settings: Any) -> Task:
    """The task behind an env id, or a given task, with `settings` applied."""
    if isinstance(env, Task):
        return env.replace(**settings) if settings else env
    if env not in TASKS:
        raise ValueError(unknown("env id", env, list(TASKS)))
    return TASKS[env](**settings)


def _single(env: str, /, render_mode: str | None = None, **settings: Any) -> SingleEnv:
    return SingleEnv(make_task(env, **settings), render_mode)


def _vector(env: str, /, **settings: Any) -> VectorEnv:
    own = {key: settings.pop(key) for key in ("num_envs", "autoreset_mode", "render_mode") if key in settings}
    return VectorEnv(make_task(env, **settings), **own)


# Entry points are module attributes named by strings, so that an env's spec serialises to JSON.
for _id, _task in TASKS.items():
    globals()[f"make_{_task.name}"] = partial(_single, _id)
    globals()[f"make_{_task.name}_vec"] = partial(_vector, _id)
    gym.register(
        _id,
        entry_point=f"{__name__}:make_{_task.name}",
        vector_entry_point=f"{__name__}:make_{_task.name}_vec",
        disable_env_checker=True,  # the envs check actions and the order of calls themselves, at less cost
        order_enforce=False,
    )
