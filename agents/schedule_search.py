"""Find a reference for a position that runs down: the best fixed choice at each step, by trial alone.

The search starts at the best steady choice. Each pass fits V around the schedule so far, and moves each
step's choice a few places. A small polynomial is right only near the schedule, so no pass trusts it further.
"""

import numpy as np

from ..envs.core.batch import Batch
from ..envs.core.tape import Array
from .polynomial import Terms
from .reference import Reference, Roaming, fit_reference

PASSES = 5
"""At most. The search ends at the first that gains nothing."""
STRIDE = 3
"""The most places that one pass moves a step's choice."""
STRAY = 4
"""V is fitted on lanes that each keep up to so many places above or below the schedule."""
JITTER = 3
"""Each also moves up to so many places at random in every step. Otherwise all of a lane's state, such as its
impact, would follow from its position, and V could not tell their effects apart."""
FAR_SHARE = 0.2
"""Of lanes, which keep any distance. They keep V sound wherever one wild action may lead."""
TERMINAL_STEEPNESS = 4
"""A utility squares a wild lane's cost, or raises e to it, so its weight must fall that much faster. Under a
per-step objective it must not: a signal leads far from the schedule, and V has to be right there too."""


def best_schedule(start: Batch, terms: Terms, rng: np.random.Generator) -> Reference:
    """The schedule that earns most from `start`, a batch at its first step, with V in these `terms`."""
    task = start.task
    steady = (np.full((task.clock.steps, 1), choice) for choice in range(task.choices))
    schedule = max(steady, key=lambda each: _earned(start, each).mean())
    earned = _earned(start, schedule)
    for _ in range(PASSES):
        candidates = (schedule + np.arange(-STRIDE, STRIDE + 1)).clip(0, task.choices - 1)
        roaming = _roaming(start, schedule, earned, rng)
        moved = fit_reference(start, Batch.step, roaming, candidates, terms).choices[:, None]
        earned_moved = _earned(start, moved)
        if earned_moved.mean() <= earned.mean():
            break
        schedule = moved
        earned = earned_moved
    return fit_reference(start, Batch.step, _roaming(start, schedule, earned, rng), schedule, terms)


def _roaming(start: Batch, schedule: Array, earned: Array, rng: np.random.Generator) -> Roaming:
    """Lanes around a `schedule`, `(steps, 1)`, that `earned` so much in each.

    Lanes count less the more that their distance from it loses on average. Under convex costs the wild ones
    lose thousands of times more than the rest, and V would fit nothing else.
    """
    count = start.task.choices
    reach = np.where(rng.random(start.lanes) < FAR_SHARE, count - 1, STRAY)
    distance = rng.integers(-reach, reach + 1)
    jitter = rng.integers(-JITTER, JITTER + 1, (len(schedule), start.lanes))
    choices = (schedule + distance + jitter).clip(0, count - 1)

    _, group = np.unique(distance, return_inverse=True)
    lost = earned - _earned(start, choices)
    loss = np.abs(np.bincount(group, lost) / np.bincount(group))[group]
    usual = np.median(loss) or 1.0
    steepness = TERMINAL_STEEPNESS if start.task.config.objective.terminal else 1
    return Roaming(choices, 1 / (1 + loss / usual) ** steepness)


def _earned(start: Batch, choices: Array) -> Array:
    """Each lane's sum of rewards under `choices`, `(steps, lanes or 1)`. The batch stays as it is."""
    batch = start.copy()
    earned = np.zeros(batch.lanes)
    for each in choices:
        batch.step(np.broadcast_to(each, batch.lanes))
        earned += batch.reward
    return earned
