"""The calendar of each of a run's stocks. They share a market's year and hours, but not their stamps."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from ...preprocessing.calendar import Calendar
from ...preprocessing.clock import bar_length, times_of
from ...preprocessing.hours import in_words
from ...preprocessing.reading.stocks import StockBars, each_stock
from .settings import DataConfig
from .timeline import Timeline

TELLING_SESSIONS = 3  # fewer sessions than this may all be partial, so they show no hours
TELLING_DAYS = pd.Timedelta(days=7)  # of a stock that lists late, which show how it is stamped


def read_calendars(read: StockBars, config: DataConfig, trained: Calendar | None) -> dict[str, Calendar]:
    """Each stock's calendar, from its training rows.

    The market's is `trained`, or else that of the stock with the most training rows.
    """
    _check_lengths(read)
    timeline = Timeline.of(read.bars.values())
    end = int(timeline.counted * config.split[0])
    rows = {symbol: timeline.rows_before(end, bars) for symbol, bars in read.bars.items()}
    calendars = {}
    whose = "the run's"
    if trained is None:
        leader = max(rows, key=rows.__getitem__)
        origin = {leader: read.origins[leader]}
        calendars = each_stock(origin, lambda symbol: _own_calendar(read.bars[symbol], rows[symbol], config))
        trained = calendars[leader]
        whose = f"{leader}'s"

    def calendar_of(symbol: str) -> Calendar:
        bars = read.bars[symbol]
        first_week = int(bars.index.searchsorted(bars.index[0] + TELLING_DAYS))
        return _continued(trained, whose, bars, max(rows[symbol], first_week), config)

    others = {symbol: origin for symbol, origin in read.origins.items() if symbol not in calendars}
    calendars |= each_stock(others, calendar_of)
    _check_zones(read, calendars, timeline.times[0])
    return calendars


def _check_lengths(read: StockBars) -> None:
    spacings = {
        symbol: Calendar(bar_length(times_of(bars)).total_seconds()).spacing
        for symbol, bars in read.bars.items()
    }
    usual = Counter(spacings.values()).most_common(1)[0][0]
    example = next(symbol for symbol, spacing in spacings.items() if spacing == usual)

    def check(symbol: str) -> None:
        if spacings[symbol] != usual:
            raise ValueError(
                f"its bars are {spacings[symbol]}, and those of {example} are {usual}; give bars of one "
                "length, or name it in data.skip"
            )

    each_stock(read.origins, check)


def _check_zones(read: StockBars, calendars: dict[str, Calendar], day: pd.Timestamp) -> None:
    """Two markets may both open at 09:30, and one would then show the other its future."""
    zones = {symbol: each.zone for symbol, each in calendars.items() if each.intraday and each.zone}
    noon = day.replace(hour=12)
    by_offset = {noon.tz_localize(zone).utcoffset(): symbol for symbol, zone in zones.items()}
    if len(by_offset) > 1:
        clocks = " and ".join(f"{read.origins[symbol]} on {zones[symbol]}" for symbol in by_offset.values())
        raise ValueError(
            f"the stocks trade on different clocks, {clocks}; give one market's stocks or, if they are, "
            "its clock as data.timezone"
        )


def _own_calendar(bars: pd.DataFrame, rows: int, config: DataConfig, zone: str | None = None) -> Calendar:
    """The calendar that the first `rows` show."""
    return Calendar.read(
        bars,
        rows=max(rows, 2),
        exchange=config.exchange,
        zone=zone,
        hours=config.hours,
        stamped=config.stamped,
        days_per_year=config.days_per_year,
    )


def _continued(trained: Calendar, whose: str, bars: pd.DataFrame, rows: int, config: DataConfig) -> Calendar:
    """A market's year and hours, with another file's clock and stamps. `whose` names them in a refusal."""
    if trained.zone is None and bars.attrs.get("timezone") == "UTC":
        config = config.model_copy(update={"hours": None})  # they were on another clock
    own = _own_calendar(bars, rows, config)
    if not (own.intraday and trained.intraday):
        return replace(own, days_per_year=trained.days_per_year)
    opening = trained.hours[0][0]
    if own.hours[0][0] != opening and trained.zone not in (None, "UTC"):
        own = _own_calendar(bars, rows, config, trained.zone)
    if own.session_dates(times_of(bars)).nunique() < TELLING_SESSIONS:
        seconds = bar_length(times_of(bars)).total_seconds()
        return replace(trained, bar_seconds=seconds, zone=own.zone, stamp_zone=own.stamp_zone)
    if own.hours[0][0] != opening:
        raise ValueError(
            f"its sessions are {in_words(own.hours)}, and {whose} are {in_words(trained.hours)}; give the "
            "market's clock as data.timezone or, if the hours are the same, give them as data.hours"
        )
    closing_print = own.closing_print and own.hours == trained.hours
    return replace(own, hours=trained.hours, days_per_year=trained.days_per_year, closing_print=closing_print)
