"""How many regimes pay: for each count, solve a table on training episodes and score it on validation.

Regimes change what an agent sees, and not what its orders do. So one record of random play serves every
count, and each table is solved from it by backward induction, far sooner than one could be trained.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....agents.discretiser import Discretiser
from ....envs.core.batch import Batch
from ....envs.core.tape import Array, Tape
from ....envs.order_book import BookReplay, OrderBook
from ....envs.rollout import Episodes

COUNTS = (1, 2, 4, 6, 8)

_RECORDED_STEPS = 1_200_000
_LANES = 4096  # played at a time
_MOST_REPEATS = 8  # of one episode; its prices are the same each time
_LEAST_TRIALS = 8  # of an action in a state, for its mean cost to count


class _Record(NamedTuple):
    """Episodes of random play: the market's `rows`, and `(steps, episodes)` of what happened."""

    rows: Array
    states: Array
    actions: Array
    rewards: Array


@dataclass(frozen=True)
class _Table:
    """An action for each `(step, state, regime)`. The first `width` observations give the state."""

    actions: Array
    states: Discretiser
    width: int

    def take_step(self, batch: Batch, tape: Tape) -> None:
        regime = tape["regime"][batch.t].astype(int)
        batch.step(self.actions[batch.t, self.states(batch.obs.T[:, : self.width]), regime])


class Trial:
    """A record of random play on a training task that has no features, and tables solved from it."""

    def __init__(self, task: OrderBook, seed: np.random.SeedSequence) -> None:
        self._task = task
        self._seed = seed
        bins = {name: each for name, each in task.bins.items() if each.count > 1 and name != "time_left"}
        self._states = Discretiser(task.observation_names, bins)
        self._record = self._play(np.random.default_rng(seed))

    def _play(self, rng: np.random.Generator) -> _Record:
        """Market orders are rare, or few episodes would reach their last steps."""
        task = self._task
        steps = task.clock.steps
        assert isinstance(task.market, BookReplay)
        count = int(np.clip(_RECORDED_STEPS // steps, 2, _MOST_REPEATS * task.market.rows))
        rows = np.arange(count) * task.market.rows // count
        weights = np.array([1 / steps if order.market else 1 for order in task.actions])
        actions = rng.choice(len(weights), (steps, count), p=weights / weights.sum())
        states = np.empty((steps, count), np.int32)
        rewards = np.empty((steps, count))
        for lanes in np.array_split(np.arange(count), count // _LANES + 1):
            tape = task.prepare(task.market.take(task.clock, rows[lanes]))
            batch = Batch(task, task.pack(tape))
            for t in range(steps):
                states[t, lanes] = self._states(batch.obs.T)
                batch.step(actions[t, lanes])
                rewards[t, lanes] = batch.reward
        return _Record(rows, states, actions, rewards)

    def score(self, regimes: int, training: BookReplay, validation: BookReplay) -> float:
        """The objective on `validation` of the table for the regimes that both markets show."""
        regime = training.take(self._task.clock, self._record.rows)["regime"].astype(int)
        table = _Table(self._solve(regime, regimes), self._states, len(self._task.observation_names))
        task = self._task.replace(market=validation)
        return Episodes(task, max(validation.rows, 2), self._seed).score(table)

    def _solve(self, regime: Array, regimes: int) -> Array:
        """The best action for each `(step, state, regime)`, from the last step back."""
        record = self._record
        shape = (self._states.states, regimes, self._task.choices)
        best = np.empty((len(record.states), *shape[:2]), int)
        ahead = 0.0
        for t in reversed(range(len(best))):
            cells = np.ravel_multi_index((record.states[t], regime[t], record.actions[t]), shape)
            trials = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
            totals = np.bincount(cells, record.rewards[t] + ahead, np.prod(shape)).reshape(shape)
            means = totals / np.maximum(trials, 1)
            best[t] = np.where(trials >= _LEAST_TRIALS, means, -np.inf).argmax(axis=2)
            chosen = best[t, record.states[t], regime[t]]
            ahead = means[record.states[t], regime[t], chosen]
        return best
