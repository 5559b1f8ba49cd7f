"""Trading hours: as text, as minutes, and as intraday bars show them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Hours = tuple[tuple[str, str], ...]
"""A session's stretches of trading in order, such as `(("09:00", "11:30"), ("12:30", "15:00"))`."""
Stretch = tuple[float, float]
"""A stretch's opening and closing minute, counted from the midnight before the session opens."""
Stamped = Literal["start", "end"]

DAY_MINUTES = 24 * 60
SHORTEST_BREAK = 30  # minutes; a shorter pause is a few missing bars
ROUND_THE_CLOCK = 21 * 60  # minutes; a market that is open this long has no extended hours to trim
USUAL_PRESENCE = 0.3  # a time of day belongs to the session if it trades this often, beside the commonest
QUIET = 0.15  # extended hours trade less than this share of a typical bar's volume

USUAL_SESSIONS = {
    ("09:30", "16:00"),  # New York, Toronto, Hong Kong
    ("08:30", "15:00"),  # New York on Chicago's clock
    ("08:00", "16:30"),  # London
    ("09:00", "17:30"),  # Frankfurt, Paris, Zurich
    ("09:00", "15:00"),  # Tokyo until 2024
    ("09:00", "15:30"),  # Tokyo, Seoul
    ("09:30", "15:00"),  # Shanghai
    ("09:15", "15:30"),  # Mumbai
    ("10:00", "16:00"),  # Sydney
    ("18:00", "17:00"),  # CME futures on New York's clock
    ("17:00", "16:00"),  # and on Chicago's
}
"""Opens and closes that settle how long bars are stamped, where either reading gives round times."""


class Session(NamedTuple):
    """What bars show of their session."""

    hours: Hours
    stamped: Stamped
    closing_print: bool


def to_minutes(hours: Sequence[tuple[str, str]]) -> list[Stretch]:
    """Hours as ascending minutes. A time that is earlier than the one before falls on the next day."""
    stretches: list[Stretch] = []
    latest = 0.0
    for opening, closing in hours:
        start = latest + (_minute(opening) - latest) % DAY_MINUTES
        latest = start + ((_minute(closing) - start) % DAY_MINUTES or DAY_MINUTES)
        stretches.append((start, latest))
    if not stretches or latest - stretches[0][0] > DAY_MINUTES:
        raise ValueError(f"hours must be in order and span at most a day, not {list(hours)}")
    return stretches


def to_hours(stretches: Sequence[Stretch]) -> Hours:
    """Minutes as hours. A close at midnight is 24:00."""
    return tuple((_clock(start), _clock(end).replace("00:00", "24:00")) for start, end in stretches)


def open_minutes(hours: Hours) -> float:
    """How long a session trades, without its breaks."""
    return sum(end - start for start, end in to_minutes(hours))


def in_words(hours: Hours) -> str:
    return " and ".join(f"{opening}-{closing}" for opening, closing in hours)


