"""When a market trades, and what its bars' stamps mean."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .clock import DAY, WEEKDAY_YEAR, bar_length, times_of
from .hours import (
    DAY_MINUTES,
    Hours,
    Stamped,
    after_pauses,
    in_words,
    minute_of_day,
    read_session,
    to_minutes,
)

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

YEAR_BY_WEEKDAYS = {6: 302, 7: 365}
"""Trading days in a year, for markets that open on more than five days of the week."""
WEEKLY_YEAR = 260  # so that a week is five days

SUMMER_TIME_ZONES = {
    "America/New_York": {("09:30", "16:00"), ("18:00", "17:00"), ("17:00", "17:00")},
    "Europe/London": {("08:00", "16:30")},
    "Australia/Sydney": {("10:00", "16:00")},
}
"""One zone for each of the main rules for changing clocks, with the opens and closes that mark it out."""


@dataclass(frozen=True)
class Calendar:
    """A market's bars, year and hours. `Calendar.read(bars)` reads it from data.

    Attributes:
        bar_seconds: the usual time from one bar to the next.
        days_per_year: trading days in a year.
        hours: for intraday bars, the regular session's stretches on the market's clock. A time that is
            earlier than the one before is on the next day, and a session is dated by its close.
        zone: the market's clock, if it has a known name.
        stamp_zone: the clock of the stamps, where it is not the market's.
        stamped: whether an intraday bar carries the time of its start or of its end.
        closing_print: whether a last bar, stamped at the close, holds the closing auction.
    """

    bar_seconds: float = 86_400.0
    days_per_year: float = WEEKDAY_YEAR
    hours: Hours = ()
    zone: str | None = None
    stamp_zone: str | None = None
    stamped: Stamped = "start"
    closing_print: bool = False

    @classmethod
    def read(
        cls,
        bars: pd.DataFrame,
        *,
        rows: int | None = None,
        exchange: str | None = None,
        zone: str | None = None,
        hours: Hours | None = None,
        stamped: Stamped | None = None,
        days_per_year: float | None = None,
    ) -> Self:
        """The calendar that the stamps of `bars`, and any `volume`, show.

        Args:
            rows: read only this many of the earliest rows, such as a training span. The zone alone is
                told from every stamp, since only a change of the clocks can show it.
            exchange: a name from `exchange_calendars`, such as `"XTKS"`, which gives the zone and hours.
            zone: the market's time zone. This and the next three are read from the data if left out.
            hours: when the market trades.
            stamped: whether a bar carries the time of its start or of its end.
            days_per_year: trading days in a year.
        """
        if not (times_of(bars).is_monotonic_increasing and bars.index.is_unique):
            bars = bars[~bars.index.duplicated()].sort_index()
        early = bars.iloc[:rows]
        bar = bar_length(times_of(early))
        clock = _clock_of(bars)
        if exchange:
            zone, listed_hours = exchange_session(exchange, times_of(early)[-1])
            hours = hours or listed_hours
        if bar >= DAY:
            year = days_per_year or _days_per_year(times_of(early), bar)
            return cls(bar.total_seconds(), year, zone=zone or clock)

        if zone is None:
            zone = clock if hours else _steadiest_zone(bars, early, bar)
        draft = cls(bar.total_seconds(), zone=zone, stamp_zone=None if clock == zone else clock)
        session = read_session(draft.starts(times_of(early)), _volume(early), bar, stamped)
        hours = hours or session.hours
        to_minutes(hours)  # refuses hours that are no times
        closing_print = session.closing_print and session.hours[-1][1] == hours[-1][1]
        draft = replace(draft, hours=hours, stamped=session.stamped, closing_print=closing_print)
        year = days_per_year or _days_per_year(draft.session_dates(times_of(early)).unique(), DAY)
        return replace(draft, days_per_year=year)

    @classmethod
    def of(cls, bars: pd.DataFrame | pd.Series) -> Self | None:
        """The calendar that `attach` gave these bars, if any."""
        saved = bars.attrs.get("calendar")
        return None if saved is None else cls.from_dict(saved)

    def attach(self, bars: pd.DataFrame) -> pd.DataFrame:
        """The same bars, carrying this calendar to the functions that they are given to."""
        bars = bars.copy(deep=False)
        bars.attrs = bars.attrs | {"calendar": self.to_dict()}
        return bars

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"hours": [list(stretch) for stretch in self.hours]}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        hours = tuple((opening, closing) for opening, closing in saved["hours"])
        return replace(cls(**saved), hours=hours)

    @property
    def bar(self) -> pd.Timedelta:
        return pd.Timedelta(seconds=self.bar_seconds)

    @property
    def intraday(self) -> bool:
        return self.bar < DAY

    @property
    def bars_per_year(self) -> float:
        if self.intraday:
            return self.days_per_year * self.bars_in(self.hours)
        if self.bar < 5 * DAY:
            return self.days_per_year / (self.bar / DAY)
        return max(round(365.25 * DAY / self.bar), 1)

    @property
    def days_per_bar(self) -> float:
        """Trading days in a bar: 5 for weekly bars, and 1/78 for five minutes in New York."""
        return self.days_per_year / self.bars_per_year

    @property
    def plain(self) -> Self:
        """The same market's calendar, for bars that are stamped by their start on its own clock."""
        return replace(self, stamp_zone=None, stamped="start")

    def bars_in(self, hours: Hours) -> int:
        """How many intraday bars fill these hours. The last before a bell may be a short one."""
        return sum(math.ceil(60 * (end - start) / self.bar_seconds) for start, end in to_minutes(hours))

    def starts(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """When each bar starts on the market's clock, with no zone attached."""
        if self.intraday and self.zone and (times.tz or self.stamp_zone):
            times = _convert(times, self.stamp_zone, self.zone)
        times = times.tz_localize(None)
        return times - self.bar if self.stamped == "end" else times

    def session_dates(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The date of the session that each bar belongs to. A Sunday evening's open counts to Monday."""
        starts = self.starts(times)
        if not self.intraday:
            return starts.normalize()
        stretches = to_minutes(self.hours)
        opening = stretches[0][0]
        closing = stretches[-1][1]
        turn = (closing + opening + DAY_MINUTES) / 2 - DAY_MINUTES  # midway through the pause before the open
        dates = (starts - pd.Timedelta(minutes=turn)).normalize()
        return dates + DAY if closing > DAY_MINUTES else dates

    def in_hours(self, times: pd.DatetimeIndex, hours: Hours | None = None) -> np.ndarray:
        """Whether each bar starts within the regular hours, or within the `hours` given."""
        if not self.intraday:
            return np.ones(len(times), bool)
        hours = hours or self.hours
        minutes = minute_of_day(self.starts(times))
        inside = np.zeros(len(times), bool)
        for start, end in to_minutes(hours):
            since = minutes - start % DAY_MINUTES
            inside |= (since >= 0) & (since < end - start) | (since + DAY_MINUTES < end - start)
        if self.closing_print and hours[-1][1] == self.hours[-1][1]:
            inside |= minutes == to_minutes(hours)[-1][1] % DAY_MINUTES
        return inside

    def after_pause(self, times: pd.DatetimeIndex) -> np.ndarray:
        """The intraday bars whose return spans a night, a weekend or a break."""
        if not self.intraday or times.empty:
            return np.zeros(len(times), bool)
        starts = self.starts(times)
        late = 1 + np.flatnonzero(np.diff(starts.to_numpy()) > self.bar.to_timedelta64())
        first_minutes = [start % DAY_MINUTES for start, _ in to_minutes(self.hours)]
        reopens = np.isin(minute_of_day(starts[late]), first_minutes)
        new_session = self.session_dates(times[late]) != self.session_dates(times[late - 1])
        paused = np.zeros(len(times), bool)
        paused[late] = reopens | new_session
        return paused

    def on_market_clock(self, bars: pd.DataFrame) -> pd.DataFrame:
        """The bars stamped by their start on the market's clock, carrying the `plain` calendar."""
        moved = self.plain.attach(bars.set_axis(self.starts(times_of(bars))))
        if self.intraday and self.zone:
            moved.attrs["timezone"] = self.zone
        return moved

    @property
    def spacing(self) -> str:
        """The bars' length in words, such as `5-minute` or `weekly`."""
        if self.intraday:
            whole_minutes = self.bar_seconds % 60 == 0
            return f"{self.bar_seconds / 60:g}-minute" if whole_minutes else f"{self.bar_seconds:g}-second"
        if self.bar == DAY:
            return "daily"
        names = {52: "weekly", 12: "monthly", 4: "quarterly", 1: "yearly"}
        return names.get(round(self.bars_per_year), f"{self.bar.days}-day")

    def __str__(self) -> str:
        year = f"{self.days_per_year:g} trading days a year"
        if not self.intraday:
            return f"{self.spacing} bars, {year}"
        clock = self.zone or "the file's clock"
        return (
            f"{self.spacing} bars stamped at their {self.stamped}, {in_words(self.hours)} ({clock}), {year}"
        )


def listed_calendar(exchange: str, start: pd.Timestamp, end: pd.Timestamp) -> "ExchangeCalendar":
    """An exchange's published sessions between two days."""
    import exchange_calendars
    from exchange_calendars.errors import InvalidCalendarName

    try:
        return exchange_calendars.get_calendar(exchange, start=start, end=end)
    except InvalidCalendarName:
        raise ValueError(f"unknown exchange {exchange!r}; give a code such as XNYS, XLON or XTKS") from None


def exchange_session(exchange: str, day: pd.Timestamp | None = None) -> tuple[str, Hours]:
    """An exchange's zone, and its usual hours in the month up to `day` (by default, today)."""
    end = (day or pd.Timestamp.today()).tz_localize(None).normalize()
    listed = listed_calendar(exchange, end - 30 * DAY, end)
    bells = listed.schedule[["open", "break_start", "break_end", "close"]].dropna(axis=1, how="all")
    times = [bells[name].dt.tz_convert(listed.tz).dt.strftime("%H:%M").mode().iloc[0] for name in bells]
    return str(listed.tz), tuple(zip(times[::2], times[1::2], strict=True))


def _clock_of(bars: pd.DataFrame) -> str | None:
    zone = times_of(bars).tz
    return str(zone) if zone else bars.attrs.get("timezone")


def _convert(times: pd.DatetimeIndex, clock: str | None, zone: str) -> pd.DatetimeIndex:
    """Times on `clock`, unless they carry their own, as the clocks of `zone` show them."""
    if times.tz is None:
        times = times.tz_localize(clock, ambiguous=np.zeros(len(times), bool), nonexistent="shift_forward")
    return times.tz_convert(zone).tz_localize(None)


def _volume(bars: pd.DataFrame) -> np.ndarray:
    """Volume, or 1 for each bar where there is none to go by."""
    if "volume" not in bars or not (bars["volume"] > 0).any():
        return np.ones(len(bars))
    return np.nan_to_num(bars["volume"].to_numpy(float), posinf=0).clip(min=0)


def _days_per_year(dates: pd.DatetimeIndex, bar: pd.Timedelta) -> float:
    if bar > DAY:
        return WEEKLY_YEAR if bar.days in (7, 14) else WEEKDAY_YEAR
    counts = np.bincount(dates.day_of_week)
    weekdays = int((counts >= counts.max() / 2).sum())  # a rare weekend session makes no trading day
    return YEAR_BY_WEEKDAYS.get(weekdays, WEEKDAY_YEAR)


def _steadiest_zone(bars: pd.DataFrame, early: pd.DataFrame, bar: pd.Timedelta) -> str | None:
    """The clock on which the market opens at one time all year: the stamps' own, unless another is better."""
    clock = _clock_of(bars)
    opens = after_pauses(times_of(bars), bar + pd.Timedelta(hours=1))
    if opens.empty:
        return clock

    def punctual(times: pd.DatetimeIndex) -> int:
        return int(np.unique(minute_of_day(times), return_counts=True)[1].max())

    own = punctual(opens.tz_localize(None))
    others = {zone: punctual(_convert(opens, clock or "UTC", zone)) for zone in SUMMER_TIME_ZONES}
    best = max(others.values())
    steadiest = [zone for zone, count in others.items() if count == best]
    if clock == "UTC" and best >= own:
        for zone in steadiest:
            hours = read_session(_convert(times_of(early), clock, zone), _volume(early), bar, None).hours
            if (hours[0][0], hours[-1][1]) in SUMMER_TIME_ZONES[zone]:
                return zone
    if best <= own + 2:  # a late open or two is no change of the clocks
        return clock
    if clock is None:
        raise ValueError(
            f"the sessions move by an hour when the clocks change in {steadiest[0]}, and the stamps name no "
            "zone; give theirs as timezone, such as 'UTC'"
        )
    return steadiest[0]
