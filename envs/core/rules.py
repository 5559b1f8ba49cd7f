"""What a task's rules are: a few pure formulas over named tuples, for one episode at one step.

The same formulas run three ways. Numba compiles them over lanes for the envs, planners call them on NumPy
arrays, and torch can differentiate them, as long as `step` and `settle` use only arithmetic and `abs`.

They take three named tuples of the task's own design:

| Argument | Holds |
|---|---|
| `terms` | the constants of the problem |
| `state` | what the agent's trades have done; its field `held` has one position for each instrument |
| `now`, `then`, `arrival` | the tape's row at this decision, at the next, and at the first |
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from .compiled import formula

Number: TypeAlias = Any
"""A float inside a kernel; an array or a tensor with one entry for each lane outside."""

PerInstrument: TypeAlias = tuple[Number, ...]


class State(Protocol):
    """The one field that every task's state has."""

    @property
    def held(self) -> PerInstrument: ...


class Move(NamedTuple):
    """What one step did. Money is in currency."""

    state: State
    trading_cost: Number
    pnl: Number
    """What the market's move earned on the position, before trading costs."""


class Sensitivity(NamedTuple):
    """The first two derivatives of a step's P&L in the price."""

    slope: Number
    bend: Number


@formula
def positive_part(value: Number) -> Number:
    """max(value, 0), in arithmetic that floats, arrays and tensors all have."""
    return (value + abs(value)) / 2


@formula
def clip(value: Number, low: Number, high: Number) -> Number:
    """For one lane's numbers, not for arrays."""
    raised = low if value < low else value
    return high if raised > high else raised


@formula
def _as_ordered(terms: object, state: State, now: object, steps_left: float, target: Number) -> Number:
    return target


@formula
def _nothing(terms: object, state: State, then: object) -> float:
    return 0.0


@formula
def no_risk(terms: object, state: State) -> float:
    return 0.0


@formula
def _held(terms: object, state: State) -> PerInstrument:
    return state.held


@formula
def _linear_in_held(terms: object, state: State, now: object) -> Sensitivity:
    return Sensitivity(state.held[0], 0.0)


@dataclass(frozen=True)
class Rules:
    """A task's formulas, each marked with `@formula`. Positions and levels have one entry per instrument."""

    start: Callable[..., State]
    """`(terms, arrival) -> state` before the first decision."""
    step: Callable[..., Move]
    """`(terms, state, now, then, target) -> Move`: trade to `target`, and hold it as the market moves."""
    observe: Callable[..., tuple[Number, ...]]
    """`(terms, state, now, arrival) -> observation`, a named tuple of numbers of order one."""

    from_levels: Callable[..., PerInstrument] = _as_ordered
    """`(terms, state, now, steps_left, levels) -> target` for a discrete action. By default, its levels."""
    from_shares: Callable[..., PerInstrument] | None = None
    """The same for a continuous action, as shares in [0, 1]. By default, shares of the position limits."""
    restrict: Callable[..., PerInstrument] = _as_ordered
    """`(terms, state, now, steps_left, target) -> target`: the nearest that may be traded to."""

    settle: Callable[..., Number] = _nothing
    """`(terms, state, then) -> cost` of closing out after the last step."""
    position: Callable[..., PerInstrument] = _held
    """`(terms, state) -> positions` as `info` reports them. By default, those held."""
    traded_to: Callable[..., PerInstrument] = _held
    """`(terms, state) -> positions` that the last trade reached, where the market has since moved `held`."""
    sensitivity: Callable[..., Sensitivity] = _linear_in_held
    """`(terms, state, now) -> Sensitivity` after the trade. It only steers the control variate."""
    unrealised: Callable[..., Number] = _nothing
    """`(terms, state, then) -> value` of open positions, for tasks that reward cash flow alone."""
    risk: Callable[..., Number] | None = None
    """`(terms, state) -> risk so far`, in currency squared. By default, the sum of squared step P&L."""
