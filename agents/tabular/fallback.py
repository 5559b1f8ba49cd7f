"""The classical rule behind a table, which must never pass for learning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ...envs import Task
from ...envs.core.planning import HasClassicalAction
from ...envs.core.tape import Array
from ..discretiser import Discretiser
from ..model_free import FallsBack
from ..spaces import Spaces


def classical_actions(task: Task, discretiser: Discretiser) -> Array | None:
    """The classical rule's action at the middle of every state, or None if the task has no such rule."""
    if not isinstance(task, HasClassicalAction):
        return None
    return task.classical_action(discretiser.middles())


@dataclass(frozen=True)
class Fallback:
    """A table's classical rule as a policy of its own: `actions` holds one for each state."""

    spaces: Spaces
    discretiser: Discretiser
    actions: Array

    def predict(
        self, obs: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        """The rule's action for one observation, or for each of a batch, with SB3's signature."""
        rows, single = self.spaces.rows(obs)
        actions = self.actions[self.discretiser(rows)]
        return actions[0] if single else actions, None


@runtime_checkable
class Tabulated(FallsBack, Protocol):
    """An agent that has not learned about every state, and may leave the rest to a classical rule."""

    def unvisited(self, obs: Any) -> Array:
        """Whether each observation is in a state that training saw too seldom."""
        ...


@dataclass
class Counted:
    """A policy that acts as `act` does, and counts the decisions that are `unvisited`."""

    act: Callable[[Any], tuple[Any, None]]
    unvisited: Callable[[Any], Array]
    decisions: int = 0
    fell_back: int = 0

    def predict(
        self, obs: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        self.decisions += len(obs)
        self.fell_back += int(np.count_nonzero(self.unvisited(obs)))
        return self.act(obs)
