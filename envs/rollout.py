"""Play policies over given episodes, so that all are scored on the same paths."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .core import ledger
from .core.batch import Batch
from .core.tape import Array, Tape, chunks
from .core.task import Task
from .markets import Replay

Rule = Callable[[Tape, int, Array], Any]
"""A policy that gives positions directly: `(tape, t, held) -> target`, both `(instruments, episodes)`.
For liquidation a position is the shares left to trade. A fair rule reads no row of the tape after t."""


class Outcome(NamedTuple):
    """What a policy did; the last axis is the episode."""

    cost: Array
    trading_cost: Array
    squared_pnl: Array
    positions: Array
    """Shares held after each trade, `(steps, episodes)`; empty unless asked for."""

    @staticmethod
    def join(parts: list["Outcome"]) -> "Outcome":
        return Outcome(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


class Episodes:
    """A fixed set of a task's episodes, in chunks. Replayed rows come in order, each at most once."""

    def __init__(self, task: Task, count: int, seed: int | np.random.SeedSequence) -> None:
        if count < 2:
            raise ValueError(f"episodes must be at least 2, not {count}")
        if isinstance(task.market, Replay):
            count = min(count, task.market.rows)
            if task.market.shuffle:
                task = task.replace(market=task.market.shuffled(False))
        self.task, self.count, self._seed = task, count, seed
        self._kept: list[tuple[Tape, Array]] = []

    def keep(self) -> "Episodes":
        """Hold the episodes in memory, for a set that is played many times."""
        self._kept = list(self)
        return self

    def __iter__(self) -> Iterator[tuple[Tape, Array]]:
        if self._kept:
            yield from self._kept
            return
        rng = np.random.default_rng(self._seed)
        for part in chunks(self.count, self.task.clock.steps):
            tape = self.task.sample(part.stop - part.start, rng, part.start)
            yield tape, self.task.pack(tape)

    def play(self, policy: Any, *, trace: bool = False) -> Outcome:
        """The outcome of a `Rule`, or of an agent with `predict`."""
        return Outcome.join([play(self.task, tape, packed, policy, trace=trace) for tape, packed in self])

    def terms(self, outcome: Outcome) -> Array:
        """One number per episode whose mean is the task's objective."""
        config = self.task.config
        return config.objective.terms(outcome.cost, outcome.squared_pnl, config.risk_aversion)

    def score(self, policy: Any) -> float:
        """The task's objective under a policy; lower is better."""
        return float(self.terms(self.play(policy)).mean())


def play(task: Task, tape: Tape, packed: Array, policy: Any, *, trace: bool = False) -> Outcome:
    """Play one chunk of episodes to its end."""
    episodes = packed.shape[2]
    batch = Batch(task, packed, 0, episodes)
    trading, squared = np.zeros((2, episodes))
    positions = np.empty((task.clock.steps * trace, episodes))
    for t in range(task.clock.steps):
        if hasattr(policy, "predict"):
            batch.step(policy.predict(batch.obs.T)[0])
        else:
            batch.trade(policy(tape, t, batch.held))
        trading += batch.state[ledger.TRADING]
        squared += batch.state[ledger.PNL] ** 2
        if trace:
            positions[t] = batch.state[ledger.POSITION]
    return Outcome(batch.state[ledger.COST].copy(), trading, squared, positions)
