"""A market's state as a finite Markov chain, which is what backward induction needs of it."""

from typing import NamedTuple

from ...core.tape import Array, Tape


class Chain(NamedTuple):
    """The process that steers a market, on a finite set of states."""

    column: str
    """The tape column that tells the state. Its values in `states` rise."""
    states: Tape
    """Columns with one entry per state, `(1, states)`."""
    transition: Array
    """The chance of going from the row's state to the column's in one step, `(states, states)`."""
    start: Array
    """The chance of each state at the first step, `(states,)`."""
