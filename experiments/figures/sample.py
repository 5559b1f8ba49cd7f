"""What a report draws: a few policies traced over held-out episodes, and the agent asked what it would do."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents.streams import sample_size
from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.tape import Array, full
from ...envs.markets import Replay
from ...envs.policies import PolicyLike
from ...envs.rollout import play, rollout
from ..rows import AGENT, OPTIMAL

SIMULATED_STEPS = 100_000
"""Enough for smooth figures. Each further instrument makes the agent slower, and so gets fewer."""
MOST_STEPS = 1_000_000
"""Of a history, since the agent's state is kept at every step."""


class Sample:
    """The agent, the best baseline, the textbook rule and any optimum, on the same held-out episodes.

    Attributes:
        rules: every baseline and any optimum, by name, whether or not it is traced.
        count: how many episodes.
        costs: `(episodes,)` for each policy that is traced, by name.
    """

    def __init__(
        self,
        task: Task,
        agent: PolicyLike,
        rules: Mapping[str, PolicyLike],
        rng: np.random.Generator,
        *,
        best_baseline: str | None,
        textbook: str | None,
    ) -> None:
        self.task = task
        self.agent = agent
        self.rules = rules
        self.best_baseline = best_baseline
        self.textbook = textbook
        self.count = _episode_count(task)
        self.tape = task.sample(self.count, rng)
        packed = task.pack(self.tape)

        batch = Batch(task, packed)
        self._states = [_snapshot(batch)]
        for _ in rollout(batch, self.tape, agent):
            self._states.append(_snapshot(batch))
        self.costs = {AGENT: batch.cost}
        self._positions = {AGENT: np.array([state.positions[0] for state in self._states])}

        at_the_start = self._positions[AGENT][0]
        for name in (best_baseline, textbook, OPTIMAL):
            if name and name in rules and name not in self.costs:
                outcome = play(Batch(task, packed), self.tape, rules[name], trace=True)
                self.costs[name] = outcome.cost
                self._positions[name] = np.vstack([at_the_start, outcome.positions])

    @property
    def states(self) -> list[Any]:
        """The task's own named state under the agent, at the start and after each step."""
        return [batch.state for batch in self._states]

    def column(self, name: str) -> Array:
        """A column of the tape at each decision, `(steps, episodes)`."""
        return full(self.tape, name)[:-1]

    def positions(self, name: str) -> Array:
        """A policy's position as in `info`, at the start and after each trade: `(steps + 1, episodes)`."""
        return self._positions[name]

    def held(self, instrument: int = 0) -> Array:
        """What the agent's next trade starts from, as the rules keep it: `(steps + 1, episodes)`."""
        return np.array([state.held[instrument] for state in self._states])

    def trades(self, t: int, positions: Array, episodes: int) -> Array:
        """The agent's trade at step t from each position, all else as it was: `(positions, episodes)`."""
        rows = []
        for position in positions:
            batch = self._states[t].copy()
            batch.keep(np.arange(min(episodes, self.count)))
            batch.held[0] = position
            batch.place(t)
            next(rollout(batch, self.tape, self.agent))
            rows.append(batch.held[0] - position)
        return np.array(rows)


def _snapshot(batch: Batch) -> Batch:
    """A copy without any engine, whose memory would be too large to keep for every step."""
    bare = copy.copy(batch)
    bare.engine = None
    return bare.copy()


def _episode_count(task: Task) -> int:
    if isinstance(task.market, Replay):
        return min(task.market.rows, sample_size(task, MOST_STEPS))
    return sample_size(task, SIMULATED_STEPS // task.instruments**2)
