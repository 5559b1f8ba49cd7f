"""All that the experiments layer knows of one task."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...envs import Task
from ...storage.envelope import Document
from ..sources.bars.source import BarSource
from ..sources.protocol import Source
from .acting import Acting
from .columns import Columns

if TYPE_CHECKING:
    from ..figures.canvas import Panel
    from ..figures.sample import Sample


def usual_figures(sample: Sample) -> list[Panel | None]:
    """Each policy's positions, and the agent's trades by the market's first observed column."""
    from ..figures import behaviour  # Matplotlib loads only for a report

    return [behaviour.position_paths(sample), behaviour.trade_map(sample)]


def no_alternatives(task: Task) -> Mapping[str, Task]:
    return {}


def as_stored(env: Document, columns: Collection[str]) -> Document:
    return env


@dataclass(frozen=True, kw_only=True)
class Kit:
    """A task's parts. Each has a default, and `Kit()` serves a task that registers nothing.

    Attributes:
        source: how a run's `[data]` becomes episodes, features and derived settings.
        acting: how `act` reads a position and explains its answer.
        columns: how the table shows the task's own measures.
        textbook: the baseline that a report always draws, if the task has it.
        figures: the report's figures of what the agent does. A None is skipped.
        alternatives: the same episodes under other assumptions, on which every policy is scored again.
            Each name follows "With" in a sentence.
        restore: from a stored env's id and keywords, and the names of its market's columns, the keywords
            that rebuild it as it was played.
    """

    source: Source = field(default_factory=BarSource)
    acting: Acting = field(default_factory=Acting)
    columns: Columns = field(default_factory=Columns)
    textbook: str | None = None
    figures: Callable[[Sample], Sequence[Panel | None]] = usual_figures
    alternatives: Callable[[Task], Mapping[str, Task]] = no_alternatives
    restore: Callable[[Document, Collection[str]], Document] = as_stored
