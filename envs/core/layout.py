"""Where a task's named values lie in the arrays that its kernels read and write."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .named import leaves, shaped
from .objectives import Anchors
from .rules import Number, State

MAX_LEVELS = 128
MAX_OBSERVATIONS = 1024
SPAN = 512
"""So many lanes go through all the stages of a step together, and their rows stay in the nearest cache."""
BOUND = 10.0
"""Observations lie within plus and minus this."""


class Account(NamedTuple):
    """The books that every task keeps for a lane, in currency apart from the reward."""

    reward: Number = 0.0
    cost: Number = 0.0
    """So far: trading costs less P&L."""
    trading_cost: Number = 0.0
    pnl: Number = 0.0
    noise: Number = 0.0
    """The part of this step's change in cost that is known to have zero mean."""
    adjustment: Number = 0.0
    """What else the reward charges this step, beside the objective."""
    unrealised: Number = 0.0
    """The value of open positions, which cash-flow rewards have not yet paid."""
    risk: Number = 0.0
    """So far, for rules that measure their own."""


class Settings(NamedTuple):
    """What the shared part of a step needs to know. Tape columns are given by their place."""

    steps: int
    choices: int
    """Levels for each instrument."""
    observations: int
    features: int
    """How many of the tape's last columns are observed as they are."""
    shock_column: int
    """The control variate's first column, or `ABSENT`."""
    stakes_column: int
    """The first column of each episode's own risk aversion and scale, or `ABSENT`."""
    terminal: bool
    withholds: bool
    """Whether rewards leave out unrealised gains."""
    penalty: float
    reward_scale: float
    cost_unit: float


ABSENT = -1
ACCOUNT = Account(*range(len(Account._fields)))
"""The row of each entry, in the matrix of lanes."""


class Shape(NamedTuple):
    """Templates of a task's named tuples. Tasks with equal rules and shapes share their kernels."""

    terms: tuple[object, ...]
    state: State
    row: tuple[object, ...]
    observation: tuple[object, ...]

    @classmethod
    def of(cls, terms: object, state: object, row: object, observation: object) -> "Shape":
        """The shape of these named tuples, whatever their entries."""
        example = (terms, state, row, observation)
        zeros = iter([0.0] * len(leaves(example)))
        return cls._make(shaped(example, zeros))


class Layout:
    """The rows of the matrix of lanes, which has one column for each lane, and the record of parameters."""

    def __init__(self, shape: Shape, engine_orders: int = 0) -> None:
        self.shape = shape
        self.instruments = len(shape.state.held)
        self.order = _after(len(ACCOUNT), self.instruments)
        """The action, which a step turns into the target position."""
        self.position = _after(self.order.stop, self.instruments)
        self.state = _after(self.position.stop, len(leaves(shape.state)))
        self.action = _after(self.state.stop, engine_orders) if engine_orders else self.order
        """Where an action is written: with an engine, in rows of its own."""
        self.rows = self.state.stop + engine_orders
        state_rows = shaped(shape.state, iter(range(self.state.start, self.state.stop)))
        self.held = _after(state_rows.held[0], self.instruments)

    @cached_property
    def record_type(self) -> np.dtype[np.void]:
        """One record holds every parameter, because passing each would cost more than a single env's step.

        For the same reason a single env keeps its clock, its lane and its observation in the last four.
        """
        row_entries = len(leaves(self.shape.row))
        fields = [
            *Settings.__annotations__.items(),
            ("anchors", float, (len(Anchors._fields), 1)),
            ("terms", float, (len(leaves(self.shape.terms)), 1)),
            ("places", np.intp, (row_entries,)),
            ("constants", float, (row_entries, SPAN)),  # entries that are not on the tape, once for each lane
            ("lows", float, (self.instruments,)),
            ("highs", float, (self.instruments,)),
            ("levels", float, (MAX_LEVELS,)),
            ("t", int),
            ("episode", int),
            ("lane", float, (self.rows, 1)),
            ("seen", np.float32, (MAX_OBSERVATIONS, 1)),
        ]
        return np.dtype((np.record, np.dtype(fields, align=True)))  # its fields are attributes in Python too


def _after(start: int, count: int) -> slice:
    return slice(start, start + count)
