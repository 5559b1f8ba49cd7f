"""What `dqn` changes in Stable-Baselines3's DQN."""

from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch

from ...envs.core.tape import Array

CLOSE_CALL = 0.05
"""In units of reward. The error of an action that is this far behind the best counts half."""


class SquaredDQN(sb3.DQN):
    """SB3's DQN with squared loss, and with each lane exploring on its own.

    The built-in Huber loss estimates something between a mean and a median, so on skewed P&L it ranks
    actions wrongly; and the built-in exploration is one coin flip for all the lanes together.
    An action far behind the best gets less weight, so that ruinous ones do not swamp the close calls.
    The weight does not depend on the outcome, so each value is still a mean.
    """

    close_call = CLOSE_CALL
    double = False
    """Whether the next action is picked by the network and valued by its target, as in double Q-learning."""
    reach: int | None = None
    """An exploring action is at most so many places from the greedy one."""

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size)
            with torch.no_grad():
                ahead = self._ahead(batch.next_observations)
                target = batch.rewards + (1 - batch.dones) * self.gamma * ahead
            values = self.q_net(batch.observations)
            taken = values.gather(1, batch.actions.long())
            behind = (values.amax(dim=1, keepdim=True) - taken).detach()
            loss = ((taken - target) / (1 + behind / self.close_call)).square().mean()
            self.policy.optimizer.zero_grad()
            loss.backward()
            self.policy.optimizer.step()
        self._n_updates += gradient_steps

    def _ahead(self, obs: torch.Tensor) -> torch.Tensor:
        """max Q', `(rows, 1)`."""
        values = self.q_net_target(obs)
        if self.double:
            return values.gather(1, self.q_net(obs).argmax(dim=1, keepdim=True))
        return values.amax(dim=1, keepdim=True)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Array, Array]:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(self._last_obs)).numpy()
        rng = self.action_space.np_random
        epsilon = self.exploration_rate if self.num_timesteps >= learning_starts else 1
        explore = rng.random(n_envs) < epsilon
        greedy = values.argmax(axis=1)
        other = rng.integers(values.shape[1], size=n_envs)
        if self.reach:
            nearby = greedy + rng.integers(-self.reach, self.reach + 1, size=n_envs)
            other = np.clip(nearby, 0, values.shape[1] - 1)
        actions = np.where(explore, other, greedy)
        return actions, actions

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        """As SB3's, less its loop over lanes: every ending is final, so what follows one is never read."""
        replay_buffer.add(self._last_obs, new_obs, buffer_action, reward, dones, infos)
        self._last_obs = new_obs

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """There are no `Monitor` records to collect."""
