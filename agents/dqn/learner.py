"""`dqn`: Stable-Baselines3's DQN on a native `VecEnv`. Training needs the extra `dqn`; acting does not."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...envs import Task
from ...envs.core.tape import Array
from ..agent import Agent, Settings


class DQNSettings(Settings):
    """docs/agents.md explains each setting. With `stock`, all but `timesteps` and `rounds` are SB3's own."""

    rounds: int = Field(default=20, ge=1, le=10_000)
    stock: bool = False
    lanes: int = Field(default=256, ge=1, le=65_536)
    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        default=(64, 64), min_length=1, max_length=8
    )
    batch: int = Field(default=512, ge=1, le=65_536)
    learning_rate: float = Field(default=0.01, gt=0, le=1)
    buffer: int = Field(default=400_000, ge=1, le=20_000_000)
    target_every: int = Field(default=10, ge=1)
    exploitation: float = Field(default=0.7, ge=0, le=1)


class DQN(Agent):
    """A model-free deep Q-network, trained with squared loss and no discounting."""

    kind, settings_type = "dqn", DQNSettings
    settings: Any

    def _learn(self, env: Any, end_round: Callable[..., None]) -> None:
        if not isinstance(env, Task) or not env.discrete:
            raise ValueError("dqn needs a qdesk env with action_type='discrete' and no wrappers")
        try:
            from .training import train
        except ModuleNotFoundError as error:
            raise ValueError(
                f"dqn needs {error.name}: install qdesk with the extra, pip install '.[dqn]'"
            ) from None
        names = list(env.observation_names)
        self.layout = {
            "names": names,
            "shape": [len(names)],
            "timesteps": self.settings.timesteps or 1_000_000,
        }

        def checkpoint(weights: dict[str, Array]) -> bool:
            self.arrays = weights
            end_round()
            return self.finished

        train(
            env,
            self.settings,
            self.layout["timesteps"],
            self._round_seed(),
            self.arrays,
            len(self.log),
            checkpoint,
        )

    def _act(self, obs: Array) -> Array:
        values, weights = np.asarray(obs, np.float32), list(self.arrays.values())
        if not self.settings.stock:
            centre, unit, *weights = weights
            values = (values - centre) / unit
        for k in range(0, len(weights), 2):
            values = (np.maximum(values, 0) if k else values) @ weights[k].T + weights[k + 1]
        return values.argmax(axis=1)
