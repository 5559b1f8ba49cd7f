"""A run's price file as clean bars on its market's calendar."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ... import preprocessing
from ...preprocessing.calendar import Calendar, exchange_session
from ...preprocessing.clock import bar_length, times_of
from ...preprocessing.hours import in_words
from ...preprocessing.technical import realised_volatility
from .settings import CLEANING_KEYWORDS, DataConfig

TELLING_SESSIONS = 3  # fewer sessions than this may all be partial, so they show no hours


def read_bars(
    path: Path, config: DataConfig, trained: Calendar | None, as_stamped: bool
) -> tuple[pd.DataFrame, pd.DataFrame, Calendar]:
    """The bars, the cleaner's findings, and the calendar of the file. See `load_dataset`."""
    keywords = config.keywords("file")
    if config.exchange and not config.timezone:
        keywords["timezone"] = exchange_session(config.exchange)[0]
    bars = preprocessing.read_prices(path, **keywords)
    try:
        calendar = _own_calendar(bars, config) if trained is None else _continued(trained, bars, config)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    cleaning = config.model_dump(include=CLEANING_KEYWORDS, exclude_defaults=True)
    if as_stamped:
        bars, report = preprocessing.clean_prices(bars, **cleaning)
    else:
        bars, report = preprocessing.clean_prices(calendar.attach(bars), **cleaning)
        bars = calendar.on_market_clock(bars)
    bars = _adjusted(bars)
    bars = bars.assign(price=bars["close"], realised_volatility=realised_volatility(bars, config.window))
    return bars, report, calendar


def _own_calendar(bars: pd.DataFrame, config: DataConfig, zone: str | None = None) -> Calendar:
    """The calendar that the training rows show."""
    return Calendar.read(
        bars,
        rows=max(int(len(bars) * config.split[0]), 2),
        exchange=config.exchange,
        zone=zone,
        hours=config.hours,
        stamped=config.stamped,
        days_per_year=config.days_per_year,
    )


def _continued(trained: Calendar, bars: pd.DataFrame, config: DataConfig) -> Calendar:
    """A trained run's year and hours, with the clock and stamps of a new file."""
    if trained.zone is None and bars.attrs.get("timezone") == "UTC":
        config = config.model_copy(update={"hours": None})  # they were on another clock
    own = _own_calendar(bars, config)
    if not (own.intraday and trained.intraday):
        return replace(own, days_per_year=trained.days_per_year)
    opening = trained.hours[0][0]
    if own.hours[0][0] != opening and trained.zone not in (None, "UTC"):
        own = _own_calendar(bars, config, trained.zone)
    if own.session_dates(times_of(bars)).nunique() < TELLING_SESSIONS:
        seconds = bar_length(times_of(bars)).total_seconds()
        return replace(trained, bar_seconds=seconds, zone=own.zone, stamp_zone=own.stamp_zone)
    if own.hours[0][0] != opening:
        raise ValueError(
            f"its sessions are {in_words(own.hours)}, and the run's are {in_words(trained.hours)}; give the "
            "market's clock as data.timezone or, if the hours are the same, give them as data.hours"
        )
    closing_print = own.closing_print and own.hours == trained.hours
    return replace(own, hours=trained.hours, days_per_year=trained.days_per_year, closing_print=closing_print)


def _adjusted(bars: pd.DataFrame) -> pd.DataFrame:
    """Prices on the basis of the adjusted close, with the close as it was quoted beside them."""
    if "adj_close" not in bars:
        return bars
    factor = bars["adj_close"] / bars["close"]
    others = {name: bars[name] * factor for name in ("open", "high", "low") if name in bars}
    bars = bars.assign(quoted_price=bars["close"], close=bars["adj_close"], **others)
    return bars.drop(columns="adj_close").dropna(subset="close")
