"""A file's events cut into days, each with the hours in which to trade."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..hours import to_minutes
from .events import DAY, MINUTE, SECOND, Events, Feed, Kind
from .rebuild import rebuild
from .snapshots import SIDES

_SLOT = 30 * MINUTE  # markets open and close on the half hour
_QUIET = 0.1  # outside its main session, a market has less than this share of its usual trades in a slot
_SETTLING = 5 * MINUTE
"""Left out at each end of a session, where auctions and their aftermath make the book unlike itself."""
_MOST_SETTLING = 1 / 12  # of a short file
_DEEPEST = 100_000  # levels that are carried from one day into the next


@dataclass(frozen=True)
class Day:
    """One day of an order book.

    Attributes:
        events: all of the day's, with prices in ticks.
        opens: when trading may start, on the clock of the events.
        closes: when it must have ended.
        levels: how many prices on each side the file shows; None for the whole book.
        has_orders: whether orders have ids, so that queues are exact.
    """

    events: Events
    opens: int
    closes: int
    levels: int | None
    has_orders: bool

    @property
    def date(self) -> str:
        """As 2024-01-31. A file that gives no date is on 1970-01-01."""
        return str(np.datetime64(self.opens, "ns").astype("M8[D]"))


def cut_into_days(feed: Feed, hours: tuple[str, str] | None) -> list[Day]:
    """The days on which something traded, within `hours` or else within each day's main session."""
    days = []
    for events in _by_date(feed.events):
        trades = events.time[events.are(Kind.EXECUTE, Kind.TRADE)]
        opens, closes = (0, 0)
        if len(trades):
            opens, closes = _given_hours(events, hours) if hours else _main_hours(events, trades, feed)
        if opens < closes:
            days.append(Day(events, opens, closes, feed.levels, feed.has_orders))
        else:
            feed.left_out["days with no trading"] += 1
    return days


def _by_date(events: Events) -> Iterator[Events]:
    """Each date's events. A later date starts with the book that the one before left."""
    start = 0
    before = None
    while start < len(events.time):
        midnight = events.time[start] // DAY * DAY
        stop = int(np.searchsorted(events.time, midnight + DAY))
        day = events.between(start, stop)
        if before is not None:
            standing = _standing(before, day.time[0])
            day = day.inserted(np.zeros(len(standing.time), int), standing)
        yield day
        before = day
        start = stop


def _standing(events: Events, time: int) -> Events:
    """The book after `events`, as events at `time`."""
    levels = rebuild(events, events.time[-1:], _DEEPEST).levels
    _, column, _ = shown = np.nonzero(levels.size)
    kind = Kind.QUOTE if events.are(Kind.QUOTE).any() else Kind.LEVEL
    return Events.of(time, kind, np.array(SIDES)[column], levels.price[shown], levels.size[shown])


def _given_hours(events: Events, hours: tuple[str, str]) -> tuple[int, int]:
    [(first, last)] = to_minutes([hours])
    if last * MINUTE > DAY:
        raise ValueError(f"hours={list(hours)} cross midnight; pass a timezone= on whose clock they do not")
    midnight = int(events.time[0]) // DAY * DAY
    first_second = -(-int(events.time[0]) // SECOND) * SECOND
    opens = max(midnight + int(first) * MINUTE, first_second)
    return opens, min(midnight + int(last) * MINUTE, int(events.time[-1]))


def _main_hours(events: Events, trades: np.ndarray, feed: Feed) -> tuple[int, int]:
    """From the first busy half hour to the last, less the minutes in which the book settles."""
    midnight = int(events.time[0]) // DAY * DAY
    slots = (trades - midnight) // _SLOT
    counts = np.bincount(slots)
    busy = np.flatnonzero(counts >= _QUIET * np.median(counts[slots]))
    first = midnight + int(busy[0]) * _SLOT
    last = midnight + int(busy[-1] + 1) * _SLOT
    if feed.regular_hours:
        first = max(first, midnight + feed.regular_hours[0] * MINUTE)
        last = min(last, midnight + feed.regular_hours[1] * MINUTE)
    first = max(first, int(events.time[0]) // SECOND * SECOND)
    last = min(last, -(-int(events.time[-1]) // SECOND) * SECOND)
    settling = min(_SETTLING, int((last - first) * _MOST_SETTLING) // SECOND * SECOND)
    return first + settling, min(last - settling, int(events.time[-1]))
