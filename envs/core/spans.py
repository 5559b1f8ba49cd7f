"""The lanes that go through a step's stages together, and what every stage reads for them."""

from typing import Any, NamedTuple, TypeAlias

from .accounting import Record
from .compiled import formula
from .named import Rows, read, rows_among, rows_from
from .tape import Array

Compiled: TypeAlias = Any
"""A module whose attributes are constants of the compiled code. See `kernels.py`."""


class Span(NamedTuple):
    """At most `layout.SPAN` neighbouring lanes, at step `t`."""

    t: int
    lane: int
    """The first of them, in the matrix of lanes."""
    episode: int
    """The same on the tape."""
    width: int


@formula
def terms_of(task: Compiled, p: Record) -> Any:
    return read(task.terms, rows_from(task.terms, p.terms, 0, 0), 0)


@formula
def row_at(p: Record, like: object, tape: Array, t: int, episode: int) -> Rows:
    """Where the entries of the task's row lie, at step t and from an episode on."""
    return rows_among(tape, t, episode, p.places, rows_from(like, p.constants, 0, 0))
