"""Episodes played in the real env, with what happened at each step."""

from typing import NamedTuple, cast

import numpy as np

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.named import leaves, shaped
from ...envs.core.tape import Array, Tape
from ...envs.policies import PolicyLike
from ...envs.rollout import rollout


class Trace(NamedTuple):
    """The last axis of every array is the episode."""

    tape: Tape
    obs: Array
    """Before each decision, `(observations, steps, episodes)`."""
    states: Array
    """Each number of the task's state, before each decision and at the end: `(numbers, steps + 1, ...)`."""
    held: Array
    """The first positions, then those that each trade reached, `(instruments, steps + 1, episodes)`."""
    cost: Array
    """So far, `(steps + 1, episodes)`."""

    def episodes(self, part: slice) -> "Trace":
        """Some of the episodes."""
        tape, *arrays = self
        return Trace(some_episodes(tape, part), *(array[..., part] for array in arrays))


def some_episodes(tape: Tape, part: slice | Array) -> Tape:
    """A tape's columns for some of its episodes."""
    count = tape["price"].shape[1]
    return {name: column[..., part] if column.shape[-1] == count else column for name, column in tape.items()}


def record(task: Task, tape: Tape, policy: PolicyLike) -> Trace:
    """Play a prepared tape."""
    batch = Batch(task, task.pack(tape))
    steps = task.clock.steps
    obs = np.empty((len(batch.obs), steps + 1, batch.lanes), np.float32)
    state_rows = cast(list[Array], leaves(batch.state))
    states = np.empty((len(state_rows), steps + 1, batch.lanes))
    cost = np.empty((steps + 1, batch.lanes))

    def keep() -> None:
        obs[:, batch.t] = batch.obs
        states[:, batch.t] = state_rows
        cost[batch.t] = batch.cost

    keep()
    for _ in rollout(batch, tape, policy):
        keep()
    held = task.rules.traded_to(task.terms, shaped(task.layout.shape.state, iter(states)))
    return Trace(tape, obs[:, :-1], states, np.array(held), cost)
