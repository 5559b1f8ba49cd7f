"""What `sac` changes in Stable-Baselines3's SAC where the value is steep, as in liquidation.

SB3's actor starts by trading half of what is left, and follows a critic that at first sees only the next
step's cost. It then waits, or sells at once, and its tanh is too flat there for it to come back.
"""

from typing import Any, cast

import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from ...envs.core.tape import Array

STEADY_OUTPUTS = np.linspace(-2.5, 2.5, 21)
"""Those tried for the actor's start, before its tanh."""
FIRST_LOG_STD = -1.5
CRITICS_ALONE = 0.25
"""For this share of the training the actor stands still, and over as much again it gathers pace."""
ACTOR_PACE = 0.1
"""Its learning rate then, as a share of the critics'."""


class SteadySAC(sb3.SAC):
    """SAC whose actor starts at the best constant action, and moves only once the critics have learned."""

    planned_timesteps = 1
    """Of the whole training, which takes several calls of `learn`."""

    def start_steady(self, steps: int, seed: int) -> None:
        """Try each constant action for an episode of so many `steps`, and start the actor at the best."""
        best = max(STEADY_OUTPUTS, key=lambda output: self._earned(np.tanh(output), steps, seed))
        for layer, bias in ((self.actor.mu, best), (self.actor.log_std, FIRST_LOG_STD)):
            nn.init.zeros_(cast(nn.Linear, layer).weight)
            nn.init.constant_(cast(nn.Linear, layer).bias, bias)

    def _earned(self, scaled_action: float, steps: int, seed: int) -> float:
        envs = cast(VecEnv, self.env)
        shape = (envs.num_envs, *(envs.action_space.shape or ()))
        actions = self.policy.unscale_action(np.full(shape, scaled_action, np.float32))
        envs.seed(seed)
        envs.reset()
        return sum(float(envs.step(actions)[1].mean()) for _ in range(steps))

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Array, Array]:
        """The actor plays from the first step. Random play would teach only what ruin costs."""
        return super()._sample_action(0, action_noise, n_envs)

    def _update_learning_rate(self, optimizers: Any) -> None:
        super()._update_learning_rate(optimizers)
        done = self.num_timesteps / self.planned_timesteps
        for group in self.actor.optimizer.param_groups:
            group["lr"] *= ACTOR_PACE * float(np.clip(done / CRITICS_ALONE - 1, 0, 1))
