"""`dqn`: Stable-Baselines3's DQN on a native `VecEnv`. Training needs the extra `dqn`; acting does not."""

from collections.abc import Mapping
from typing import Any

from ...envs import Task
from ...envs.core.tape import Array
from ..agent import EndRound
from ..course import needs_reference
from ..model_free import ModelFree
from ..sources import Source
from ..spaces import Actions, ActionType
from .network import QNetwork, check_network
from .settings import DQNSettings

TIMESTEPS = 1_000_000
MEASURED_TIMESTEPS = 500_000
"""Rewards that are measured against a reference have far less noise."""


class DQN(ModelFree):
    """A model-free deep Q-network, trained with squared loss and no discounting."""

    kind = "dqn"
    settings_type = DQNSettings
    settings: DQNSettings  # pyright: ignore[reportIncompatibleVariableOverride]

    def action_type_for(self, task: Task) -> ActionType:
        return "discrete" if self.settings.stock else super().action_type_for(task)

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if self.settings.stock and not task.discrete:
            raise ValueError("a stock dqn needs action_type='discrete'")

    def _default_timesteps(self, source: Source) -> int:
        return MEASURED_TIMESTEPS if needs_reference(source.task) else TIMESTEPS

    def _learn(self, env: Any, end_round: EndRound) -> None:
        source = self.source
        task = source.wrapped.task if source.wrapped else source.task
        actions = source.spaces.actions
        if task is None:
            raise ValueError("dqn needs a qdesk env; for any other, use td or Stable-Baselines3's own DQN")
        if not source.task and (actions is None or actions.type != "discrete" or actions.first != 0):
            raise ValueError(f"dqn needs discrete actions from 0, not {actions}")
        try:
            from .training import Progress, train
        except ModuleNotFoundError as error:
            raise ValueError(
                f"dqn needs {error.name}: install qdesk with the extra, pip install '.[dqn]'"
            ) from None

        def checkpoint(weights: dict[str, Array]) -> None:
            self.arrays = self.arrays | weights
            end_round()

        if not (self.log or self.settings.stock):
            self._choose_aids(source.task)
        course = self._course(source.task) if source.task else None
        progress = Progress(self.timesteps, rounds_ended=len(self.log), weights=self._learned(self.arrays))
        train(source, course, self.settings, self.round_seed(), progress, checkpoint)

    def _choose(self, obs: Array) -> Array:
        return QNetwork.of(self.arrays, self.settings).q_values(obs).argmax(axis=1)

    def _check_learned(self, arrays: Mapping[str, Array]) -> Actions:
        actions = len(QNetwork.of(arrays, self.settings).layers[-1].bias)
        check_network(arrays, self.settings, len(self.observation_names), actions)
        return Actions(type="discrete", size=actions)
