"""The Stable-Baselines3 side of `dqn`."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

from ...envs import Task, VectorEnv
from ...envs.core.tape import Array
from ...envs.sb3 import SB3VecEnv
from ..agent import sample_size


class SquaredDQN(sb3.DQN):
    """SB3's DQN with squared loss, and with each lane exploring on its own.

    The built-in Huber loss estimates something between a mean and a median, so on skewed P&L it ranks
    actions wrongly; and the built-in exploration is one coin flip for all the lanes together.
    An action far behind the best gets less weight, so that ruinous ones do not swamp the close calls.
    The weight does not depend on the outcome, so each value is still a mean.
    """

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size)
            with torch.no_grad():
                ahead = self.q_net_target(batch.next_observations).amax(dim=1, keepdim=True)
                target = batch.rewards + (1 - batch.dones) * self.gamma * ahead
            values = self.q_net(batch.observations)
            taken = values.gather(1, batch.actions.long())
            behind = (values.amax(dim=1, keepdim=True) - taken).detach()
            loss = ((taken - target) / (1 + behind / 0.05)).square().mean()
            self.policy.optimizer.zero_grad()
            loss.backward()
            self.policy.optimizer.step()
        self._n_updates += gradient_steps

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Array, Array]:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(self._last_obs)).numpy()
        rng = self.action_space.np_random
        explore = rng.random(n_envs) < (self.exploration_rate if self.num_timesteps >= learning_starts else 1)
        actions = np.where(explore, rng.integers(values.shape[1], size=n_envs), values.argmax(axis=1))
        return actions, actions

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        """As SB3's, less its loop over lanes: with no truncation, what follows an ending is never read."""
        replay_buffer.add(self._last_obs, new_obs, buffer_action, reward, dones, infos)
        self._last_obs = new_obs

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """There are no `Monitor` records to collect."""


class Centred(FlattenExtractor):
    """Observations less their mean over a sample, in units of two standard deviations."""

    centre: torch.Tensor
    unit: torch.Tensor

    def __init__(self, space: Any, sample: Array) -> None:
        super().__init__(space)
        self.register_buffer("centre", torch.as_tensor(sample.mean(axis=0)))
        # The floor keeps an observation that hardly moved in the sample from being blown up later.
        self.register_buffer("unit", torch.as_tensor(2 * sample.std(axis=0)).clamp(min=0.1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations - self.centre) / self.unit


def _random_play(task: Task, seed: int) -> Array:
    """The observations of some episodes of random actions."""
    envs = VectorEnv(task, sample_size(task, 10_000))
    envs.reset(seed=seed)
    envs.action_space.seed(seed)
    return np.concatenate([envs.step(envs.action_space.sample())[0] for _ in range(task.clock.steps + 1)])


@contextmanager
def _isolated() -> Iterator[None]:
    """SB3 reseeds the global generators; put them back afterwards. One thread keeps runs repeatable."""
    saved = random.getstate(), np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(saved[0])
        np.random.set_state(saved[1])  # noqa: NPY002
        torch.set_num_threads(saved[2])


def _model(task: Task, settings: Any, seed: int) -> sb3.DQN:
    if settings.stock:
        return sb3.DQN("MlpPolicy", SB3VecEnv(task, 1), seed=seed, device="cpu")
    return SquaredDQN(
        "MlpPolicy",
        SB3VecEnv(task, settings.lanes),
        learning_rate=lambda left: settings.learning_rate * max(left, 0) ** 2,
        buffer_size=max(settings.buffer, settings.lanes),
        learning_starts=settings.lanes * min(task.clock.steps, 100),
        batch_size=settings.batch,
        gamma=1.0,
        train_freq=1,
        target_update_interval=settings.target_every * settings.lanes,
        exploration_fraction=0.2,
        exploration_final_eps=1 - settings.exploitation,
        replay_buffer_kwargs={"handle_timeout_termination": False},
        policy_kwargs={
            "features_extractor_class": Centred,
            "features_extractor_kwargs": {"sample": _random_play(task, seed)},
            "net_arch": list(settings.hidden),
            "optimizer_kwargs": {"fused": True},
        },
        seed=seed,
        device="cpu",
    )


def train(
    task: Task,
    settings: Any,
    timesteps: int,
    seed: int,
    weights: dict[str, Array],
    next_round: int,
    checkpoint: Callable[[dict[str, Array]], bool],
) -> None:
    """Train from `weights`, if any, calling `checkpoint` as each round ends until it returns True."""
    with _isolated():
        model = _model(task, settings, seed)
        model.set_logger(sb3.common.logger.Logger(None, []))  # pyright: ignore[reportAttributeAccessIssue]
        if weights:  # the replay buffer is not saved, so it fills again first
            for network in (model.q_net, model.q_net_target):
                network.load_state_dict({name: torch.as_tensor(each) for name, each in weights.items()})
            model.num_timesteps = timesteps * (next_round - 1) // settings.rounds
            model.learning_starts += model.num_timesteps

        def on_step(*_: Any) -> bool:
            nonlocal next_round
            while model.num_timesteps >= timesteps * next_round // settings.rounds:
                next_round += 1
                if checkpoint({name: each.numpy().copy() for name, each in model.q_net.state_dict().items()}):
                    return False
            return True

        if on_step():
            model.learn(timesteps - model.num_timesteps, on_step, reset_num_timesteps=False)
