"""V found by trial: play a copy of each lane to its end, on the market path that the lane itself will meet.

Paid r + V(s') - V(s), an agent earns over an episode exactly what it gains on the policy that is played out.
No error of a fit can then mislead it. The price is time, which grows with the square of an episode's steps.
"""

from collections.abc import Callable

import numpy as np

from ..envs.core.batch import Batch
from ..envs.core.tape import Array
from .reference import Step

Chooser = Callable[[Batch], Array]
"""A policy: gives a choice for each lane."""


class Playout:
    """Plays `choose` to the end by `step`."""

    def __init__(self, step: Step, choose: Chooser) -> None:
        self._step = step
        self._choose = choose
        self._valued: Array | None = None
        """The observations of the last state that was valued, which is where the next step starts."""
        self._value = np.zeros(0)

    def advantage(self, batch: Batch, choices: Array) -> Array:
        """Step the batch, and give each lane's r + V(s') - V(s)."""
        before = self._value_of(batch)
        self._step(batch, choices)
        return batch.reward + self._value_of(batch) - before

    def _value_of(self, batch: Batch) -> Array:
        if batch.obs is not self._valued:  # each step makes a new array
            self._valued = batch.obs
            self._value = np.zeros(batch.lanes)
            twin = batch.copy()
            while not twin.done:
                self._step(twin, self._choose(twin))
                self._value += twin.reward
        return self._value
