"""`ppo` and `sac`, from Stable-Baselines3. Training needs the extra `sb3`; acting does not."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...envs.core.tape import Array
from ..agent import Agent, EndRound
from ..sources import Source
from ..spaces import Actions
from .network import HIGHEST_ACTION, LOWEST_ACTION, Actor
from .settings import PPOSettings, SACSettings

PPO_TIMESTEPS = 600_000
SAC_TIMESTEPS = 150_000


class _ActorCritic(Agent):
    """Its arrays are all of SB3's policy, critics included, so that training can resume."""

    actor: ClassVar[Actor]
    settings: PPOSettings | SACSettings

    def _learn(self, env: Any, end_round: EndRound) -> None:
        source = self.source
        task = source.wrapped.task if source.wrapped else source.task
        if task is None:
            raise ValueError(f"{self.kind} needs a qdesk env; for any other, use Stable-Baselines3's own")
        if self.action_type not in (None, self._actions.type):
            raise ValueError(f"{self.kind} needs {self.action_type} actions, not {self._actions}")
        try:
            from .shared import isolated
            from .training import Trainer
        except ModuleNotFoundError as error:
            raise ValueError(
                f"{self.kind} needs {error.name}: install qdesk with the extra, pip install '.[sb3]'"
            ) from None

        with isolated():
            trainer = Trainer(source, task, self.settings, self.round_seed(), self.timesteps)
            if self.log:
                trainer.resume(self.arrays, int(self.log[-1]["timesteps"]))
            while not self.finished:
                trainer.train_until(self.timesteps * len(self.log) // self.settings.rounds)
                self.arrays = trainer.arrays()
                end_round()

    @property
    def _actions(self) -> Actions:
        if self.spaces.actions is None:
            raise ValueError("its actions are not recorded")
        return self.spaces.actions

    def _act(self, obs: Array) -> Array:
        outputs = self.actor.outputs(self.arrays, len(self.settings.hidden), obs)
        if self._actions.type == "discrete":
            return outputs.argmax(axis=1)
        return self._bounded(outputs, self.arrays[LOWEST_ACTION], self.arrays[HIGHEST_ACTION])

    @abstractmethod
    def _bounded(self, outputs: Array, lowest: Array, highest: Array) -> Array:
        """The continuous actions that the actor's outputs stand for."""

    def _check_saved(self, arrays: Mapping[str, Array]) -> None:
        self.actor.check(arrays, (len(self.observation_names), *self.settings.hidden, self._actions.size))


class PPO(_ActorCritic):
    """Proximal policy optimisation with no discounting, for discrete or continuous actions."""

    kind = "ppo"
    settings_type = PPOSettings
    actor = Actor(extractor="features_extractor", body="mlp_extractor.policy_net", head="action_net")

    def _default_timesteps(self, source: Source) -> int:
        return PPO_TIMESTEPS

    def _bounded(self, outputs: Array, lowest: Array, highest: Array) -> Array:
        return np.clip(outputs, lowest, highest)


class SAC(_ActorCritic):
    """Soft actor-critic with no discounting, for continuous actions."""

    kind = "sac"
    action_type = "continuous"
    settings_type = SACSettings
    actor = Actor(extractor="actor.features_extractor", body="actor.latent_pi", head="actor.mu")

    def _default_timesteps(self, source: Source) -> int:
        return SAC_TIMESTEPS

    def _bounded(self, outputs: Array, lowest: Array, highest: Array) -> Array:
        return lowest + (np.tanh(outputs) + 1) / 2 * (highest - lowest)
