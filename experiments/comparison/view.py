"""A task as a policy meets it through an env's wrappers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...envs import Task
from ...envs.core.tape import Array
from ...envs.policies import ObservationPolicy

Translation = Callable[[Array], Array]
"""From observations or actions on one side of a wrapper to those on the other, a row for each episode."""


@dataclass(frozen=True)
class View:
    """A `task`, with what its wrappers do to observations on the way out and to actions on the way in."""

    task: Task
    outward: tuple[Translation, ...] = ()
    inward: tuple[Translation, ...] = ()

    @property
    def plain(self) -> bool:
        return not (self.outward or self.inward)

    def seen_through(self, translation: Translation) -> Self:
        """This view under a further wrapper of observations."""
        return type(self)(self.task, (*self.outward, translation), self.inward)

    def steered_through(self, translation: Translation) -> Self:
        """This view under a further wrapper of actions."""
        return type(self)(self.task, self.outward, (translation, *self.inward))

    def bare(self, policy: ObservationPolicy) -> ObservationPolicy:
        """A policy for the wrapped env, as one for the task itself."""

        def act(obs: Array) -> Array:
            for translate in self.outward:
                obs = translate(obs)
            actions = np.asarray(policy(obs))
            for translate in self.inward:
                actions = translate(actions)
            return actions

        return act
