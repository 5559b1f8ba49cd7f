"""Whole lots, which a gradient cannot see.

The best hedge in lots is the best hedge of any size, rounded. The best schedule for an order is not, so last
of all single lots are moved between steps. Where costs are convex, a schedule that no such move improves is
the best of all.
"""

import numpy as np

from ...envs import Task
from ...envs.core.batch import Batch
from ...envs.core.tape import Array, Tape
from ...envs.policies import PolicyLike
from ...envs.rollout import rollout
from ..streams import sample_size
from .heads import Pace
from .policy import Policy
from .trace import record, some_episodes

_PATHS = 8
"""Each schedule is played on so many. The control variate takes nearly all the luck out of its rewards."""
_STEPS_A_MOVE = 400_000
"""The most that are played to choose one move. Moves between nearby steps are tried first."""
_MOST_MOVES = 100
_JUDGING_STEPS = 100_000


def for_practice(task: Task) -> Task:
    """The task whose gradient is followed: a hedge practises without its lots.

    One more lot gains what the slope halfway up it says, so a band's edges are the same with or without lots.
    Slopes taken at rounded positions would make the band too wide.
    """
    if task.config.lot_size and task.position_kind == "hedge":
        return task.replace(lot_size=None)
    return task


def in_best_lots(task: Task, policy: Policy, rng: np.random.Generator) -> Policy:
    """The best fixed schedule in whole lots, if it beats the policy; and otherwise the policy itself."""
    config = task.config
    head = policy.layout.head
    lot = config.lot_size
    if not lot or not isinstance(head, Pace) or config.objective.terminal or not config.control_variate:
        return policy
    tape = task.sample(sample_size(task, _JUDGING_STEPS), rng, rich=False)
    usual = np.rint(record(task, tape, policy).held[0].mean(axis=1) / lot)
    lots_left = _improved(task, some_episodes(tape, slice(_PATHS)), usual, lot)
    fixed = Policy(policy.names, policy.layout, np.zeros_like(policy.weights))
    fixed.network.levels[:] = head.first_levels(lots_left[None])
    return max(policy, fixed, key=lambda each: _returns(task, tape, each).mean())


def _improved(task: Task, tape: Tape, lots_left: Array, lot: float) -> Array:
    """The schedule, `(steps + 1,)`, after the best move has been made again and again."""
    most = max(_STEPS_A_MOVE // (_PATHS * task.clock.steps), 2)
    for _ in range(_MOST_MOVES):
        schedules = _neighbours(lots_left, most)
        best = _mean_returns(task, tape, lot * schedules).argmax()
        if best == 0:
            break
        lots_left = schedules[:, best]
    return lots_left


def _neighbours(lots_left: Array, most: int) -> Array:
    """`(steps + 1, schedules)`: this one, and then those with one lot traded at another step."""
    trades = -np.diff(lots_left)
    source, destination = np.nonzero((trades > 0)[:, None] & ~np.eye(len(trades), dtype=bool))
    nearest = np.abs(source - destination).argsort(kind="stable")[:most]
    times = np.arange(len(lots_left))[:, None]
    moved = lots_left[:, None] + (times > source[nearest]) - (times > destination[nearest])
    return np.column_stack([lots_left, moved])


def _mean_returns(task: Task, tape: Tape, inventories: Array) -> Array:
    """Of each of `(steps + 1, schedules)`, all on the tape's paths."""
    repeated = some_episodes(tape, np.tile(np.arange(_PATHS), inventories.shape[1]))
    targets = inventories[1:].repeat(_PATHS, axis=1)
    return _returns(task, repeated, lambda tape, t, held: targets[t]).reshape(-1, _PATHS).mean(axis=1)


def _returns(task: Task, tape: Tape, policy: PolicyLike) -> Array:
    """The sum of each episode's rewards."""
    batch = Batch(task, task.pack(tape))
    total = np.zeros(batch.lanes)
    for _ in rollout(batch, tape, policy):
        total += batch.reward
    return total
