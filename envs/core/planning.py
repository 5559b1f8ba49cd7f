"""What a task may offer beyond its rules: a classical action, and a face for planners.

A planner sees a step as a trade, whose cost is the sum over k of scale_k(market) x term_k(held, target),
followed by the market's move, whose P&L is base + target . gain. All of these come from the task's own
`step`, called on arrays.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .rules import Move, Number
from .tape import Array, Tape
from .task import Task


@runtime_checkable
class HasClassicalAction(Protocol):
    def classical_action(self, obs: Array) -> Array:
        """The discrete action nearest to the textbook rule, for `(rows, observations)`."""
        ...


@runtime_checkable
class HasActionLabels(Protocol):
    def action_label(self, action: int) -> str:
        """A discrete action in the desk's words, which head its column in a Q-table."""
        ...


@runtime_checkable
class SuggestsLevels(Protocol):
    def suited_levels(self) -> list[float] | None:
        """The `action_levels` that a run gives a model-free agent, or None where the defaults will do."""
        ...


@runtime_checkable
class Plannable(Protocol):
    """A task whose market ignores the agent, and whose costs are linear in a few of the market's columns."""

    @property
    def last_trade(self) -> int:
        """The step at which whatever is still held must be traded away."""
        ...

    @property
    def unplannable(self) -> str | None:
        """The setting, if any, under which a trade's cost depends on more than its two ends."""
        ...

    def cost_terms(self, held: Array, target: Array) -> Array:
        """`(terms, m, n)` for positions `(instruments, m)` and `(instruments, n)`; huge if illegal."""
        ...

    def cost_scales(self, tape: Tape) -> Array:
        """`(terms, steps + 1, episodes)`."""
        ...


def holding(task: Task, held: Sequence[Number] | Array) -> Any:
    """The task's state with these positions, one entry per instrument, and all else at zero."""
    blank: Any = task.layout.shape.state
    return blank._replace(held=tuple(held))


def blank_row(task: Task) -> Any:
    """A row of the tape that is all zeros, on which to set the one column whose cost is wanted."""
    return task.layout.shape.row


def trade_cost(task: Task, row: object, held: Array, target: Array) -> Array:
    """The cost, at a `row` of the tape, of going from `held` to `target`, instrument first."""
    return task.rules.step(task.terms, holding(task, held), row, row, tuple(target)).trading_cost


def exposure(task: Task, now: Mapping[str, Number], then: Mapping[str, Number]) -> tuple[Array, Array]:
    """`base`, and `gain` with a row for each instrument, from the task's columns at two successive steps."""
    rows = (task.row(now), task.row(then))

    def hold(position: Array) -> Move:
        return task.rules.step(task.terms, holding(task, position), *rows, tuple(position))

    base = hold(np.zeros(task.instruments)).pnl
    gains = [hold(unit).pnl - base for unit in np.eye(task.instruments)]
    base, *gains = np.broadcast_arrays(base, *gains)
    return base, np.array(gains)


def price_exposure(task: Task, now: Mapping[str, Number], position: Sequence[Number] | Array) -> Array:
    """The P&L's slope in the price, for a position whose first axis is the instrument."""
    return task.rules.sensitivity(task.terms, holding(task, position), task.row(now)).slope
