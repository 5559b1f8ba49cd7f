"""Joining other series to bars by the time that each value became known."""

import re
from typing import Literal, get_args

import numpy as np
import pandas as pd
from pandas.tseries.holiday import USFederalHolidayCalendar

from .clock import DAY, bar_length, times_of

Known = Literal["auto", "stamp", "bar", "close", "next_close", "week", "month", "quarter", "year"]
_PERIODS = {
    "year": ("Y", 360),
    "quarter": ("Q", 88),
    "month": ("M", 27),
    "week": ("W-SAT", 7),
}  # code, least days
_TREASURY_YIELD = re.compile(r"RIFLGFC|DGS\d|DTB\d|[\d.]+ (?:Mo|Month|Yr)$")


def join_known(
    bars: pd.DataFrame | pd.Series,
    other: pd.DataFrame | pd.Series,
    *,
    known: Known = "auto",
    lag: str | pd.Timedelta = "0s",
    max_age: str | pd.Timedelta | None = None,
    close: str | None = None,
    stamped: Literal["start", "end"] = "start",
) -> pd.DataFrame:
    """The latest value of each column of ``other`` known at each bar's end, on the index of ``bars``.

    Args:
        known: when a row of ``other`` becomes known: at its ``"stamp"``; at the end of its ``"bar"``; at that
            day's ``"close"``; at the ``"next_close"``, one US business day later; or once its ``"week"``,
            ``"month"``, ``"quarter"`` or ``"year"`` has ended. ``"auto"`` goes by the spacing of the rows,
            and takes ``"next_close"`` for columns named like Treasury yields.
        lag: a further publication delay, such as ``"14D"``.
        max_age: a value known for longer than this is NaN.
        close: the time of the close on the bars' clock: ``"16:00"``, or the day's end if that clock is UTC.
        stamped: whether intraday bars carry the time of their start or of their end.
    """
    if known not in get_args(Known) or stamped not in ("start", "end"):
        raise ValueError(f"known must be one of {', '.join(get_args(Known))}, and stamped 'start' or 'end'")
    if not pd.Timedelta(lag) >= pd.Timedelta(0):
        raise ValueError(f"lag={lag!r} would look ahead")
    table = other.to_frame() if isinstance(other, pd.Series) else other
    times, stamps = times_of(bars), times_of(table, "other")
    rule = _rule(table, stamps) if known == "auto" else known
    if rule in ("stamp", "bar") and (stamps.tz or not stamps.is_normalized):  # plain dates are on no clock
        clocks = {_clock(bars), _clock(other)}
        if times.tz and stamps.tz:
            stamps = stamps.tz_convert(times.tz)
        elif len(clocks) > 1 and ("UTC" in clocks or None not in clocks):
            raise ValueError("bars and other are on different clocks; read both with the same timezone=")
    closing = DAY - pd.Timedelta("1us") if _clock(bars) == "UTC" else pd.Timedelta(hours=16)
    if close is not None:
        closing = pd.Timestamp(f"2000-01-01 {close}") - pd.Timestamp("2000-01-01")
    own_rule = "close" if bar_length(times) >= DAY else "bar" if stamped == "start" else "stamp"
    ends = _known_at(times, own_rule, closing).to_numpy("M8[us]")
    arrivals = (_known_at(stamps, rule, closing) + pd.Timedelta(lag)).to_numpy("M8[us]")

    order = np.lexsort((stamps.tz_localize(None), arrivals))
    tolerance = None if max_age is None else pd.Timedelta(max_age)
    columns = {}
    for i in range(table.shape[1]):
        values = table.iloc[order, i].set_axis(pd.DatetimeIndex(arrivals[order])).dropna()
        values = values[~values.index.duplicated(keep="last")]
        columns[i] = values.reindex(ends, method="ffill", tolerance=tolerance).array
    return pd.DataFrame(columns, times).set_axis(table.columns, axis=1)


def _clock(table: pd.DataFrame | pd.Series) -> str | None:
    zone = times_of(table).tz
    return str(zone) if zone else table.attrs.get("timezone")


def _rule(table: pd.DataFrame, stamps: pd.DatetimeIndex) -> Known:
    length = bar_length(stamps)
    for rule, (_, days) in _PERIODS.items():
        if length >= DAY * days:
            return rule  # pyright: ignore[reportReturnType]
    if length < DAY:
        return "bar"
    return "next_close" if any(_TREASURY_YIELD.match(str(name)) for name in table.columns) else "close"


def _known_at(stamps: pd.DatetimeIndex, rule: str, closing: pd.Timedelta) -> pd.DatetimeIndex:
    stamps = stamps.tz_localize(None)
    if rule in ("stamp", "bar") or stamps.empty:
        return stamps + bar_length(stamps) if rule == "bar" else stamps
    if rule in _PERIODS:
        return (stamps.to_period(_PERIODS[rule][0]) + 1).to_timestamp()
    days = stamps.normalize()
    if rule == "next_close":
        holidays = USFederalHolidayCalendar().holidays(days.min(), days.max() + DAY * 7).to_numpy("M8[D]")
        days = pd.DatetimeIndex(np.busday_offset(days.to_numpy("M8[D]"), 1, "backward", holidays=holidays))
    return (days + closing).where(days + closing > stamps, stamps)  # never before its own stamp
