"""All that a tabular agent holds."""

from typing import NamedTuple

import numpy as np

from ...envs.core.bins import Bins
from ...envs.core.tape import Array
from ...storage.envelope import Record
from ..storage import Expected, check_arrays

MAX_CELLS = 20_000_000
"""The most states x actions in a table."""


class Layout(Record):
    """What is fixed when learning starts.

    Attributes:
        bins: of the observations that make up the state.
        first_action: the env's number for the table's first column.
        has_fallback: whether a classical rule stands behind the table.
        blend: the weight of each observation in the state's `blend`, if it has one.
    """

    bins: dict[str, Bins]
    first_action: int
    has_fallback: bool
    blend: tuple[float, ...] | None = None


class Table(NamedTuple):
    """The arrays that learning sets, in place. Actions are numbered from 0.

    Attributes:
        q: the estimates, `(states, actions)`.
        visits: how often each was updated.
        visited: whether each state was seen often enough to act on its Q, `(states,)`.
        fallback: the action in each state that was not.
        policy: the action in each state.
    """

    q: Array
    visits: Array
    visited: Array
    fallback: Array
    policy: Array

    @classmethod
    def untrained(cls, fallback: Array, actions: int, initial_value: float) -> "Table":
        """A table that takes the `fallback` action, `(states,)`, everywhere."""
        shape = (len(fallback), actions)
        return cls(
            q=np.full(shape, initial_value, float),
            visits=np.zeros(shape, np.int64),
            visited=np.zeros(len(fallback), bool),
            fallback=fallback.astype(np.int32),
            policy=fallback.astype(np.int32),
        )

    def update_policy(self, min_visits: int) -> None:
        """Act on Q from now on in the states with at least `min_visits`."""
        self.visited[:] = self.visits.sum(axis=1) >= min_visits
        self.policy[:] = self._implied_policy()

    def _implied_policy(self) -> Array:
        best_tried = np.where(self.visits > 0, self.q, -np.inf).argmax(axis=1)
        return np.where(self.visited, best_tried, self.fallback)

    def check(self, states: int, actions: int) -> None:
        """Raise a ValueError unless this is a table of that size which learning could have made."""
        expected = {
            "q": Expected((states, actions), np.float64),
            "visits": Expected((states, actions), np.int64),
            "visited": Expected((states,), bool),
            "fallback": Expected((states,), np.int32),
            "policy": Expected((states,), np.int32),
        }
        check_arrays(self._asdict(), expected)
        if self.visits.min() < 0:
            raise ValueError("array 'visits' has a count below zero")
        for name, chosen in {"policy": self.policy, "fallback": self.fallback}.items():
            if chosen.min() < 0 or chosen.max() >= actions:
                raise ValueError(f"array {name!r} has an action outside 0 to {actions - 1}")
        if not np.array_equal(self.policy, self._implied_policy()):
            raise ValueError("array 'policy' is not the one that its Q-values give")
