"""A round of training: play fresh episodes, differentiate them, and take a step of Adam."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ...envs import Task
from ..fitted_q.network import SQUARE_RATE, Adam
from .gradient import gradient
from .policy import Network, Policy
from .tail import tail_of
from .trace import record

WARM_UP = 0.1
"""The share of the updates over which the learning rate rises to its peak."""
MOST_SURPRISE = 2.0
"""A gradient is cut to so many times the usual length, so that one wild episode cannot undo the rest."""
CAUTION = 0.003
"""On real data, the rounds' learning rates rise geometrically from this share of the last one's."""
REVIVAL = 0.9
"""A band that is never left has no gradient. Its outputs shrink to this share until it has one again."""


class Schedule(NamedTuple):
    """The whole of training: `updates` of `episodes` each, over `rounds`."""

    updates: int
    episodes: int
    rounds: int
    learning_rate: float
    cautious: bool
    """For data that can be memorised. Each round is then a cycle of its own, bolder than the one before,
    so that validation can choose how far to go from the baseline."""

    def of_round(self, number: int) -> range:
        """The updates of the round with this `number`, from 1."""
        return range(self.updates * (number - 1) // self.rounds, self.updates * number // self.rounds)

    def rate(self, number: int, update: int) -> float:
        """The learning rate for an update of a round. A cycle is a short rise, and a long fall to zero."""
        cycle = self.of_round(number) if self.cautious else range(self.updates)
        peak = self.learning_rate
        if self.cautious:
            peak *= CAUTION ** (1 - number / self.rounds)
        progress = (cycle.index(update) + 0.5) / len(cycle)
        return peak * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


@contextmanager
def working_on(name: str) -> Iterator[torch.device]:
    """The named device, with one CPU thread: small products gain nothing from more, and sums would vary."""
    try:
        device = torch.device(name)
        torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"torch cannot use device={name!r} here ({reason}); 'cpu' always works") from None
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), torch.enable_grad():
            yield device
    finally:
        torch.set_num_threads(threads)


def fresh_adam(policy: Policy) -> Adam:
    """An optimiser that changes the policy's weights in place."""
    return Adam(policy.weights, np.zeros_like(policy.weights), np.zeros_like(policy.weights))


def train_round(
    task: Task,
    policy: Policy,
    adam: Adam,
    schedule: Schedule,
    number: int,
    rng: np.random.Generator,
    device: torch.device,
) -> None:
    """Train the policy in place, for the round with this `number`, from 1. `adam` holds its weights."""
    tail = tail_of(task)
    for update in schedule.of_round(number):
        tape = task.sample(schedule.episodes, rng, rich=False)
        if tail:
            tape = tail.worst(task, tape, policy.practise)
        trace = record(task, tape, policy.practise)
        slope = gradient(tail.task if tail else task, policy, trace, device)
        idle = ~Network.of(policy.layout, slope).levels.any(axis=1)
        policy.network.fade(idle, REVIVAL)
        if update:
            usual = math.sqrt(adam.square.sum() / (1 - (1 - SQUARE_RATE) ** update))
            length = float(np.linalg.norm(slope))
            if length > MOST_SURPRISE * usual > 0:
                slope *= MOST_SURPRISE * usual / length
        adam.step(slope, schedule.rate(number, update), update + 1)
