"""One episode at a time, as a `gymnasium.Env`."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ..core import ledger
from ..core.batch import Supply
from ..core.compiled import entry_point
from ..core.tape import Array
from ..core.task import Task


class SingleEnv(gym.Env[Array, Any]):
    """A task as a Gymnasium env. The task's docstring is the manual."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 4}  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(self, task: Task, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        self.task, self.render_mode = task, render_mode
        self.observation_names = task.observation_names
        self.observation_space, self.action_space = task.observation_space(), task.action_space()
        self._supply = Supply(task, 1)
        self._parameters = task.parameters.copy()
        self._packed, self._episode = np.empty((0, 0, 0)), 0
        self._parameters["t"] = task.clock.steps
        self._plain_action = int if task.discrete else None
        self._extras = task.instruments > 1 or render_mode is not None
        self._trail: list[dict[str, Any]] = []
        self._bind()

    def _bind(self) -> None:
        self._state = self._parameters["lane"][0]
        self._obs = self._parameters["seen"][0, : len(self.observation_names), 0]
        self._kernel = entry_point(self.task.rules.step_one, self._parameters, self._packed, 0.0, 0)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kernel": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._bind()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
            self._supply.restart()
        self._packed, self._episode = self._supply.take(1, self.np_random)
        _, position, cost, _ = self._kernel(self._parameters, self._packed, 0.0, self._episode)
        info = {"position": position, "cost": cost}
        if self._extras:
            self._trail = []
            self._extend(info)
        return self._obs.copy(), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        reward, position, cost, done = self._kernel(
            self._parameters,
            self._packed,
            action if type(action) is self._plain_action else self._read(action),
            -1,
        )
        if reward != reward:
            if done:
                raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
            raise self.task.refuse(action)
        info = {"position": position, "cost": cost}
        if self._extras:
            self._extend(info)
        return self._obs.copy(), reward, done, False, info

    def _read(self, action: Any) -> float:
        try:
            if type(action) is np.int64:
                return float(action)
            if self._plain_action or self.task.instruments == 1:
                return np.asarray(action).item() + 0.0
            order, self._state[ledger.SECOND_ORDER, 0] = np.asarray(action, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"the action must fit {self.action_space}, not {action!r:.80}") from None
        return order

    def _extend(self, info: dict[str, Any]) -> None:
        if self.task.instruments > 1:
            info["option_position"] = float(self._state[ledger.SECOND, 0])
        self._trail.append(info.copy())

    def tape(self) -> dict[str, Array]:
        """The current episode's whole tape, future included: for checks and pictures, never for a policy."""
        if not self._packed.size:
            raise gym.error.ResetNeeded("there is no episode yet: call reset() first")
        names = self.task.columns + self.task.features
        return {name: self._packed[:, names.index(name), self._episode].copy() for name in names}

    def summary(self) -> dict[str, float]:
        """The finished episode's cost in currency and in the desk's other units."""
        tape, cost = self.tape(), self._state[ledger.COST]
        if self._parameters["t"][0] < self.task.clock.steps:
            raise ValueError("summary() needs a finished episode")
        measures = self.task.measures({name: column[:, None] for name, column in tape.items()}, cost)
        return {name: value.item() for name, value in ({"cost": cost} | measures).items()}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from .render import picture

        return picture(self.task.name, self.tape(), self._trail)