def minute_of_day(times: pd.DatetimeIndex) -> np.ndarray:
    stamps = times.tz_localize(None).to_numpy()
    ticks_a_minute = np.timedelta64(1, "m") // np.timedelta64(1, times.unit)
    ticks_a_day = DAY_MINUTES * ticks_a_minute
    ticks = stamps.view(np.int64)
    return (ticks - ticks // ticks_a_day * ticks_a_day) / ticks_a_minute  # NumPy's `%` is far slower


def after_pauses(times: pd.DatetimeIndex, pause: pd.Timedelta) -> pd.DatetimeIndex:
    """The times that come at least `pause` after the time before."""
    return times[1:][times[1:] - times[:-1] >= pause]


def read_session(
    times: pd.DatetimeIndex, volume: np.ndarray, bar: pd.Timedelta, stamped: Stamped | None
) -> Session:
    """The regular hours of ascending intraday bars, and how they are stamped unless `stamped` says.

    The session is the times of day that usually trade, from the end of their longest pause. Where the
    volume at either end is a small part of the usual, those are extended hours and are left off.
    """
    length = max(bar / pd.Timedelta(minutes=1), 1.0)  # hours are read to the minute
    minutes = np.floor(minute_of_day(times))
    by_day = pd.Series(volume).groupby([times.normalize(), minutes]).sum().unstack()
    presence = by_day.gt(0).sum()
    usual = by_day.loc[:, presence >= USUAL_PRESENCE * presence.max()]
    slots = usual.columns.to_numpy(float)
    pauses = np.diff(slots, prepend=slots[-1] - DAY_MINUTES) - length
    if pauses.max() < SHORTEST_BREAK:
        return _endless_session(times, length, stamped or "start")

    first = int(pauses.argmax())
    slots = np.r_[slots[first:], slots[:first] + DAY_MINUTES]
    level = np.roll(np.asarray(usual.median()), -first)
    if slots[-1] - slots[0] < ROUND_THE_CLOCK:
        busy = _busy_slots(slots, level)
        if busy[0] - slots[0] >= SHORTEST_BREAK or slots[-1] - busy[-1] >= SHORTEST_BREAK:
            return _within_extended_hours(busy, length, stamped)
    return _whole_session(slots, length, stamped)


def _minute(time: str) -> float:
    hour, _, minute = time.partition(":")
    if hour.isdigit() and minute.isdigit() and int(minute) < 60:
        total = 60 * int(hour) + int(minute)
        if total <= DAY_MINUTES:
            return total
    raise ValueError(f"hours must be times from 00:00 to 24:00, not {time!r}")


def _clock(minute: float) -> str:
    hour, rest = divmod(round(minute) % DAY_MINUTES, 60)
    return f"{hour:02}:{rest:02}"


def _endless_session(times: pd.DatetimeIndex, length: float, stamped: Stamped) -> Session:
    """A market with no daily pause turns its day when it reopens after weekends, or else at midnight."""
    reopenings = after_pauses(times, pd.Timedelta(days=1.5))
    reopenings = reopenings[reopenings.day_of_week.isin([6, 0])]  # an outage can end on any day
    weeks = (times[-1] - times[0]).days // 7
    opening = 0.0
    if len(reopenings) > weeks / 2:
        opening = float(pd.Series(minute_of_day(reopenings)).mode().iloc[0])
        if stamped == "end":
            opening -= length
    return Session(to_hours([(opening, opening + DAY_MINUTES)]), stamped, False)


def _busy_slots(slots: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The slots from the first busy one to the last."""
    # A typical bar is judged within the middle of the day's volume, clear of both auctions.
    done = level.cumsum() / level.sum()
    middle = level[np.searchsorted(done, 0.2) : np.searchsorted(done, 0.6) + 1]
    busy = np.flatnonzero(level >= QUIET * np.median(middle))
    stretches = np.split(busy, np.flatnonzero(np.diff(busy) > 1) + 1)
    # A burst in extended hours, as when news is released, is brief and holds little of the volume.
    weighty = [rows for rows in stretches if level[rows].sum() >= 0.05 * level.sum()] or stretches
    return slots[weighty[0][0] : weighty[-1][-1] + 1]


def _within_extended_hours(busy: np.ndarray, length: float, stamped: Stamped | None) -> Session:
    """Volume spills a little past the bells, so the busy slots are rounded inward."""
    if stamped is None:
        stamped = "end" if length < 15 and busy[0] % 30 == length else "start"
    stretches = _stretches(busy - length if stamped == "end" else busy, length)
    opening = np.ceil(stretches[0][0] / 15) * 15
    closing = np.floor(stretches[-1][1] / 30) * 30
    spill = max(length, 30)  # the closing auction, and related markets that close a little later
    if _is_usual(opening, closing - spill) and not _is_usual(opening, closing):
        closing -= spill
    return Session(_bounded(stretches, opening, closing), stamped, False)


def _whole_session(slots: np.ndarray, length: float, stamped: Stamped | None) -> Session:
    """Of the ways to read the first and last stamps, the one that gives the likeliest bells."""
    first = slots[0]
    last = slots[-1]
    readings: list[tuple[Stamped, float, float]] = [("start", first, last + length)]
    if length > 30:  # the day's last bar may be a short one
        readings.append(("start", first, last + 30))
    readings.append(("end", first - length, last))
    if last > first:  # the last stamp may be the closing auction's alone
        readings.append(("start", first, last))
    allowed = [reading for reading in readings if stamped in (None, reading[0])]
    stamped, opening, closing = max(allowed, key=lambda reading: _likelihood(*reading[1:]))
    closing_print = stamped == "start" and bool(closing == last)
    stretches = _stretches(slots - length if stamped == "end" else slots, length)
    return Session(_bounded(stretches, opening, closing), stamped, closing_print)


def _is_usual(opening: float, closing: float) -> bool:
    return (_clock(opening), _clock(closing)) in USUAL_SESSIONS


def _likelihood(opening: float, closing: float) -> tuple[bool, bool, bool]:
    """Sorts readings: a well-known session first, then bells on half hours, then on quarters."""
    on_halves = opening % 30 == closing % 30 == 0
    on_quarters = opening % 15 == closing % 15 == 0
    return _is_usual(opening, closing), bool(on_halves), bool(on_quarters)


def _stretches(starts: np.ndarray, length: float) -> list[Stretch]:
    breaks = np.flatnonzero(np.diff(starts) - length >= SHORTEST_BREAK) + 1
    return [(part[0], part[-1] + length) for part in np.split(starts, breaks)]


def _bounded(stretches: list[Stretch], opening: float, closing: float) -> Hours:
    inside = [(max(start, opening), min(end, closing)) for start, end in stretches]
    return to_hours([(start, end) for start, end in inside if start < end] or stretches)
