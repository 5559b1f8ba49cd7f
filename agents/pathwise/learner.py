"""The `pathwise` agent. The package's docstring is the guide to its parts."""

import math
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
from pydantic import Field

from ...envs import Task
from ...envs.core.config import unknown
from ...envs.core.tape import Array
from ...envs.markets import Replay
from ...envs.rollout import Episodes
from ..agent import Agent, EndRound
from ..baselines.table import tune_baselines
from ..fitted_q.network import Adam
from ..settings import Layers, Settings
from ..sources import Source
from ..spaces import Actions
from ..storage import Expected, check_arrays
from ..streams import TUNING, sample_size, stream
from .policy import Layout, Policy

UPDATES = 400
BATCH_STEPS = 20_000
"""By default an update takes episodes of about so many steps in all, and at least `LEAST_EPISODES`."""
LEAST_EPISODES = 128
TUNING_STEPS = 60_000
"""Of the episodes that tune the baselines, and pick the one to start from."""


class PathwiseSettings(Settings):
    hidden: Layers = (32, 32)
    batch: int | None = Field(
        default=None, ge=2, le=2**20, description="episodes in an update; by default, what suits the task"
    )
    learning_rate: float = Field(default=0.01, gt=0, le=1, description="Adam's, at its peak")
    ignore: tuple[str, ...] = Field(default=(), description="observations that the network does not get")
    device: str = Field(default="cpu", description="where torch works while it learns, such as 'cuda'")


class Pathwise(Agent):
    """Deep hedging: it minimises the task's own objective, by gradients through whole episodes.

    Learning needs torch, which is the extra `pathwise`. Acting does not.
    """

    kind = "pathwise"
    action_type = "continuous"
    settings_type = PathwiseSettings
    settings: PathwiseSettings
    _policy: Policy | None = None

    @property
    def policy(self) -> Policy:
        """The network and its head, over the agent's present weights."""
        weights = self.arrays["weights"]
        if self._policy is None or not np.may_share_memory(self._policy.network.levels, weights):
            self._policy = Policy(self.observation_names, Layout(**self.layout), weights)
        return self._policy

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if find_spec("torch") is None:
            raise ValueError("pathwise needs torch: install qdesk with the extra, pip install '.[pathwise]'")
        for name in self.settings.ignore:
            if name not in task.observation_names:
                raise ValueError(f"ignore: {unknown('observation', name, task.observation_names)}")

    def _default_timesteps(self, source: Source) -> int:
        return UPDATES * self._batch(source.task) * source.task.clock.steps if source.task else 0

    def _batch(self, task: Task) -> int:
        return self.settings.batch or max(BATCH_STEPS // task.clock.steps, LEAST_EPISODES)

    def _learn(self, env: Any, end_round: EndRound) -> None:
        if not isinstance(env, Task):
            raise ValueError("pathwise differentiates the rules of a qdesk env, which no wrapper may change")
        from .start import best_baseline, first_policy
        from .training import Schedule, train_round, working_on

        settings = self.settings
        task = env.replace(market=env.market.shuffled()) if isinstance(env.market, Replay) else env
        episodes = self._batch(task)
        updates = max(math.ceil(self.timesteps / (episodes * task.clock.steps)), settings.rounds)
        schedule = Schedule(updates, episodes, settings.rounds, settings.learning_rate)
        with working_on(settings.device) as device:
            if not self.log:
                tuning = Episodes(task, sample_size(task, TUNING_STEPS), stream(self.seed, TUNING)).keep()
                baseline = best_baseline(tuning, tune_baselines(tuning))
                rng = np.random.default_rng(self.round_seed())
                self._begin_with(
                    first_policy(task, baseline, tuning, settings.hidden, settings.ignore, rng, device)
                )
                end_round()
            if (steps := self.policy.layout.steps) != task.clock.steps:
                raise ValueError(f"the agent learned on {steps} steps, not {task.clock.steps}")
            while not self.finished:
                rng = np.random.default_rng(self.round_seed())
                train_round(task, self.policy, Adam(**self.arrays), schedule, len(self.log), rng, device)
                end_round()

    def _begin_with(self, policy: Policy) -> None:
        weights = policy.weights
        self.layout = policy.layout.model_dump(mode="json")
        self.arrays = Adam(weights, np.zeros_like(weights), np.zeros_like(weights))._asdict()

    def _act(self, obs: Array) -> Array:
        return self.policy(obs)

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions:
        layout = Layout(**self.layout)
        check_arrays(arrays, dict.fromkeys(Adam._fields, Expected((layout.size,), np.float32)))
        return Actions(type="continuous", size=layout.head.instruments)
