"""A run's price files as clean bars on their market's calendar."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from ... import preprocessing
from ...preprocessing.calendar import Calendar, exchange_session
from ...preprocessing.cleaning.rows import rows_on
from ...preprocessing.clock import times_of
from ...preprocessing.reading.stocks import StockBars, each_stock
from ...preprocessing.technical import realised_volatility
from .calendars import read_calendars
from .settings import CLEANING_KEYWORDS, DataConfig

FEWEST_ROWS = 10
"""Among several stocks, one with fewer rows shows neither its calendar nor its scales."""
Day = str | datetime.date


class CleanBars(NamedTuple):
    """One stock's bars, the cleaner's findings, and the calendar of its file."""

    bars: pd.DataFrame
    report: pd.DataFrame
    calendar: Calendar


def read_files(config: DataConfig) -> tuple[StockBars, list[str]]:
    """The stocks as their files have them, and notes on what was left out or looks repeated."""
    keywords = config.keywords("file")
    if config.exchange and not config.timezone:
        keywords["timezone"] = exchange_session(config.exchange)[0]
    read = preprocessing.read_stocks(config.files("file"), only=config.only, skip=config.skip, **keywords)
    notes = [f"not read: {', '.join(read.unread)}"] if read.unread else []
    kept = {symbol: bars for symbol, bars in read.bars.items() if len(bars) >= FEWEST_ROWS}
    if kept and (short := [symbol for symbol in read.bars if symbol not in kept]):
        notes.append(f"left out for having fewer than {FEWEST_ROWS} rows: {', '.join(short)}")
        read = replace(read, bars=kept, origins={symbol: read.origins[symbol] for symbol in kept})
    return read, notes + _copies(read.bars)


def clean_bars(
    read: StockBars, config: DataConfig, trained: Calendar | None, as_stamped: bool
) -> dict[str, CleanBars]:
    """Each stock is cleaned alone. See `load_stocks`."""
    calendars = read_calendars(read, config, trained)
    limits = config.model_dump(include=CLEANING_KEYWORDS - {"keep", "broken"}, exclude_defaults=True)
    real = _days_of_each(config.keep, "keep", read.bars)
    false = _days_of_each(config.broken, "broken", read.bars)

    def clean(symbol: str) -> CleanBars:
        calendar = calendars[symbol]
        bars = read.bars[symbol] if as_stamped else calendar.attach(read.bars[symbol])
        try:
            bars, report = preprocessing.clean_prices(bars, keep=real[symbol], broken=false[symbol], **limits)
        except ValueError as error:
            if len(read.bars) == 1:
                raise
            # The days that the cleaner asks to have named are this stock's alone.
            raise ValueError(str(error).replace('=["', f'=["{symbol} ')) from None
        bars = _adjusted(bars if as_stamped else calendar.on_market_clock(bars))
        bars = bars.assign(price=bars["close"], realised_volatility=realised_volatility(bars, config.window))
        return CleanBars(bars, report, calendar)

    return each_stock(read.origins, clean)


def _days_of_each(
    entries: tuple[Day, ...], keyword: str, stocks: Mapping[str, pd.DataFrame]
) -> dict[str, list[Day]]:
    """The days of `keep` or `broken` by stock. One that follows no symbol is for all that have it."""
    days: dict[str, list[Day]] = {symbol: [] for symbol in stocks}
    for entry in entries:
        named = [symbol for symbol in stocks if str(entry).upper().startswith(f"{symbol.upper()} ")]
        if named:
            symbol = max(named, key=len)
            days[symbol].append(str(entry)[len(symbol) :].strip())
            continue
        having = [symbol for symbol, bars in stocks.items() if rows_on(times_of(bars), entry).any()]
        if not having:
            raise ValueError(f"{keyword} names {entry!r}, but no bar has that day or time")
        for symbol in having:
            days[symbol].append(entry)
    return days


def _copies(stocks: Mapping[str, pd.DataFrame]) -> list[str]:
    """A note on the stocks that have the very closes of another."""
    first_with: dict[int, str] = {}
    copies = []
    for symbol, bars in stocks.items():
        original = first_with.setdefault(hash(bars["close"].to_numpy().tobytes()), symbol)
        if original != symbol:
            copies.append(f"{symbol} as {original}")
    return [f"counted twice, with the same prices: {', '.join(copies)}"] if copies else []


def _adjusted(bars: pd.DataFrame) -> pd.DataFrame:
    """Prices on the basis of the adjusted close, with the close as it was quoted beside them."""
    if "adj_close" not in bars:
        return bars
    factor = bars["adj_close"] / bars["close"]
    others = {name: bars[name] * factor for name in ("open", "high", "low") if name in bars}
    bars = bars.assign(quoted_price=bars["close"], close=bars["adj_close"], **others)
    return bars.drop(columns="adj_close").dropna(subset="close")
