"""One round of `fitted-q`'s training: gradient steps that teach the network what the market's state adds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...envs.core.tape import Array
from .basis import Outputs
from .grid import PlannableTask
from .lessons import Lessons, read_lessons, targets
from .model import Model
from .network import Adam, Network

DRAWN_STEPS = 30_000
"""Paths are drawn for several updates at once: about so many steps, which still fit in the CPU's cache."""
MIN_PAIRS = 2
"""An update takes whole episodes, in pairs so that a mirrored path stays with its twin."""
AVERAGING_RATE = 0.02
"""The agent acts on a running mean of the weights over about 50 updates, which is less noisy."""
LEVEL_RATE = 0.005
"""The levels follow the mean error at their own step, which the network need not then learn."""


class Schedule(NamedTuple):
    """The whole of training: `timesteps` in `rounds`, in updates of about `batch` steps."""

    timesteps: int
    rounds: int
    batch: int
    learning_rate: float
    weight_decay: float


def train_round(
    model: Model, task: PlannableTask, schedule: Schedule, number: int, rng: np.random.Generator
) -> None:
    """Train `model` in place on fresh paths of `task`, for the round with this `number`, from 1."""
    steps = task.clock.steps
    episodes = 2 * max(schedule.batch // (2 * steps), MIN_PAIRS)
    per_round = math.ceil(schedule.timesteps / (schedule.rounds * episodes * steps))
    updates = range(per_round * (number - 1), per_round * number)

    adam = Adam(*model.learned.trainer)
    network = Network(model.layout.sizes, adam.weights)
    average = model.learned.weights
    level = model.learned.level[:, : task.last_trade + 1]
    spread = model.learned.spread[:, : task.last_trade + 1]
    weights = _error_weights(spread, model.layout.heads)

    for update, lessons in zip(updates, _batches(model, task, updates, episodes, rng), strict=True):
        activations = network.forward(model.inputs(lessons.obs))
        outputs = level + spread * activations[-1].reshape(len(level), -1, episodes)
        errors = _errors(model, lessons, Outputs.of(outputs))
        gradient = network.gradient(activations, (errors * weights).reshape(len(errors), -1))

        fading = (1 + math.cos(math.pi * update / (per_round * schedule.rounds))) / 2
        rate = schedule.learning_rate * fading
        adam.step(gradient, rate, update + 1)
        network.weights *= 1 - rate * schedule.weight_decay
        average += AVERAGING_RATE * (network.weights - average)
        level -= LEVEL_RATE * fading * errors.mean(axis=2, keepdims=True)


def _error_weights(spread: Array, heads: int) -> Array:
    """What turns each output's error into the slope of the loss in the network's own output.

    A head's errors at a step count in units of its widest spread. Its coefficients must share that unit:
    they overlap in any one state, and units of their own would give the slope of no loss at all, and diverge.
    """
    unit = spread.copy()
    by_head = Outputs.of(unit).coefficients.reshape(heads, -1, *spread.shape[1:])
    by_head[:] = by_head.max(axis=1, keepdims=True)
    return np.divide(spread, unit**2, out=np.zeros_like(spread), where=unit > 0)


def _batches(
    model: Model, task: PlannableTask, updates: range, episodes: int, rng: np.random.Generator
) -> Iterator[Lessons]:
    """Lessons of `episodes` fresh paths for each of `updates`."""
    together = max(DRAWN_STEPS // (episodes * task.clock.steps), 1)
    for first in updates[::together]:
        tape = task.sample(episodes * together, rng, first * episodes)
        drawn = read_lessons(task, tape, model.grid.nodes)
        for k in range(min(together, updates.stop - first)):
            yield drawn.episodes(slice(k * episodes, (k + 1) * episodes))


def _errors(model: Model, lessons: Lessons, outputs: Outputs) -> Array:
    """The slope of the squared Bellman error in each output, `(outputs, steps + 1, episodes)`.

    The last trade is forced, so there is nothing to learn at its step.
    """
    basis = model.basis(lessons.obs)
    values = basis.values(outputs.coefficients)
    value_errors = np.zeros_like(values)
    value_errors[:, :, :-1] = values[:, :, :-1] - targets(model, lessons, values, outputs.scales)
    scale_errors = outputs.scales - lessons.scales
    scale_errors[:, -1] = 0
    return np.concatenate([basis.slopes(value_errors), scale_errors])
