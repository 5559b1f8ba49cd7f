"""What an agent observes and does. It is saved with the agent, which goes on only where it is the same."""

import math
from typing import Any, Literal, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, model_validator

from ..envs import Task
from ..storage.envelope import Record

ActionType = Literal["discrete", "continuous"]


class Actions(Record):
    """`size` choices numbered from `first`; or, if continuous, `size` numbers."""

    type: ActionType
    size: int = Field(ge=1)
    first: int = 0
    levels: tuple[float, ...] | None = None
    """What the choices stand for, where a task says so."""

    @classmethod
    def of(cls, space: gym.Space[Any], task: Task | None = None) -> Self:
        """The actions of one lane's `space`. `task` gives their meaning, if they are its own."""
        if not isinstance(space, gym.spaces.Discrete):
            return cls(type="continuous", size=math.prod(space.shape or ()))
        levels = None if task is None else tuple(task.levels.tolist())
        return cls(type="discrete", size=int(space.n), first=int(space.start), levels=levels)

    def match(self, other: "Actions") -> bool:
        """Whether the two are the same, as far as both say."""
        if (self.type, self.size, self.first) != (other.type, other.size, other.first):
            return False
        return self.levels is None or other.levels is None or self.levels == other.levels

    def __str__(self) -> str:
        if self.levels:
            return f"{self.size} discrete actions at levels {', '.join(f'{x:g}' for x in self.levels)}"
        return f"{self.size} {self.type} actions" + (f" from {self.first}" if self.first else "")


class Spaces(Record):
    """The `names` of the numbers in one observation, its `shape`, and the `actions`."""

    names: tuple[str, ...] = Field(min_length=1)
    shape: tuple[int, ...]
    actions: Actions | None
    """None in a file of format 1, which did not record them."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if math.prod(self.shape) != len(self.names):
            raise ValueError(f"{len(self.names)} names do not fit observations of shape {self.shape}")
        return self

    @classmethod
    def of_task(cls, task: Task) -> Self:
        names = tuple(task.observation_names)
        return cls(names=names, shape=(len(names),), actions=Actions.of(task.action_space(), task))

    @classmethod
    def of_gymnasium(cls, observations: gym.Space[Any], actions: gym.Space[Any]) -> Self:
        """For one lane of any env. A lone whole number is called `state`; others are x0, x1 and so on."""
        if isinstance(observations, gym.spaces.Discrete):
            return cls(names=("state",), shape=(), actions=Actions.of(actions))
        shape = (len(observations),) if isinstance(observations, gym.spaces.Tuple) else observations.shape
        if shape is None:
            raise ValueError(f"an observation must be numbers, not {observations}; use FlattenObservation")
        names = tuple(f"x{k}" for k in range(math.prod(shape)))
        return cls(names=names, shape=shape, actions=Actions.of(actions))

    def check_same(self, env: "Spaces") -> None:
        """Refuse an env whose observations or actions are not the ones that the agent learned on."""
        if (self.names, self.shape) != (env.names, env.shape):
            raise ValueError(
                f"the agent learned on observations {list(self.names)}, but this env has {list(env.names)}"
            )
        if self.actions and env.actions and not self.actions.match(env.actions):
            raise ValueError(f"the agent learned on {self.actions}, but this env has {env.actions}")

    def rows(self, obs: Any) -> tuple[np.ndarray, bool]:
        """One observation or a batch as `(rows, observations)`, and whether it was only one."""
        given = np.asarray(obs)
        if isinstance(obs, tuple):  # Gymnasium batches a tuple part by part
            given = given.T
        if self.shape not in (given.shape, given.shape[1:]):
            raise ValueError(f"expected observations {list(self.names)}, not an array of shape {given.shape}")
        if not np.isfinite(given).all():
            raise ValueError("observations must be finite")
        return given.reshape(-1, len(self.names)), given.shape == self.shape
