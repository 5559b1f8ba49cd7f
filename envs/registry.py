"""Tasks by their Gymnasium ids."""

from typing import TypeVar

import gymnasium as gym
from gymnasium.envs.registration import parse_env_id

from ..storage.config import unknown
from .adapters.single import SingleEnv
from .adapters.vector import VectorEnv
from .core.task import Task

TaskType = TypeVar("TaskType", bound=type[Task])

TASKS: dict[str, type[Task]] = {}
ENTRY_POINTS: dict[str, "SingleMaker | VectorMaker"] = {}
"""`qdesk.envs` offers these as attributes: a spec names them by strings, and so serialises to JSON."""


def make_task(env: str | Task, /, **settings: object) -> Task:
    """The task behind an env id, or a given task, with `settings` applied."""
    if isinstance(env, Task):
        return env.replace(**settings) if settings else env
    if env not in TASKS:
        raise ValueError(unknown("env id", env, TASKS))
    return TASKS[env](**settings)


class SingleMaker:
    """What `gym.make` calls. It reads `metadata` first, to offer the render modes that wrappers add."""

    metadata = SingleEnv.metadata

    def __init__(self, task_type: type[Task]) -> None:
        self.task_type = task_type

    def __call__(self, /, render_mode: str | None = None, **settings: object) -> SingleEnv:
        return SingleEnv(self.task_type(**settings), render_mode)


class VectorMaker:
    """What `gym.make_vec` calls."""

    def __init__(self, task_type: type[Task]) -> None:
        self.task_type = task_type

    def __call__(
        self,
        /,
        num_envs: int = 1,
        autoreset_mode: gym.vector.AutoresetMode | str = gym.vector.AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: object,
    ) -> VectorEnv:
        task = self.task_type(**settings)
        return VectorEnv(task, num_envs, autoreset_mode, render_mode, max_episode_steps)


def register_task(task_type: TaskType) -> TaskType:
    """A class decorator, after which `gym.make`, `gym.make_vec` and run configs know the task's `id`."""
    namespace, name, version = parse_env_id(task_type.id)
    maker = f"make_{name.lower()}"
    if namespace != "qdesk" or version:
        maker += f"_{namespace}_v{version}"
    TASKS[task_type.id] = task_type
    ENTRY_POINTS[maker] = SingleMaker(task_type)
    ENTRY_POINTS[f"{maker}_vec"] = VectorMaker(task_type)
    gym.register(
        task_type.id,
        entry_point=f"{__package__}:{maker}",
        vector_entry_point=f"{__package__}:{maker}_vec",
        disable_env_checker=True,  # the envs check actions and the order of calls themselves, at less cost
        order_enforce=False,
    )
    return task_type
