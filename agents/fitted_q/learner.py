"""The `fitted-q` agent. The package's docstring is the guide to its parts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from ...envs import Task
from ...envs.core.tape import Array
from ..agent import Agent, EndRound
from ..settings import Layers, Settings
from ..sources import Source
from ..spaces import Actions
from ..storage import check_arrays
from ..streams import TUNING, stream
from .acting import act
from .grid import PlannableTask
from .limits import refusal
from .model import Layout, Model, expected_arrays
from .stance import tune_stance, update_aversion
from .sweep import first_model
from .training import Schedule, train_round

TIMESTEPS = 3_000_000
"""With one instrument. Each step costs so much more with others that this is divided by their count cubed."""


class FittedQSettings(Settings):
    hidden: Layers = (48, 48)
    batch: int = Field(default=1024, ge=1, le=65_536, description="about how many steps make an update")
    learning_rate: float = Field(default=0.005, gt=0, le=1, description="Adam's, which fades to zero")
    weight_decay: float = Field(default=0, ge=0, le=1, description="pulls the network back towards round 0")
    ignore: tuple[str, ...] = Field(
        default=("price_move",), description="observations that the network does not get"
    )


class FittedQ(Agent):
    """The agent for continuous features and for terminal objectives. It plans with the task's cost rules."""

    kind = "fitted-q"
    action_type = "continuous"
    settings_type = FittedQSettings
    settings: FittedQSettings

    @property
    def learned(self) -> bool:
        return bool(self.log)  # even round 0 is a regression on paths, not a classical rule

    @property
    def model(self) -> Model:
        """The agent's layout and arrays, as typed records."""
        return Model.of(self.observation_names, self._layout, self.arrays)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(**self.layout)

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if reason := refusal(task):
            raise ValueError(f"fitted-q {reason}")

    def _default_timesteps(self, source: Source) -> int:
        return TIMESTEPS // source.task.instruments**3 if source.task else 0

    def _learn(self, env: Any, end_round: EndRound) -> None:
        if not isinstance(env, Task):
            raise ValueError("fitted-q plans with the cost rules of a qdesk env, which no wrapper may change")
        task = cast(PlannableTask, env)  # check_task has seen to that
        with threadpool_limits(1):  # small products gain nothing from threads, and sums would vary with them
            if self.log:
                self._check_same_grid(task)
            else:
                self._start(task)
                end_round()
            while not self.finished:
                self._round(task)
                end_round()

    def _start(self, task: PlannableTask) -> None:
        rng = np.random.default_rng(self.round_seed())
        model = first_model(task, self.settings.hidden, self.settings.ignore, rng)
        self._layout = model.layout
        self.layout = model.layout.model_dump()
        self.arrays = model.grid._asdict() | model.learned._asdict()

    def _check_same_grid(self, task: Task) -> None:
        """A checkpoint's tables hold a column for each step, over positions between given limits."""
        model = self.model
        if model.layout.steps != task.clock.steps:
            raise ValueError(f"the agent learned on {model.layout.steps} steps, not {task.clock.steps}")
        if not np.allclose(model.grid.limits, task.limits):
            limits = model.grid.limits.tolist()
            raise ValueError(f"the agent learned on positions within {limits}, not {task.limits.tolist()}")

    def _round(self, task: PlannableTask) -> None:
        settings = self.settings
        model = self.model
        number = len(self.log)
        rng = np.random.default_rng(self.round_seed())
        schedule = Schedule(
            timesteps=self.timesteps,
            rounds=settings.rounds,
            batch=settings.batch,
            learning_rate=settings.learning_rate,
            weight_decay=settings.weight_decay,
        )
        train_round(model, task, schedule, number, rng)
        if model.has_variance:
            update_aversion(model, task, rng)
            if number == settings.rounds:
                tune_stance(model, task, stream(self.seed, TUNING))

    def _act(self, obs: Array) -> Array:
        return act(self.model, obs)

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions:
        check_arrays(arrays, expected_arrays(self.observation_names, self._layout))
        model = Model.of(self.observation_names, self._layout, arrays)
        if model.aversion.deviation <= 0 or (np.diff(model.grid.limits) <= 0).any():
            raise ValueError("its s.d. of cost, and the range of its positions, must be above zero")
        if model.grid.grid.min() < 0 or model.grid.grid.max() > 1:
            raise ValueError("its grid of positions passes their limits")
        return Actions(type="continuous", size=len(self._layout.held))
