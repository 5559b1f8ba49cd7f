"""`dqn`: Stable-Baselines3's DQN on a native `VecEnv`. Training needs the extra `dqn`; acting does not."""

from collections.abc import Mapping
from typing import Any

from ...envs.core.tape import Array
from ..agent import Agent, EndRound
from ..sources import Source
from ..spaces import Actions
from .network import QNetwork, check_network
from .settings import DQNSettings

TIMESTEPS = 1_000_000


class DQN(Agent):
    """A model-free deep Q-network, trained with squared loss and no discounting."""

    kind = "dqn"
    action_type = "discrete"
    settings_type = DQNSettings
    settings: DQNSettings

    def _default_timesteps(self, source: Source) -> int:
        return TIMESTEPS

    def _learn(self, env: Any, end_round: EndRound) -> None:
        source = self.source
        task = source.wrapped.task if source.wrapped else source.task
        actions = source.spaces.actions
        if task is None:
            raise ValueError("dqn needs a qdesk env; for any other, use td or Stable-Baselines3's own DQN")
        if actions is None or actions.type != "discrete" or actions.first != 0:
            raise ValueError(f"dqn needs discrete actions from 0, not {actions}")
        try:
            from .training import Progress, train
        except ModuleNotFoundError as error:
            raise ValueError(
                f"dqn needs {error.name}: install qdesk with the extra, pip install '.[dqn]'"
            ) from None

        def checkpoint(weights: dict[str, Array]) -> None:
            self.arrays = weights
            end_round()

        progress = Progress(self.timesteps, rounds_ended=len(self.log), weights=self.arrays)
        train(source, task.clock.steps, self.settings, self.round_seed(), progress, checkpoint)

    def _act(self, obs: Array) -> Array:
        return QNetwork.of(self.arrays, self.settings).q_values(obs).argmax(axis=1)

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions:
        actions = len(QNetwork.of(arrays, self.settings).layers[-1].bias)
        check_network(arrays, self.settings, len(self.observation_names), actions)
        return Actions(type="discrete", size=actions)
