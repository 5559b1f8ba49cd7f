"""Joining other series to bars by the time that each value became known."""

import re
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from pandas.tseries.holiday import USFederalHolidayCalendar

from .calendar import Calendar
from .clock import DAY, bar_length, times_of
from .hours import Stamped
from .reading.keywords import Known

Table = pd.DataFrame | pd.Series

NEW_YORK = "America/New_York"
US_CLOSE = pd.Timedelta(hours=16)
LATE_CLOSE = pd.Timedelta(minutes=15)
"""VIX closes, and the Federal Reserve posts yields, this long after the shares close."""
DAY_END = DAY - pd.Timedelta("1us")
LONGEST_BANK_BREAK = DAY * 7
AMERICAS = pd.Timedelta(hours=-2)
"""Markets whose clocks are further behind UTC than this keep New York's trading day."""
EUROPE = pd.Timedelta(hours=3)
"""Markets whose clocks are further ahead of UTC than this may close before 16:00."""
EARLIEST_CLOSE = pd.Timedelta(hours=13.5)  # Taipei's
_SEASONS = ("2024-01-15", "2024-07-15")


class _Period(NamedTuple):
    code: str  # as pandas names it
    least_days: int  # between two rows


_PERIODS: dict[Known, _Period] = {
    "year": _Period("Y", 360),
    "quarter": _Period("Q", 88),
    "month": _Period("M", 27),
    "week": _Period("W-SAT", 7),
}
_TREASURY_YIELD = re.compile(r"RIFLGFC|DGS\d|DTB\d|[\d.]+ (?:Mo|Month|Yr)$")


def join_known(
    bars: Table,
    other: Table,
    *,
    known: Known = "auto",
    lag: str | pd.Timedelta = "0s",
    max_age: str | pd.Timedelta | None = None,
    close: str | None = None,
    stamped: Stamped | None = None,
    calendar: Calendar | None = None,
) -> pd.DataFrame:
    """The latest value of each column of `other` known at each bar's end, on the index of `bars`.

    Args:
        bars: indexed by time. Daily and longer bars end at the close of the day that they are dated.
        other: indexed by time, in any order. Its dates are New York's unless it names another zone, so
            the daily bars of a market further east see them a day later.
        known: when a row of `other` becomes known: at its `"stamp"`; at the end of its `"bar"`; at that
            day's `"close"`; at the `"next_close"`, one US business day later; or once its `"week"`,
            `"month"`, `"quarter"` or `"year"` has ended. `"auto"` goes by the spacing of the rows,
            and takes `"next_close"` for columns named like Treasury yields.
        lag: a further publication delay, such as `"14D"`.
        max_age: a value known for longer than this is NaN.
        close: the time of `other`'s close on the clock of the bars' stamps. For intraday bars the default is
            16:15, or 15 minutes after a later close in the calendar, or the day's end outside the Americas.
            Daily bars see their own day's value if it is given.
        stamped: whether intraday bars carry the time of their start or of their end. By default the
            calendar says, or else it is the start.
        calendar: the bars' calendar; by default the one attached to them, if any.
    """
    if known not in get_args(Known) or stamped not in (None, "start", "end"):
        raise ValueError(f"known must be one of {', '.join(get_args(Known))}, and stamped 'start' or 'end'")
    if not pd.Timedelta(lag) >= pd.Timedelta(0):
        raise ValueError(f"lag={lag!r} would look ahead")
    table = other.to_frame() if isinstance(other, pd.Series) else other
    calendar = calendar or Calendar.of(bars)
    times = times_of(bars)
    stamps = times_of(table, "other")
    rule = _usual_rule(table) if known == "auto" else known
    timed = rule in ("stamp", "bar")
    if timed:
        stamps = _on_clock_of(bars, other)

    length = calendar.bar if calendar else bar_length(times)
    zone = _clock(bars)
    local_times = times.tz_localize(None)
    if calendar and calendar.intraday:
        stamped = stamped or calendar.stamped
        if not timed and close is None:
            zone = calendar.zone or zone
            local_times = replace(calendar, stamped="start").starts(times)  # on the market's clock

    if close is not None:
        closing = pd.Timestamp(f"2000-01-01 {close}") - pd.Timestamp("2000-01-01")
    elif length < DAY:
        closing = _latest_close(calendar, zone, _place(other))
    elif timed and _lead(_place(bars, calendar), "UTC") > EUROPE:
        closing = EARLIEST_CLOSE
    else:
        closing = DAY_END if _clock(bars) == "UTC" else US_CLOSE

    if length >= DAY:
        ends = _known_at(local_times, "close", closing)
    else:
        ends = local_times if stamped == "end" else local_times + length
    if length >= DAY and close is None and closes_later(other, bars, calendar):
        closing = DAY
    arrivals = _known_at(stamps.tz_localize(None), rule, closing) + pd.Timedelta(lag)
    return _latest(table, arrivals, ends, max_age).set_axis(times)


