"""Train `dqn` with Stable-Baselines3."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.logger import Logger

from ...envs.core.tape import Array
from ..course import MEASURED_DISCOUNT, Course
from ..lanes import TaskLanes
from ..sb3.lanes import sb3_lanes
from ..sb3.shared import Centred, isolated
from ..sources import Source
from ..streams import sample_size
from .settings import DQNSettings
from .squared import SquaredDQN
from .weights import get_weights, make_duelling, set_weights, start_level

SAMPLE_STEPS = 10_000
"""Of random play, which give each observation's centre and unit."""
MAX_WARM_UP = 100
"""Updates start once each lane has played an episode, or so many steps of a longer one."""
EXPLORING_SHARE = 0.2
"""The share of the training over which exploration falls from always to its final rate."""
REACH = 4
"""Where the value is steep, an exploring action is at most so many places from the greedy one."""


class Progress(NamedTuple):
    """Of `timesteps` in all, how many rounds have ended (round 0 counts), and the `weights` if any have."""

    timesteps: int
    rounds_ended: int
    weights: dict[str, Array]


def train(
    source: Source,
    course: Course | None,
    settings: DQNSettings,
    seed: int,
    progress: Progress,
    checkpoint: Callable[[dict[str, Array]], None],
) -> None:
    """Train to the end of the last round.

    Args:
        source: a task, or its wrappers.
        course: what is played of a task; None for wrappers.
        settings: the agent's.
        seed: for the network, the env and the exploration.
        progress: where to start.
        checkpoint: called with the weights as each round ends.
    """

    def end_of(round_number: int) -> int:
        return progress.timesteps * round_number // settings.rounds

    with isolated():
        model = new_model(source, course, settings, seed)
        model.set_logger(Logger(None, []))
        next_round = progress.rounds_ended
        if progress.weights:
            set_weights(model, progress.weights)
            model.num_timesteps = end_of(next_round - 1)
            model.learning_starts += model.num_timesteps  # the replay buffer is not saved, so it fills again

        def go_on(*_: object) -> bool:
            nonlocal next_round
            while next_round <= settings.rounds and model.num_timesteps >= end_of(next_round):
                checkpoint(get_weights(model))
                next_round += 1
            return next_round <= settings.rounds

        if go_on():
            model.learn(progress.timesteps - model.num_timesteps, go_on, reset_num_timesteps=False)


def new_model(source: Source, course: Course | None, settings: DQNSettings, seed: int) -> sb3.DQN:
    """An untrained model on the lanes of the `course`, or else of the wrapped `source`."""
    if settings.stock:
        return sb3.DQN("MlpPolicy", sb3_lanes(source, 1), seed=seed, device="cpu")
    envs = sb3_lanes(source, settings.lanes, course)
    lanes = envs.num_envs
    task = source.wrapped.task if source.wrapped else source.task
    assert task is not None
    steps = task.clock.steps
    model = SquaredDQN(
        "MlpPolicy",
        envs,
        learning_rate=lambda left: settings.learning_rate * max(left, 0) ** 2,
        buffer_size=max(settings.buffer, lanes),
        learning_starts=lanes * min(steps, MAX_WARM_UP),
        batch_size=settings.batch,
        gamma=MEASURED_DISCOUNT if course and course.reference else 1.0,
        train_freq=1,
        target_update_interval=settings.target_every * lanes,
        exploration_fraction=EXPLORING_SHARE,
        exploration_final_eps=1 - settings.exploitation,
        replay_buffer_kwargs={"handle_timeout_termination": False},
        policy_kwargs={
            "features_extractor_class": Centred,
            "features_extractor_kwargs": {"sample": _random_play(source, course, seed)},
            "net_arch": list(settings.hidden),
            "optimizer_kwargs": {"fused": True},
        },
        seed=seed,
        device="cpu",
    )
    model.double = settings.double
    if course and course.reference:
        start_level(model)
        model.close_call = 1.0  # the unit of measured rewards is the usual difference between near actions
        model.reach = None if course.corrections else REACH
    if settings.duelling:
        make_duelling(model)
    return model


def _random_play(source: Source, course: Course | None, seed: int) -> Array:
    """The observations of some episodes of random actions, `(rows, observations)`."""
    if source.wrapped:
        return source.wrapped.effect.observed.astype(np.float32)
    assert course is not None
    envs = TaskLanes(course, sample_size(course.task, SAMPLE_STEPS))
    envs.reset(seed=seed)
    rng = np.random.default_rng(seed)
    turns = range(course.task.clock.steps + 1)
    return np.concatenate([envs.step(rng.integers(course.choices, size=envs.num_envs))[0] for _ in turns])
