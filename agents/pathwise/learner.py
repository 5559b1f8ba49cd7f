"""The `pathwise` agent. The package's docstring is the guide to its parts."""

import math
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from pydantic import Field

from ...envs import Task
from ...envs.core.tape import Array
from ...envs.markets import Replay
from ...envs.rollout import Episodes
from ...storage.config import unknown
from ..agent import Agent, EndRound
from ..baselines.table import tune_baselines
from ..baselines.tuning import Tuned
from ..fitted_q.network import Adam
from ..settings import Layers, Rounds, Settings
from ..sources import Source
from ..spaces import Actions
from ..storage import Expected, check_arrays
from ..streams import TUNING, VALIDATION, independent_episodes, sample_size, stream
from .lots import for_practice, in_best_lots
from .policy import Layout, Policy
from .tail import is_far_tail

UPDATES = 400
BATCH_STEPS = 20_000
"""By default an update takes episodes of about so many steps in all."""
MOST_BATCH_STEPS = 50_000
"""It takes more, up to this, to have as many episodes as the next three ask for."""
LEAST_EPISODES = 128
TERMINAL_EPISODES = 900
"""A terminal objective judges each episode only once, so its gradient is noisier."""
TAIL_EPISODES = 25
"""Beyond a CVaR's level."""
FAR_TAIL_EPISODES = 150
MOST_FAR_TAIL_STEPS = 160_000
"""Where only the tail is differentiated, an update has time to play for a larger one."""
HIDDEN = (32, 16)
EXTREME_HIDDEN = (48, 24)
EXTREME_LEVEL = 0.975
"""From this level of a CVaR, the best band turns too sharply with the cost so far for the smaller network."""
TUNING_STEPS = 60_000
JUDGING_STEPS = 200_000
"""Of the episodes that tune the baselines, and of those that pick the one to start from."""
VALIDATION_STEPS = 800_000
"""More than other agents take, since late rounds differ by little."""


class PathwiseSettings(Settings):
    rounds: Rounds = 5
    hidden: Layers | None = Field(default=None, description="layer widths; by default, what suits the task")
    batch: int | None = Field(
        default=None, ge=2, le=2**20, description="episodes in an update; by default, what suits the task"
    )
    learning_rate: float = Field(default=0.02, gt=0, le=1, description="Adam's, at its peak")
    ignore: tuple[str, ...] = Field(default=(), description="observations that the network does not get")
    trust: tuple[str, ...] = Field(default=(), description="observations that skip screening on real data")
    device: str = Field(default="cpu", description="where torch works while it learns, such as 'cuda'")