def closes_later(other: Table, bars: Table, calendar: Calendar | None = None) -> bool:
    """Whether a day's value of `other` may come after the bars' market has closed for that day.

    Either is taken to be in New York unless its zone is known. `calendar` is as for `join_known`.
    """
    zone = _place(bars, calendar or Calendar.of(bars))
    other_zone = _place(other)
    if zone == other_zone or (_is_american(zone) and _is_american(other_zone)):
        return False
    return _lead(zone, other_zone) >= pd.Timedelta(0)


def _latest(
    table: pd.DataFrame,
    arrivals: pd.DatetimeIndex,
    ends: pd.DatetimeIndex,
    max_age: str | pd.Timedelta | None,
) -> pd.DataFrame:
    """Each column's last value to have arrived by each of `ends`."""
    arrived = arrivals.to_numpy("M8[us]")
    asked = ends.to_numpy("M8[us]")
    order = np.lexsort((times_of(table).to_numpy("M8[us]"), arrived))
    tolerance = None if max_age is None else pd.Timedelta(max_age)
    columns = {}
    for place in range(table.shape[1]):
        values = table.iloc[order, place].set_axis(pd.DatetimeIndex(arrived[order])).dropna()
        values = values[~values.index.duplicated(keep="last")]
        columns[place] = values.reindex(asked, method="ffill", tolerance=tolerance).array
    return pd.DataFrame(columns, pd.RangeIndex(len(ends))).set_axis(table.columns, axis=1)


def _latest_close(calendar: Calendar | None, zone: str | None, other_zone: str) -> pd.Timedelta:
    """The time after midnight in `zone` by which a daily value from `other_zone` is out."""
    if zone and not _is_american(zone):
        return max(DAY_END, US_CLOSE + LATE_CLOSE + _lead(zone, other_zone))
    closing = US_CLOSE
    if calendar and calendar.hours:
        own_close = pd.Timedelta(f"{calendar.hours[-1][1]}:00")
        closing = max(closing, own_close or DAY)
    return min(closing + LATE_CLOSE, DAY_END)


def _place(table: Table, calendar: Calendar | None = None) -> str:
    """The zone of a table's market. UTC is no place: any market's times may be written in it."""
    zone = (calendar and calendar.zone) or _clock(table)
    return NEW_YORK if zone is None or zone == "UTC" else zone


def _is_american(zone: str) -> bool:
    return _lead(zone, "UTC") < AMERICAS


def _lead(zone: str, other_zone: str) -> pd.Timedelta:
    """The most that the clocks of `zone` are ahead of those of `other_zone`, in winter or summer."""
    return max(pd.Timestamp(day, tz=other_zone) - pd.Timestamp(day, tz=zone) for day in _SEASONS)


def _clock(table: Table) -> str | None:
    zone = times_of(table).tz
    return str(zone) if zone else table.attrs.get("timezone")


def _on_clock_of(bars: Table, other: Table) -> pd.DatetimeIndex:
    """The stamps of `other`, fit to be compared with those of `bars`."""
    zone = times_of(bars).tz
    stamps = times_of(other)
    if zone and stamps.tz:
        return stamps.tz_convert(zone)
    plain_dates = stamps.tz is None and stamps.is_normalized  # these are on no clock
    clocks = {_clock(bars), _clock(other)}
    if not plain_dates and len(clocks) > 1 and ("UTC" in clocks or None not in clocks):
        raise ValueError("bars and other are on different clocks; read both with the same timezone=")
    return stamps


def _usual_rule(table: pd.DataFrame) -> Known:
    length = bar_length(times_of(table))
    for rule, period in _PERIODS.items():
        if length >= DAY * period.least_days:
            return rule
    if length < DAY:
        calendar = Calendar.of(table)
        return "stamp" if calendar and calendar.stamped == "end" else "bar"
    return "next_close" if any(_TREASURY_YIELD.match(str(name)) for name in table.columns) else "close"


def _known_at(stamps: pd.DatetimeIndex, rule: Known, closing: pd.Timedelta) -> pd.DatetimeIndex:
    """When the rows with these zoneless stamps become known."""
    if rule == "stamp" or stamps.empty:
        return stamps
    if rule == "bar":
        return stamps + bar_length(stamps)
    if rule in _PERIODS:
        return (stamps.to_period(_PERIODS[rule].code) + 1).to_timestamp()
    days = stamps.normalize()
    if rule == "next_close":
        holidays = USFederalHolidayCalendar().holidays(days.min(), days.max() + LONGEST_BANK_BREAK)
        following = np.busday_offset(
            days.to_numpy("M8[D]"), 1, "backward", holidays=holidays.to_numpy("M8[D]")
        )
        days = pd.DatetimeIndex(following)
    closes = days + closing
    return closes.where(closes > stamps, stamps)  # never before its own stamp
