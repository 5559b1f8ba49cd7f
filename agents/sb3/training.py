"""Build and train Stable-Baselines3's PPO and SAC, with their weights going in and out as plain arrays."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from ...envs import Task
from ...envs.core.tape import Array
from ...envs.sb3 import SB3VecEnv
from ..sources import Source
from .lanes import sb3_lanes
from .network import HIGHEST_ACTION, LOWEST_ACTION
from .settings import PPOSettings, SACSettings
from .shared import Centred
from .steady import SteadySAC

PPO_LOT = 5120
"""The steps of experience behind each of PPO's improvements. Lanes are added until whole episodes fill it."""
PPO_LOG_STD = -1.5
"""A continuous action's first noise. SB3's own, 0, would trade half the range at random in every step."""
SAC_LANES = 128
SAC_ENTROPY = -2.5
"""The entropy bonus aims at so many nats an instrument."""


class SACPlan(NamedTuple):
    """The `algorithm`, the entropy bonus's first `temperature`, and the default `tau`."""

    algorithm: type[sb3.SAC]
    temperature: float
    tau: float


SAC_GENERAL = SACPlan(sb3.SAC, temperature=0.02, tau=0.05)
SAC_STEEP = SACPlan(SteadySAC, temperature=0.0005, tau=0.3)
"""Noise costs nothing once an order is done, so a larger bonus would pay the agent to finish early. The cost
of waiting comes at the last step, and a faster target carries it back sooner."""


class Trainer:
    """A model that trains in stretches, with one fall in its learning rate over them all."""

    def __init__(
        self, source: Source, task: Task, settings: PPOSettings | SACSettings, seed: int, timesteps: int
    ) -> None:
        """An untrained model on `source`, which is `task` or wraps it, for `timesteps` in all."""
        steps = task.clock.steps
        if isinstance(settings, PPOSettings):
            envs = _lanes(source, settings.lanes or math.ceil(PPO_LOT / steps))
            self._model = _ppo(envs, steps, settings, seed)
        else:
            plan = SAC_STEEP if task.steep else SAC_GENERAL
            self._model = _sac(plan, _lanes(source, settings.lanes or SAC_LANES), steps, settings, seed)
        model = self._model
        if isinstance(model, SteadySAC):
            model.planned_timesteps = timesteps
            model.start_steady(steps, seed)
        model.set_logger(Logger(None, []))
        model.lr_schedule = lambda _: settings.learning_rate * _share_left(model, timesteps)

    def train_until(self, timesteps: int) -> None:
        """Train until so many steps have been taken since the very start."""
        if timesteps > self._model.num_timesteps:
            self._model.learn(timesteps - self._model.num_timesteps, reset_num_timesteps=False)

    def arrays(self) -> dict[str, Array]:
        """Copies of all that has been learned, and the bounds of a continuous action."""
        arrays = {name: tensor.numpy().copy() for name, tensor in self._tensors().items()}
        space = self._model.action_space
        if isinstance(space, gym.spaces.Box):
            arrays[LOWEST_ACTION] = space.low
            arrays[HIGHEST_ACTION] = space.high
        return arrays

    def resume(self, arrays: Mapping[str, Array], timesteps: int) -> None:
        """Go on from `arrays`, which were taken after so many steps. Adam and any replay start afresh."""
        for name, tensor in self._tensors().items():
            if name not in arrays or arrays[name].shape != tensor.shape:
                raise ValueError(
                    f"the checkpoint is damaged: it has no {name!r} of shape {list(tensor.shape)}"
                )
            tensor.copy_(torch.tensor(arrays[name]))
        self._model.num_timesteps = timesteps
        if isinstance(self._model, sb3.SAC):
            self._model.learning_starts += timesteps

    def _tensors(self) -> dict[str, torch.Tensor]:
        """Views of the model's own."""
        model = self._model
        tensors = dict(model.policy.state_dict())
        if isinstance(model, sb3.SAC) and model.log_ent_coef is not None:
            tensors["log_temperature"] = model.log_ent_coef.detach()
        return tensors


def _share_left(model: sb3.PPO | sb3.SAC, timesteps: int) -> float:
    """Of the training, before the experience that is now being learned from."""
    fresh = model.n_envs * (model.n_steps if isinstance(model, sb3.PPO) else 1)
    return max(1 - (model.num_timesteps - fresh) / timesteps, 0)


def _lanes(source: Source, count: int) -> VecEnv:
    return SB3VecEnv(source.task, count) if source.task else sb3_lanes(source, count)


def _ppo(envs: VecEnv, steps: int, settings: PPOSettings, seed: int) -> sb3.PPO:
    per_lane = max(steps, 2)  # advantages are standardised, which takes two
    lot = envs.num_envs * per_lane
    even_batches = [size for size in range(2, min(settings.batch, lot) + 1) if lot % size == 0]
    return sb3.PPO(
        "MlpPolicy",
        envs,
        n_steps=per_lane,
        batch_size=max(even_batches, default=lot),
        n_epochs=settings.passes,
        gamma=1.0,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        max_grad_norm=math.inf,  # the critic's gradient would otherwise crowd out the actor's
        policy_kwargs=_policy(envs, steps, settings, seed) | {"log_std_init": PPO_LOG_STD},
        seed=seed,
        device="cpu",
    )


def _sac(plan: SACPlan, envs: VecEnv, steps: int, settings: SACSettings, seed: int) -> sb3.SAC:
    lanes = envs.num_envs
    return plan.algorithm(
        "MlpPolicy",
        envs,
        learning_rate=settings.learning_rate,
        buffer_size=max(settings.buffer, lanes),
        learning_starts=lanes * steps,
        batch_size=settings.batch,
        tau=settings.tau or plan.tau,
        gamma=1.0,
        ent_coef=f"auto_{plan.temperature}",
        target_entropy=SAC_ENTROPY * math.prod(envs.action_space.shape or ()),
        replay_buffer_kwargs={"handle_timeout_termination": False},
        policy_kwargs=_policy(envs, steps, settings, seed),
        seed=seed,
        device="cpu",
    )


def _policy(envs: VecEnv, steps: int, settings: PPOSettings | SACSettings, seed: int) -> dict[str, Any]:
    """The networks, which centre each observation on an episode of random play in every lane."""
    envs.seed(seed)
    envs.action_space.seed(seed)
    sample = [np.asarray(envs.reset())]
    for _ in range(steps - 1):
        actions = np.array([envs.action_space.sample() for _ in range(envs.num_envs)])
        sample.append(np.asarray(envs.step(actions)[0]))
    return {
        "features_extractor_class": Centred,
        "features_extractor_kwargs": {"sample": np.concatenate(sample, dtype=np.float32)},
        "net_arch": list(settings.hidden),
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"fused": True},
    }