class Pathwise(Agent):
    """Deep hedging: it minimises the task's own objective, by gradients through whole episodes.

    Learning needs torch, which is the extra `pathwise`. Acting does not.
    """

    kind = "pathwise"
    action_type = "continuous"
    settings_type = PathwiseSettings
    settings: PathwiseSettings
    tuned: Tuned | None = None
    """The baselines' parameters, if they have been tuned already. Otherwise the agent tunes them."""
    proven: Sequence[str] = ()
    """Observations that are known to predict the price, which the network gets without screening."""
    _policy: Policy | None = None

    @property
    def policy(self) -> Policy:
        """The network and its head, over the agent's present weights."""
        weights = self.arrays["weights"]
        if self._policy is None or not np.may_share_memory(self._policy.network.levels, weights):
            self._policy = Policy(self.observation_names, Layout(**self.layout), weights)
        return self._policy

    def check_task(self, task: Task) -> None:
        if task.declared.engine_orders:
            raise ValueError(f"pathwise needs a step that has a gradient, which {task.id}'s has not; use dqn")
        super().check_task(task)
        if find_spec("torch") is None:
            raise ValueError("pathwise needs torch: install qdesk with the extra, pip install '.[pathwise]'")
        for name in self.settings.ignore:
            if name not in task.observation_names:
                raise ValueError(f"ignore: {unknown('observation', name, task.observation_names)}")

    def episodes(self, task: Task, name: str) -> Episodes:
        if name != "validation":
            return super().episodes(task, name)
        return Episodes(task, sample_size(task, VALIDATION_STEPS), stream(self.seed, VALIDATION)).keep()

    def _default_timesteps(self, source: Source) -> int:
        return UPDATES * self._batch(source.task) * source.task.clock.steps if source.task else 0

    def _batch(self, task: Task) -> int:
        """The episodes in one update."""
        if self.settings.batch:
            return self.settings.batch
        steps = task.clock.steps
        objective = task.config.objective
        wanted = max(BATCH_STEPS // steps, TERMINAL_EPISODES if objective.terminal else LEAST_EPISODES)
        if is_far_tail(task):
            affordable = max(MOST_FAR_TAIL_STEPS // (task.instruments * task.thrift), MOST_BATCH_STEPS)
            return min(max(wanted, round(FAR_TAIL_EPISODES / (1 - objective.level))), affordable // steps)
        if objective.kind == "cvar":
            wanted = max(wanted, round(TAIL_EPISODES / (1 - objective.level)))
        return min(wanted, MOST_BATCH_STEPS // steps)

    def _hidden(self, task: Task) -> tuple[int, ...]:
        is_extreme = is_far_tail(task) and task.config.objective.level >= EXTREME_LEVEL
        return self.settings.hidden or (EXTREME_HIDDEN if is_extreme else HIDDEN)

    def _learn(self, env: Any, end_round: EndRound) -> None:
        if not isinstance(env, Task):
            raise ValueError("pathwise differentiates the rules of a qdesk env, which no wrapper may change")
        from .start import Plan, first_policy
        from .training import Schedule, fresh_adam, train_round, working_on

        settings = self.settings
        task = env.replace(market=env.market.shuffled()) if isinstance(env.market, Replay) else env
        if task.rules.risk and task.known_moments:  # luck would swamp what small orders have to teach
            task = task.replace(control_variate=True)
        practice = for_practice(task)
        episodes = self._batch(task)
        updates = max(math.ceil(self.timesteps / (episodes * task.clock.steps)), settings.rounds)
        cautious = independent_episodes(task.market) is not None
        schedule = Schedule(updates, episodes, settings.rounds, settings.learning_rate, cautious)
        with working_on(settings.device) as device:
            if not self.log:
                judge = Episodes(task, sample_size(task, JUDGING_STEPS), stream(self.seed, TUNING)).keep()
                rng = np.random.default_rng(self.round_seed())
                tuned = self._tuned(task)
                plan = Plan(self._hidden(task), settings.ignore, episodes, (*self.proven, *settings.trust))
                first = first_policy(task, judge, tuned, plan, rng, device, self._validation)
                self.layout = first.layout.model_dump(mode="json")
                self.arrays = fresh_adam(first)._asdict()
                end_round()
            if (steps := self.policy.layout.steps) != task.clock.steps:
                raise ValueError(f"the agent learned on {steps} steps, not {task.clock.steps}")
            while not self.finished:
                rng = np.random.default_rng(self.round_seed())
                train_round(practice, self.policy, Adam(**self.arrays), schedule, len(self.log), rng, device)
                if len(self.log) == settings.rounds:
                    self.policy.weights[:] = in_best_lots(task, self.policy, rng).weights
                end_round()

    def _tuned(self, task: Task) -> Tuned:
        if self.tuned is not None:
            return self.tuned
        return tune_baselines(Episodes(task, sample_size(task, TUNING_STEPS), stream(self.seed, TUNING)))

    def _act(self, obs: Array) -> Array:
        return self.policy(obs)

    def _check_saved(self, arrays: Mapping[str, Array]) -> Actions:
        layout = Layout(**self.layout)
        check_arrays(arrays, dict.fromkeys(Adam._fields, Expected((layout.size,), np.float32)))
        return Actions(type="continuous", size=layout.head.instruments)
