"""What `fitted-q` needs to know about a kind of position. A task names its kind, and the agent keeps it."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ...envs.core.tape import Array
from .grid import Axis, PositionGrid

Seen = Mapping[str, Array]
"""Observations by name, each `(rows,)`."""


class Shapes(NamedTuple):
    """The basis at the nodes. `rows` is 1 where it does not depend on the observations.

    Attributes:
        functions: `(functions, nodes, rows)`.
        weight: how much an error at each node counts, `(nodes, rows)`.
    """

    functions: Array
    weight: Array


class PositionKind(Protocol):
    """How the cost to go depends on a position, and how a position becomes an action."""

    def axes(self, steps: int, instruments: int) -> list[Axis]:
        """The size of the grid along each instrument, for episodes of `steps`."""
        ...

    def shapes(self, grid: PositionGrid, seen: Seen) -> Shapes:
        """The smooth functions of the position whose weighted sum is the cost to go."""
        ...

    def room(self, scatter: Array) -> Array:
        """How far the network may move each coefficient, from its `scatter`; both `(heads, functions)`."""
        ...

    def carried(self, next_spread: Array, trades_left: int) -> Array:
        """The part of the next step's spread, `(coefficients,)`, that passes into this step's value."""
        ...

    def first_position(self, cost_to_go: Array) -> int:
        """The point of the grid that stands for an episode's start, given the `cost_to_go` at each."""
        ...

    def cautious(self, seen: Seen, amount: float) -> Seen:
        """The observations as a desk that fears large moves by `amount` would take them."""
        ...

    def action_share(self, held: Array, target: Array) -> Array:
        """The action, from 0 to 1, that trades from `held` to `target`. Both are shares of the range."""
        ...
