"""Days of a book, split in order of time and kept as one table."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ....preprocessing.books.days import Day
from ....preprocessing.books.events import DAY, SECOND, Events
from ....storage.envelope import Record
from ...sources.protocol import SPANS, Span


class SavedDay(Record):
    """A `Day`, whose events are these `rows` of the run's table."""

    rows: tuple[int, int]
    opens: int
    closes: int
    levels: int | None
    has_orders: bool


def as_table(days: Sequence[Day]) -> tuple[pd.DataFrame, list[SavedDay]]:
    """All the days' events, one after another, and what else is needed to get the days back."""
    columns = zip(*(day.events for day in days), strict=True)
    table = pd.DataFrame(dict(zip(Events._fields, map(np.concatenate, columns), strict=True)), copy=False)
    bounds = pairwise(np.cumsum([0, *(len(day.events.time) for day in days)]).tolist())
    saved = [
        SavedDay(rows=rows, opens=day.opens, closes=day.closes, levels=day.levels, has_orders=day.has_orders)
        for day, rows in zip(days, bounds, strict=True)
    ]
    return table, saved


def from_table(table: pd.DataFrame, saved: Sequence[SavedDay]) -> list[Day]:
    """The days that `as_table` was given. They share the table's memory."""
    days = []
    for day in saved:
        events = Events(*(table[name].to_numpy()[slice(*day.rows)] for name in Events._fields))
        days.append(Day(events, day.opens, day.closes, day.levels, day.has_orders))
    return days


def split(days: Sequence[Day], shares: Sequence[float]) -> dict[Span, list[Day]]:
    """Each span's days: whole ones if there is one for each span, and otherwise parts of them."""
    ends = np.cumsum(shares)[:-1]
    if len(days) >= len(SPANS):
        trained = int(np.clip(round(ends[0] * len(days)), 1, len(days) - 2))
        validated = int(np.clip(round(ends[1] * len(days)), trained + 1, len(days) - 1))
        parts = [days[:trained], days[trained:validated], days[validated:]]
    else:
        length = sum(day.closes - day.opens for day in days)
        cuts = [0, *(round(end * length / SECOND) * SECOND for end in ends), length]
        parts = [_between(days, start, stop) for start, stop in pairwise(cuts)]
    return {span: list(part) for span, part in zip(SPANS, parts, strict=True)}


def _between(days: Sequence[Day], start: int, stop: int) -> list[Day]:
    """The parts of days that lie between two counts of trading time, in nanoseconds."""
    parts = []
    elapsed = 0
    for day in days:
        opens = day.opens + max(start - elapsed, 0)
        closes = min(day.opens + stop - elapsed, day.closes)
        if opens < closes:
            parts.append(replace(day, opens=opens, closes=closes))
        elapsed += day.closes - day.opens
    return parts


def in_words(days: Sequence[Day]) -> str:
    """From when to when, such as `2013-10-10 09:35 to 2013-10-11 15:55`."""
    first = pd.Timestamp(days[0].opens)
    last = pd.Timestamp(days[-1].closes)
    if first.date() != last.date():
        return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"
    date = "" if days[0].opens < DAY else f"{first:%Y-%m-%d} "  # a file that gives no date
    return f"{date}{first:%H:%M} to {last:%H:%M}"
