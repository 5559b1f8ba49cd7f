"""The times at which any of a run's stocks has a bar, so that all are split at the same dates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ... import preprocessing
from ...preprocessing.calendar import Calendar
from ...preprocessing.clock import DAY, bar_length, times_of

Spans = tuple[slice, slice, slice]
"""Training, validation and test rows."""
CROWD = 3
"""With so many stocks, the rows of one that outlasts all the others do not move the split."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """The times of all the stocks' bars.

    Attributes:
        times: ascending and distinct. For several stocks' daily bars they are dates.
        counted: how many of them the spans are shares of. The test span also takes the rest.
    """

    times: pd.DatetimeIndex
    counted: int

    @classmethod
    def of(cls, tables: Collection[pd.DataFrame]) -> Self:
        first, *others = each = [times_of(table) for table in tables]
        if not others:
            return cls(first, len(first))
        if bar_length(first) >= DAY:
            each = [times.normalize() for times in each]
        times = pd.DatetimeIndex(each[0].append(each[1:]).unique()).sort_values()
        ends = sorted(own[-1] for own in each)
        last = ends[-2] if len(each) >= CROWD else ends[-1]
        return cls(times, int(times.searchsorted(last, side="right")))

    def rows_before(self, place: int, table: pd.DataFrame) -> int:
        """How many rows of one stock's table come before a place in `times`."""
        return int(table.index.searchsorted(self.times[place])) if place < len(self.times) else len(table)

    def rows_in(self, spans: Sequence[slice], table: pd.DataFrame) -> Spans:
        """The rows of one stock's table in these spans of `times`."""
        training, validation, test = (
            slice(self.rows_before(span.start, table), self.rows_before(span.stop, table)) for span in spans
        )
        return training, validation, test


@dataclass(frozen=True, eq=False)
class SessionStarts:
    """Where sessions begin among the times of some bars, which are on the market's clock."""

    times: pd.DatetimeIndex
    calendar: Calendar

    @cached_property
    def rows(self) -> np.ndarray:
        """The first row of each session."""
        return np.flatnonzero(~self.calendar.plain.session_dates(self.times).duplicated())

    def before(self, row: int) -> int:
        """How many sessions begin before a row."""
        return int(np.searchsorted(self.rows, row))

    def holding(self, row: int) -> int:
        """The first row of the session that holds a row."""
        return int(self.rows[self.before(row + 1) - 1])

    def after(self, sessions: int) -> int:
        """The first row after so many sessions."""
        return int(self.rows[sessions]) if sessions < len(self.rows) else len(self.times)


def split(timeline: Timeline, calendar: Calendar, shares: tuple[float, ...]) -> Spans:
    """The timeline's spans, in whole sessions."""
    if not calendar.intraday:
        edges = [span.start for span in preprocessing.spans(timeline.counted, shares)]
    else:
        starts = SessionStarts(timeline.times, calendar)
        days = starts.before(timeline.counted)
        try:
            edges = [starts.after(span.start) for span in preprocessing.spans(days, shares)]
        except ValueError as error:
            raise ValueError(
                f"intraday bars are split by whole days, and there are {days}: {error}"
            ) from None
    return slice(edges[0], edges[1]), slice(edges[1], edges[2]), slice(edges[2], len(timeline.times))
