"""One episode at a time, as a `gymnasium.Env`."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy import ndarray  # by name, since looking it up in NumPy is a twentieth of a step

from ..core.compiled import entry_point
from ..core.engine import DrivenOne
from ..core.layout import ACCOUNT
from ..core.named import shaped
from ..core.stages import CONTINUOUS, DISCRETE, START
from ..core.supply import Supply
from ..core.tape import Array, Tape
from ..core.task import Task
from .spec import with_length

Info = dict[str, float]


class SingleEnv(gym.Env[Array, Any]):
    """A task as a Gymnasium env. `help(env)` shows the task's manual and settings."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 4}  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(self, task: Task, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        self.task = task
        self.render_mode = render_mode
        self.observation_names = task.observation_names
        self.observation_space = task.observation_space()
        self.action_space = task.action_space()
        self.__doc__ = task.__doc__
        self._spec: EnvSpec | None = None
        self._supply = Supply(task, 1)
        self._packed = np.empty((0, 0, 0))
        self._episode = 0
        self._parameters = task.parameters.copy()
        self._parameters["t"] = task.clock.steps  # no episode is running
        self._request = DISCRETE if task.discrete else CONTINUOUS
        self._plain_action = int if task.discrete else None
        self._takes_one_number = task.action_size == 1
        self._position_name, _, *self._further_names = task.info_rows
        self._has_extras = bool(self._further_names) or render_mode is not None
        self._trail: list[Info] = []
        self.engine = task.engine()
        self._bind()

    def _bind(self) -> None:
        self._lane = self._parameters["lane"][0, :, 0]
        self._obs = self._parameters["seen"][0, : len(self.observation_names), 0]
        self._kernel = entry_point(self.task.kernels.advance_one, self._parameters, self._packed, 0.0, START)
        if self.engine:
            self._kernel = DrivenOne(self.engine, self._kernel, self._parameters, self.task.layout)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_kernel": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._spec = spec and with_length(spec, self.task.clock.steps)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Info]:
        """Start an episode. `options` set any of the drawn terms, for this episode alone."""
        chosen = self.task.draws.chosen(options, 1) if options else None
        if seed is not None:
            super().reset(seed=seed)
        if chosen:
            self._packed, self._episode = self._supply.take_on_terms(1, self.np_random, chosen)
        else:
            self._packed, self._episode = self._supply.take(1, self.np_random)
        _, position, cost, _ = self._kernel(self._parameters, self._packed, self._episode, START)
        info = {self._position_name: position, "cost": cost}
        if self._has_extras:
            self._trail = []
            self._extend(info)
        return self._obs.copy(), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        kind = type(action)
        try:  # the usual kinds are read here, since a call would be a fifteenth of a step
            if kind is self._plain_action:
                order = action
            elif kind is ndarray and self._takes_one_number:
                order = action.item() + 0.0  # the sum refuses text
            else:
                order = self._read(action)
        except (TypeError, ValueError):
            raise ValueError(f"the action must fit {self.action_space}, not {action!r:.80}") from None
        reward, position, cost, done = self._kernel(self._parameters, self._packed, order, self._request)
        if reward != reward:  # NaN, the kernel's refusal
            if done:
                raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
            raise self.task.refuse(action)
        info = {self._position_name: position, "cost": cost}
        if self._has_extras:
            self._extend(info)
        return self._obs.copy(), reward, done, False, info

    def _read(self, action: Any) -> float:
        """The action's first number. Any others go straight into the lane."""
        if self._takes_one_number:
            return float(action) if type(action) is np.int64 else np.asarray(action).item() + 0.0
        orders = np.asarray(action, dtype=float).reshape(self.task.action_size)
        self._lane[self.task.layout.action] = orders
        return orders.item(0)

    def _extend(self, info: Info) -> None:
        for name in self._further_names:
            info[name] = self._lane.item(self.task.info_rows[name])
        if self.render_mode:
            self._trail.append(info.copy())

    def tape(self) -> Tape:
        """The current episode's whole tape, future included: for checks and pictures, never for a policy."""
        if not self._packed.size:
            raise gym.error.ResetNeeded("there is no episode yet: call reset() first")
        names = self.task.columns + self.task.features
        return {name: self._packed[:, names.index(name), self._episode].copy() for name in names}

    def summary(self) -> dict[str, float]:
        """The finished episode's cost in currency and in the desk's other units."""
        tape = {name: column[:, None] for name, column in self.tape().items()}
        if self._parameters["t"][0] < self.task.clock.steps:
            raise ValueError("summary() needs a finished episode")
        layout = self.task.layout
        lane = self._lane[:, None]
        cost = lane[ACCOUNT.cost]
        measures = self.task.measures(tape, cost, shaped(layout.shape.state, iter(lane[layout.state])))
        return {name: value.item() for name, value in ({"cost": cost} | measures).items()}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self.engine:
            return self.engine.picture()
        from .render import picture

        positions = [info[self._position_name] for info in self._trail]
        return picture(self.task.name, self.tape(), positions, [info["cost"] for info in self._trail])
