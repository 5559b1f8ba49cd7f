"""Play policies over given episodes, so that all are scored on the same paths."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from .core.batch import Batch
from .core.stakes import AVERSION
from .core.tape import Array, Tape, chunks
from .core.task import Task
from .markets import Replay
from .policies import PolicyLike, Rule, as_policy

__all__ = ["Episodes", "Outcome", "Rule", "play", "rollout"]


class Outcome(NamedTuple):
    """What a policy did, in currency; the last axis is the episode."""

    cost: Array
    trading_cost: Array
    squared_pnl: Array
    """Summed over the steps. With drawn terms, times the episode's risk aversion over the config's."""
    positions: Array
    """The first instrument's position after each trade, `(steps, episodes)`; empty unless asked for."""

    @staticmethod
    def join(parts: Sequence["Outcome"]) -> "Outcome":
        return Outcome(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def rollout(batch: Batch, tape: Tape, policy: PolicyLike) -> Iterator[Batch]:
    """Play a batch to its end, pausing after each step. Every kind of policy is played by this loop."""
    player = as_policy(policy)
    while not batch.done:
        player.take_step(batch, tape)
        yield batch


def play(batch: Batch, tape: Tape, policy: PolicyLike, *, trace: bool = False) -> Outcome:
    """Play a fresh batch to its end, in which state it is left. With `trace`, keep the positions."""
    trading_cost = np.zeros(batch.lanes)
    squared_pnl = np.zeros(batch.lanes)
    positions = np.empty((batch.task.clock.steps if trace else 0, batch.lanes))
    for _ in rollout(batch, tape, policy):
        trading_cost += batch.trading_cost
        squared_pnl += batch.pnl**2
        if trace:
            positions[batch.t - 1] = batch.positions[0]
    if batch.task.draws:
        squared_pnl *= tape[AVERSION][0]
    return Outcome(batch.cost.copy(), trading_cost, squared_pnl, positions)


class Episodes:
    """`count` fixed episodes of a task, in chunks. Replayed rows come in order, each at most once."""

    def __init__(self, task: Task, count: int, seed: int | np.random.SeedSequence) -> None:
        if count < 2:
            raise ValueError(f"episodes must be at least 2, not {count}")
        if isinstance(task.market, Replay):
            count = min(count, task.market.rows)
            if task.market.shuffle:
                task = task.replace(market=task.market.shuffled(False))
        self.task = task
        self.count = count
        self._seed = seed
        self._kept: list[tuple[Tape, Array]] = []

    def fewer(self, count: int) -> "Episodes":
        """At most `count` episodes from the same seed."""
        return Episodes(self.task, min(count, self.count), self._seed)

    def keep(self) -> Self:
        """Hold the episodes in memory, for a set that is played many times."""
        self._kept = list(self)
        return self

    def __iter__(self) -> Iterator[tuple[Tape, Array]]:
        """Each chunk's tape, and the same packed for a `Batch`."""
        if self._kept:
            yield from self._kept
            return
        rng = np.random.default_rng(self._seed)
        for part in chunks(self.count, self.task.clock.steps):
            tape = self.task.sample(part.stop - part.start, rng, part.start)
            yield tape, self.task.pack(tape)

    def play(self, policy: PolicyLike, *, trace: bool = False) -> Outcome:
        """The outcome of anything with `predict`, a function of the observations, or a `Rule`."""
        player = as_policy(policy)
        return Outcome.join(
            [play(Batch(self.task, packed), tape, player, trace=trace) for tape, packed in self]
        )

    def terms(self, outcome: Outcome) -> Array:
        """One number per episode whose mean is the task's objective."""
        config = self.task.config
        return config.objective.terms(outcome.cost, outcome.squared_pnl, config.risk_aversion)

    def score(self, policy: PolicyLike) -> float:
        """The task's objective under a policy; lower is better."""
        return float(self.terms(self.play(policy)).mean())
